//! A sweep's body in its wide form: with no checks on its streams, whose elements are in registers.

use std::collections::HashMap;

use super::{Shape, Staged};
use crate::Primitive::U64;
use crate::lower::Lowering;
use crate::program::{Block, Kind, Op, Operand, Stmt, Var};
use crate::syntax::BinaryOp::Lt;

/// Turns the body into its wide form.
pub(super) struct Rewrite<'a> {
    pub(super) shape: &'a Shape,
    pub(super) row: Operand,
    pub(super) lens: &'a [Operand],
    pub(super) staged: HashMap<Var, &'a Staged>,
    /// The conditions that the test before the loop has settled.
    pub(super) known: HashMap<Var, bool>,
}

impl Rewrite<'_> {
    pub(super) fn block(&mut self, lowering: &mut Lowering, block: &mut Block) {
        for mut statement in std::mem::take(block) {
            for inner in statement.blocks_mut() {
                self.block(lowering, inner);
            }
            let known = |operand: &Operand| self.known.get(&operand.var()?).copied();
            match &mut statement {
                Stmt::If(test, then, otherwise) if let Some(holds) = known(test) => {
                    block.append(if holds { then } else { otherwise });
                    continue;
                }
                Stmt::Let(var, op)
                    if op.kind == Kind::Not
                        && let Some(holds) = known(&op.args[0]) =>
                {
                    self.known.insert(*var, !holds);
                }
                Stmt::Let(var, op)
                    if op.kind == Kind::Binary(Lt)
                        && op.args[0].var() == Some(self.shape.index)
                        && self.lens.contains(&op.args[1]) =>
                {
                    self.known.insert(*var, true);
                }
                Stmt::Let(_, op) | Stmt::Do(op) => block.extend(self.redirect(lowering, op)),
                _ => {}
            }
            block.push(statement);
        }
    }

    /// Points an access to a staged stream at its registers, and returns what must come before it.
    fn redirect(&self, lowering: &mut Lowering, op: &mut Op) -> Block {
        let (Kind::Load(offset) | Kind::Store(offset)) = op.kind else {
            return Vec::new();
        };
        let Some(staged) = op.args[0]
            .var()
            .and_then(|address| self.staged.get(&address))
        else {
            return Vec::new();
        };
        let leaf = lowering.program.cells[staged.cell].ty.size();
        let lane = Operand::Var(U64, self.shape.lane);
        lowering.blocks.push(Vec::new());
        let at = lowering.stride(
            Operand::size(offset / leaf),
            lane,
            staged.stream.size / leaf,
        );
        *op = match op.kind {
            Kind::Load(_) => Op {
                kind: Kind::Read(staged.cell),
                args: vec![at, staged.chunk_of(self.row)],
            },
            _ => Op {
                kind: Kind::Write(staged.cell),
                args: vec![op.args[1], at, staged.chunk_of(self.row)],
            },
        };
        lowering.blocks.pop().expect("pushed above")
    }
}
