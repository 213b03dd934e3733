//! Running a sweep's lanes as vector operations, since SYCL's compiler for CPUs vectorises only across threads.

use std::collections::HashSet;

use crate::Primitive::{self, Address, Bool, F32, F64, I32, I64, U32, U64};
use crate::program::{Block, Kind, Op, Operand, Program, Stmt, Var};
use crate::syntax::BinaryOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

/// The most lanes of a vector in SPIR-V.
const MOST_LANES: usize = 16;

/// Makes `body` do the lanes from `lane` on at once, and returns how many. That is 1, and `body` is as it was,
/// unless it is plain arithmetic on arrays that it indexes by `lane`.
pub(super) fn vectorise(
    body: &mut Block,
    Program { vars, cells, .. }: &Program,
    [lane, index]: [Var; 2],
    width: usize,
) -> usize {
    let lanes = width.min(MOST_LANES);
    let by_lane =
        |at: &[Operand]| matches!(at, [first] | [first, _] if *first == Operand::Var(U64, lane));
    // Values that differ between lanes: those that become vectors, and those that only unused addresses need.
    let (mut vectors, mut others) = (HashSet::new(), HashSet::from([lane, index]));
    let mut widened = body.clone();
    let is_plain = widened.iter_mut().all(|statement| {
        let uses = |set: &HashSet<Var>, args: &[Operand]| {
            args.iter()
                .any(|arg| arg.var().is_some_and(|var| set.contains(&var)))
        };
        match statement {
            Stmt::Let(var, op) => match op.kind {
                Kind::Read(cell)
                    if by_lane(&op.args) && !matches!(cells[cell].ty, Bool | Address) =>
                {
                    op.kind = Kind::ReadVector(cell, lanes);
                    vectors.insert(*var)
                }
                _ if uses(&vectors, &op.args) => {
                    is_lane_wise(op, vars[*var].ty)
                        && !uses(&others, &op.args)
                        && vectors.insert(*var)
                }
                _ => op.kind.is_pure() && (!uses(&others, &op.args) || others.insert(*var)),
            },
            Stmt::Do(Op {
                kind: Kind::Write(_),
                args,
            }) => uses(&vectors, &args[..1]) && by_lane(&args[1..]),
            _ => false,
        }
    });
    if !is_plain || !width.is_power_of_two() {
        return 1;
    }
    *body = widened;
    lanes
}

/// Whether the C++ for `op` means the same, lane by lane, when an operand is a vector.
fn is_lane_wise(op: &Op, result: Primitive) -> bool {
    // Signed arithmetic is written with casts, which vectors lack.
    !matches!(result, I32 | I64)
        && matches!(
            (&op.kind, op.args[0].ty()),
            (Kind::Binary(Add | Sub | Mul | Div) | Kind::Neg, F32 | F64)
                | (Kind::Bits, F32 | F64 | U32 | U64)
                | (
                    Kind::Binary(Add | Sub | Mul | BitAnd | BitOr | BitXor),
                    U32 | U64
                )
        )
}
