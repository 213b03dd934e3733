//! Appending statements.

use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::plan::{Site, show};
use crate::program::{
    Block, Cell, CellId, CellShape, Kind, Op, Operand, ScopeId, Stmt, Var, VarInfo,
};
use crate::syntax::BinaryOp;
use crate::{Primitive, fold};

/// How many values a failure can hand to the host.
const RECORDED_VALUES: usize = 2;

impl Lowering {
    pub(super) fn push(&mut self, statement: Stmt) {
        self.size += 1;
        self.extend([statement]);
    }

    pub(super) fn extend(&mut self, statements: impl IntoIterator<Item = Stmt>) {
        let block = self.blocks.last_mut().expect("the kernel's own block");
        block.extend(statements);
    }

    pub(super) fn var(&mut self, ty: Primitive, op: Option<Op>) -> Var {
        self.program.vars.push(VarInfo { ty, name: None, op });
        self.program.vars.len() - 1
    }

    pub(super) fn cell(&mut self, ty: Primitive, name: &'static str, shape: CellShape) -> CellId {
        self.program.cells.push(Cell { ty, name, shape });
        self.program.cells.len() - 1
    }

    pub(super) fn scope(&mut self) -> ScopeId {
        self.scopes += 1;
        self.scopes
    }

    /// The result of an operation, which is left out if it folds.
    pub(super) fn op(&mut self, kind: Kind, ty: Primitive, args: &[Operand]) -> Operand {
        if let Some(result) = fold::simplify(&kind, ty, args) {
            return result;
        }
        let op = Op {
            kind,
            args: args.to_vec(),
        };
        let var = self.var(ty, op.kind.is_pure().then(|| op.clone()));
        self.push(Stmt::Let(var, op));
        Operand::Var(ty, var)
    }

    pub(super) fn effect(&mut self, kind: Kind, args: &[Operand]) {
        let args = args.to_vec();
        self.push(Stmt::Do(Op { kind, args }));
    }

    /// `a op b`, unchecked, on anything but half types.
    pub(super) fn apply(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        use BinaryOp::*;
        let compares = matches!(op, Eq | Ne | Lt | Le | Gt | Ge);
        let ty = if compares { Primitive::Bool } else { a.ty() };
        self.op(Kind::Binary(op), ty, &[a, b])
    }

    pub(super) fn not(&mut self, a: Operand) -> Operand {
        self.op(Kind::Not, a.ty(), &[a])
    }

    pub(super) fn select(&mut self, test: Operand, a: Operand, b: Operand) -> Operand {
        self.op(Kind::Select, a.ty(), &[test, a, b])
    }

    /// `first + index * step`, in `usize`.
    pub(super) fn stride(&mut self, first: Operand, index: Operand, step: usize) -> Operand {
        let distance = self.apply(BinaryOp::Mul, index, Operand::size(step));
        match first.ty() {
            Primitive::Address => self.op(Kind::Offset, Primitive::Address, &[first, distance]),
            _ => self.apply(BinaryOp::Add, first, distance),
        }
    }

    /// Collects the statements of `inside`. The value is `None` if control does not reach their end.
    pub(super) fn nested<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(Block, Option<T>)> {
        self.blocks.push(Vec::new());
        let result = inside(self);
        let block = self.blocks.pop().expect("pushed above");
        match result {
            Ok(value) => Ok((block, Some(value))),
            Err(Stop::Diverged) => Ok((block, None)),
            Err(refused) => Err(refused),
        }
    }

    /// Runs `inside` so that a failed check ends only it.
    pub(super) fn guarded<T>(&mut self, inside: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<()> {
        let scope = self.scope();
        self.guards.push(scope);
        let body = self.nested(inside);
        self.guards.pop();
        self.push(Stmt::Scope(scope, body?.0));
        Ok(())
    }

    /// Records a failure whose message has `values` between its `pieces`, and leaves the guard.
    pub(super) fn fail<T>(&mut self, pieces: &[&str], values: &[Value]) -> Flow<T> {
        let (file, line) = self.location();
        let mut site = Site {
            file,
            line,
            values: Vec::new(),
            end: pieces[0].to_owned(),
        };
        let mut recorded = Vec::new();
        for (value, piece) in values.iter().zip(&pieces[1..]) {
            let number = match *value {
                Value::Scalar(half) if half.ty().is_half() => Some(self.cast(half, Primitive::F32)),
                Value::Scalar(number) => Some(number),
                _ => None,
            };
            match number {
                Some(Operand::Const(ty, bits)) => site.end += &show(ty, bits),
                Some(number) if recorded.len() < RECORDED_VALUES => {
                    site.values
                        .push((std::mem::take(&mut site.end), number.ty()));
                    let kind = if number.ty().is_float() {
                        Kind::Bits
                    } else {
                        Kind::Cast
                    };
                    recorded.push(self.op(kind, number.ty().unsigned(), &[number]));
                }
                _ => site.end += "…",
            }
            site.end += piece;
        }
        recorded.resize(RECORDED_VALUES, Operand::size(0));
        self.effect(Kind::Fail(self.sites.len()), &recorded);
        self.sites.push(site);
        self.push(Stmt::Break(
            *self.guards.last().expect("the kernel's own guard"),
        ));
        Err(Stop::Diverged)
    }

    /// Fails unless `holds`.
    pub(super) fn check(
        &mut self,
        holds: Operand,
        pieces: &[&str],
        values: &[Operand],
    ) -> Flow<()> {
        let values: Vec<Value> = values.iter().copied().map(Value::Scalar).collect();
        self.branch(
            holds,
            |_| Ok(Value::unit()),
            |this| this.fail(pieces, &values),
        )?;
        Ok(())
    }
}
