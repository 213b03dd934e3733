//! Branches and jumps.

use super::value::{Place, Value};
use super::{Flow, Lowering, Stop};
use crate::program::{Block, Operand, ScopeId, Stmt};
use crate::syntax::{Expr, Label, Pattern};

/// Two arms of up to this many pure operations both run, and a select picks the result.
const SPECULATE: usize = 12;

/// Somewhere that `break`, `continue` or `return` goes.
pub(super) struct Exit {
    label: Label,
    pub(super) continues: bool,
    scope: ScopeId,
    /// The number of open blocks just inside it.
    depth: usize,
    /// Where jumps leave their value, once there has been one.
    result: Option<Place>,
    /// The value of a jump that is always taken, and so is no more than the end of the block.
    tail: Option<Value>,
}

impl Lowering {
    pub(super) fn control(&mut self, expr: &'static Expr) -> Flow<Value> {
        match expr {
            Expr::If(test, then, otherwise, line) => {
                let test = self.number(test)?;
                self.frame.line = *line;
                self.branch(
                    test,
                    |this| this.value(then),
                    |this| this.optional(*otherwise),
                )
            }
            Expr::Match(value, arms, line) => {
                let place = self.place(value)?;
                self.frame.line = *line;
                self.arms(&place, arms)
            }
            Expr::Labelled(label, body) => self.exitable(*label, false, |this| this.value(body)),
            Expr::Loop(label, body) => self.exitable(*label, false, |this| {
                let (body, _) = this.nested(|this| this.iteration(*label, body))?;
                this.push(Stmt::Loop(body, 1));
                Err(Stop::Diverged)
            }),
            Expr::For(label, pattern, sequence, body, line) => {
                self.exitable(*label, false, |this| {
                    this.frame.line = *line;
                    this.for_loop(sequence, &mut |this, item| {
                        this.destructure(pattern, Place::Fixed(item))?;
                        this.iteration(*label, body).map(drop)
                    })?;
                    Ok(Value::unit())
                })
            }
            Expr::Break(label, value) => {
                let value = self.optional(*value)?;
                self.jump(*label, false, value)
            }
            Expr::Continue(label) => self.jump(*label, true, Value::unit()),
            _ => unreachable!("only control flow comes here"),
        }
    }

    fn iteration(&mut self, label: Label, body: &'static Expr) -> Flow<Value> {
        self.exitable(label, true, |this| this.value(body))
    }

    /// Runs `inside`, which jumps to `label` may leave.
    fn exitable(
        &mut self,
        label: Label,
        continues: bool,
        inside: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (scope, depth) = (self.scope(), self.blocks.len() + 1);
        self.exits.push(Exit {
            label,
            continues,
            scope,
            depth,
            result: None,
            tail: None,
        });
        let outcome = self.nested(inside);
        let exit = self.exits.pop().expect("pushed above");
        let (mut body, value) = outcome?;
        let value = value.or(exit.tail);
        let Some(result) = exit.result else {
            self.extend(body);
            return value.ok_or(Stop::Diverged);
        };
        if let Some(value) = value {
            body.extend(self.nested(|this| this.write(&result, value))?.0);
        }
        self.push(Stmt::Scope(scope, body));
        self.read(&result)
    }

    fn jump(&mut self, label: Label, continues: bool, value: Value) -> Flow<Value> {
        let exits = &mut self.exits[self.frame.first_exit..];
        let exit = exits
            .iter_mut()
            .rfind(|exit| (exit.label, exit.continues) == (label, continues));
        let exit = exit.expect("rustc found this target");
        if exit.depth == self.blocks.len() {
            exit.tail = Some(value);
            return Err(Stop::Diverged);
        }
        let result = exit
            .result
            .get_or_insert_with(|| Place::deferred("result"))
            .clone();
        let scope = exit.scope;
        self.write(&result, value)?;
        self.push(Stmt::Break(scope));
        Err(Stop::Diverged)
    }

    /// `if test { then } else { otherwise }`.
    pub(super) fn branch(
        &mut self,
        test: Operand,
        then: impl FnOnce(&mut Self) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        match test.constant() {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let (first, second) = (self.nested(then)?, self.nested(otherwise)?);
        match (first, second) {
            ((first, Some(a)), (second, Some(b))) => self.merge(test, (first, a), (second, b)),
            // What follows an arm that leaves is the other arm.
            ((leaves, None), (stays, value)) => {
                self.push(Stmt::If(test, leaves, Vec::new()));
                self.extend(stays);
                value.ok_or(Stop::Diverged)
            }
            ((stays, Some(value)), (leaves, None)) => {
                self.push(Stmt::If(test, Vec::new(), leaves));
                self.extend(stays);
                Ok(value)
            }
        }
    }

    fn merge(
        &mut self,
        test: Operand,
        mut first: (Block, Value),
        mut second: (Block, Value),
    ) -> Flow<Value> {
        let cheap = |block: &Block| {
            let pure = |statement: &Stmt| statement.op().is_some_and(|op| op.is_speculable());
            block.len() <= SPECULATE && block.iter().all(pure)
        };
        if cheap(&first.0) && cheap(&second.0) {
            let zip =
                |this: &mut Self| Ok(first.1.zip(&second.1, &mut |a, b| this.select(test, a, b)));
            if let (selects, Some(Some(value))) = self.nested(zip)? {
                self.extend([first.0, second.0, selects].concat());
                return Ok(value);
            }
        }
        let result = Place::deferred("result");
        for (block, value) in [&mut first, &mut second] {
            block.extend(self.nested(|this| this.write(&result, value.clone()))?.0);
        }
        self.push(Stmt::If(test, first.0, second.0));
        self.read(&result)
    }

    fn arms(
        &mut self,
        place: &Place,
        arms: &'static [(Pattern, Option<Expr>, Expr)],
    ) -> Flow<Value> {
        let [(pattern, guard, body), rest @ ..] = arms else {
            return Err(Stop::Diverged);
        };
        // Binding has no effect, so it need not wait for the test.
        let mut test = self.destructure(pattern, place.clone())?;
        if rest.is_empty() {
            return self.value(body);
        }
        if let Some(guard) = guard {
            let no = |_: &mut Self| Ok(Value::Scalar(Operand::bool(false)));
            let passes = self.branch(test, |this| this.value(guard), no)?;
            test = self.scalar(passes)?;
        }
        self.branch(test, |this| this.value(body), |this| this.arms(place, rest))
    }
}
