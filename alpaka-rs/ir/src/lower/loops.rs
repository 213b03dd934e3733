//! `for` loops.

use super::value::{Place, RANGE_MARKS, Value};
use super::{Flow, Lowering};
use crate::Primitive::U64;
use crate::fold::integer;
use crate::program::{CellShape, Operand, Stmt, statements};
use crate::syntax::BinaryOp::{Add, Div, Eq, Le, Lt, Mul, Ne, Sub};
use crate::syntax::Sequence;

/// A loop of up to this many rounds is unrolled, so that the arrays that it indexes stay in registers,
const UNROLL_ROUNDS: usize = 32;
/// unless that makes more statements than this.
pub(super) const UNROLL_STATEMENTS: usize = 4096;

const ZERO: Operand = Operand::size(0);
const ONE: Operand = Operand::size(1);

/// A sequence whose head has been evaluated, so that any item can be had by its position.
enum Items {
    From(Operand),
    /// An array, and whether its items are references.
    Array(Place, bool),
    /// With the last position.
    Rev(Box<Items>, Operand),
    Copied(Box<Items>),
    Enumerate(Box<Items>),
    StepBy(Box<Items>, Operand),
    Zip(Box<Items>, Box<Items>),
}

impl Lowering {
    /// Runs `body` for each number from `start` up to `end`.
    pub(super) fn count(
        &mut self,
        start: Operand,
        end: Operand,
        unroll: usize,
        body: impl FnOnce(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        let one = Operand::Const(start.ty(), 1);
        self.repeat(start, end, unroll, body, |this, counter| {
            this.apply(Add, counter, one)
        })
    }

    /// A loop from `start` while below `end`, unrolled by up to `unroll`.
    fn repeat(
        &mut self,
        start: Operand,
        end: Operand,
        unroll: usize,
        body: impl FnOnce(&mut Self, Operand) -> Flow<()>,
        next: impl FnOnce(&mut Self, Operand) -> Operand,
    ) -> Flow<()> {
        if self.apply(Lt, start, end) == Operand::bool(false) {
            return Ok(());
        }
        let (cell, scope) = (
            self.cell(start.ty(), "counter", CellShape::Single),
            self.scope(),
        );
        self.write_cell(cell, None, start);
        let (body, _) = self.nested(|this| {
            let counter = this.read_cell(cell, None);
            let more = this.apply(Lt, counter, end);
            this.push(Stmt::If(more, Vec::new(), vec![Stmt::Break(scope)]));
            body(this, counter)?;
            let next = next(this, counter);
            this.write_cell(cell, None, next);
            Ok(())
        })?;
        let small = statements(&body).len() * unroll <= UNROLL_STATEMENTS;
        self.push(Stmt::Scope(
            scope,
            vec![Stmt::Loop(body, if small { unroll } else { 1 })],
        ));
        Ok(())
    }

    pub(super) fn for_loop(
        &mut self,
        sequence: &'static Sequence,
        body: &mut dyn FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (items, len) = match sequence {
            Sequence::Of(expr) => {
                let value = self.value(expr)?;
                // The common case counts in the range's own type, which may be cheaper than 64 bits.
                if let Some((start, end, false)) = self.range(&value)? {
                    let body = |this: &mut Self, counter| body(this, Value::Scalar(counter));
                    return self.count(start, end, rounds(start, end), body);
                }
                self.items_of(value)?
            }
            // Stepping needs no length, and so no division.
            Sequence::StepBy(inner, step) => {
                let ((items, len), step) = (self.items(inner)?, self.step(step)?);
                let unroll = step
                    .constant()
                    .map_or(1, |step| rounds(ZERO, len).div_ceil(step as usize));
                let body =
                    |this: &mut Self, at| this.item(&items, at).and_then(|item| body(this, item));
                return self.repeat(ZERO, len, unroll, body, |this, at| {
                    let left = this.apply(Sub, len, at);
                    let (more, next) = (this.apply(Lt, step, left), this.apply(Add, at, step));
                    this.select(more, next, len)
                });
            }
            _ => self.items(sequence)?,
        };
        let body = |this: &mut Self, at| this.item(&items, at).and_then(|item| body(this, item));
        self.count(ZERO, len, rounds(ZERO, len), body)
    }

    /// A range's ends, and whether the second is included.
    pub(super) fn range(&mut self, value: &Value) -> Flow<Option<(Operand, Operand, bool)>> {
        let closed = RANGE_MARKS
            .iter()
            .position(|mark| value.field(mark).is_some());
        let (Some(closed), Some(start), Some(end)) =
            (closed, value.field("start"), value.field("end"))
        else {
            return Ok(None);
        };
        Ok(Some((
            self.scalar(start.clone())?,
            self.scalar(end.clone())?,
            closed == 1,
        )))
    }

    fn step(&mut self, step: &'static crate::syntax::Expr) -> Flow<Operand> {
        let step = self.number(step)?;
        let moves = self.apply(Ne, step, ZERO);
        self.check(moves, &["the step of `step_by` is zero"], &[])?;
        Ok(step)
    }

    /// The items of a range or an array, and their number.
    fn items_of(&mut self, value: Value) -> Flow<(Items, Operand)> {
        if let Some((start, end, closed)) = self.range(&value)? {
            let (first, last) = (self.cast(start, U64), self.cast(end, U64));
            let mut len = self.apply(Sub, last, first);
            if closed {
                let endless = self.apply(Eq, len, Operand::size(usize::MAX));
                let longer = self.apply(Add, len, ONE);
                len = self.select(endless, len, longer);
            }
            let any = self.apply(if closed { Le } else { Lt }, start, end);
            return Ok((Items::From(start), self.select(any, len, ZERO)));
        }
        let by_reference = matches!(value, Value::Reference(_));
        let array = Place::Fixed(value);
        match self.members(&array) {
            Some((len, true)) => Ok((Items::Array(array, by_reference), Operand::size(len))),
            _ => self.refuse("a `for` loop on a device runs over a range or an array; use `while` for anything else"),
        }
    }

    fn items(&mut self, sequence: &'static Sequence) -> Flow<(Items, Operand)> {
        let inner = match sequence {
            Sequence::Of(expr) => return self.value(expr).and_then(|value| self.items_of(value)),
            Sequence::Rev(inner) | Sequence::Copied(inner) | Sequence::Enumerate(inner) => inner,
            Sequence::StepBy(inner, _) | Sequence::Zip(inner, _) => inner,
        };
        let (items, len) = self.items(inner)?;
        let items = Box::new(items);
        Ok(match sequence {
            Sequence::Rev(_) => (Items::Rev(items, self.apply(Sub, len, ONE)), len),
            Sequence::Enumerate(_) => (Items::Enumerate(items), len),
            Sequence::StepBy(_, step) => {
                let (step, last) = (self.step(step)?, self.apply(Sub, len, ONE));
                let (steps, empty) = (self.apply(Div, last, step), self.apply(Eq, len, ZERO));
                let count = self.apply(Add, steps, ONE);
                (Items::StepBy(items, step), self.select(empty, ZERO, count))
            }
            Sequence::Zip(_, other) => {
                let (other, other_len) = self.items(other)?;
                let shorter = self.apply(Lt, len, other_len);
                (
                    Items::Zip(items, Box::new(other)),
                    self.select(shorter, len, other_len),
                )
            }
            _ => (Items::Copied(items), len),
        })
    }

    fn item(&mut self, items: &Items, at: Operand) -> Flow<Value> {
        match items {
            Items::From(start) => {
                let distance = self.cast(at, start.ty());
                Ok(Value::Scalar(self.apply(Add, *start, distance)))
            }
            Items::Array(array, by_reference) => {
                let element = self.element(array.clone(), at)?;
                if *by_reference {
                    Ok(element.borrowed())
                } else {
                    self.read(&element)
                }
            }
            Items::Rev(inner, last) => {
                let at = self.apply(Sub, *last, at);
                self.item(inner, at)
            }
            Items::Copied(inner) => self.item(inner, at).and_then(|item| self.plain(item)),
            Items::Enumerate(inner) => Ok(Value::pair(Value::Scalar(at), self.item(inner, at)?)),
            Items::StepBy(inner, step) => {
                let at = self.apply(Mul, at, *step);
                self.item(inner, at)
            }
            Items::Zip(first, second) => {
                Ok(Value::pair(self.item(first, at)?, self.item(second, at)?))
            }
        }
    }
}

/// The rounds of a loop, if they are few and known, and else 1.
fn rounds(start: Operand, end: Operand) -> usize {
    let number = |end: Operand| end.constant().map(|bits| integer(end.ty(), bits));
    let rounds = number(start)
        .zip(number(end))
        .map(|(start, end)| end - start);
    rounds
        .filter(|rounds| (1..=UNROLL_ROUNDS as i128).contains(rounds))
        .unwrap_or(1) as usize
}
