//! Expressions.

use std::rc::Rc;

use super::value::{Place, RANGE_MARKS, Value};
use super::{Flow, Lowering};
use crate::program::{Kind, Operand};
use crate::syntax::{BinaryOp, Binding, Expr, Fact, FactId, Function, Line, Pattern};
use crate::{Primitive, Type};

/// The most statements in a kernel, once everything is inlined.
const MOST_STATEMENTS: usize = 1_000_000;

impl Lowering {
    pub(super) fn constant(&mut self, fact: FactId) -> Value {
        let Fact::Constant(ty, bits) = &self.frame.function.facts[usize::from(fact)] else {
            unreachable!("the macros put a constant here");
        };
        let mut bits = bits.iter();
        Value::assemble(ty, 0, &mut |_, leaf, _| {
            Operand::Const(leaf, *bits.next().expect("one for each leaf"))
        })
    }

    pub(super) fn named_type(&self, fact: FactId) -> Type {
        match &self.frame.function.facts[usize::from(fact)] {
            Fact::Type(ty) => ty.clone(),
            _ => unreachable!("the macros put a type here"),
        }
    }

    /// The function that a call resolves to, or an operator if it is overloaded.
    pub(super) fn callee(&self, fact: impl Into<Option<FactId>>) -> Option<Rc<Function>> {
        match self.frame.function.facts[usize::from(fact.into()?)] {
            Fact::Callee(build) => Some(Rc::new(build())),
            _ => None,
        }
    }

    pub(super) fn values(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn optional(&mut self, expr: Option<&'static Expr>) -> Flow<Value> {
        expr.map_or(Ok(Value::unit()), |expr| self.value(expr))
    }

    pub(super) fn number(&mut self, expr: &'static Expr) -> Flow<Operand> {
        let value = self.value(expr)?;
        self.scalar(value)
    }

    pub(super) fn value(&mut self, expr: &'static Expr) -> Flow<Value> {
        if self.size > MOST_STATEMENTS {
            return self.refuse(format!(
                "with its calls inlined, the kernel has over {MOST_STATEMENTS} statements"
            ));
        }
        match expr {
            Expr::Constant(fact) => Ok(self.constant(*fact)),
            Expr::Bool(value) => Ok(Value::Scalar(Operand::bool(*value))),
            Expr::Local(_) | Expr::Deref(..) | Expr::Field(..) | Expr::Index(..) => {
                let place = self.place(expr)?;
                self.read(&place)
            }
            Expr::Neg(operand, overload, line) => {
                let operand = self.value(operand)?;
                self.frame.line = *line;
                match self.callee(*overload) {
                    Some(function) => self.inline(function, vec![operand]),
                    None => self
                        .scalar(operand)
                        .map(|number| Value::Scalar(self.negate(number))),
                }
            }
            Expr::Not(operand) => self
                .number(operand)
                .map(|number| Value::Scalar(self.not(number))),
            Expr::Binary(op, a, b, overload, line) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.frame.line = *line;
                match self.callee(*overload) {
                    Some(function) => self.inline(function, vec![a, b]),
                    None => self.binary(*op, a, b).map(Value::Scalar),
                }
            }
            Expr::Assign(target, value, line) => {
                let value = self.value(value)?;
                self.frame.line = *line;
                self.assign(target, value).map(|()| Value::unit())
            }
            Expr::Update(op, target, value, overload, line) => {
                self.update(*op, target, value, *overload, *line)
            }
            Expr::Borrow(mutable, target) => {
                let place = self.place(target)?;
                Ok(if *mutable {
                    self.mutable(place)?
                } else {
                    place
                }
                .borrowed())
            }
            Expr::Cast(value, ty) => {
                let value = self.value(value)?;
                self.convert(value, &self.named_type(*ty))
            }
            Expr::Record(fields, base) => self.record(fields, *base),
            Expr::Array(items) => Ok(Value::Array(self.values(items)?.into())),
            Expr::Repeat(item, len) => {
                let (item, len) = (self.value(item)?, self.constant(*len));
                let len = self.known(len, "an array's length")?;
                Ok(Value::Array(vec![item; self.array_len(len)?].into()))
            }
            Expr::Range(start, end, closed) => {
                let (start, end, mark) = (
                    self.value(start)?,
                    self.value(end)?,
                    RANGE_MARKS[usize::from(*closed)],
                );
                Ok(Value::Record(Rc::new([
                    ("start", start),
                    ("end", end),
                    (mark, Value::unit()),
                ])))
            }
            Expr::Let(pattern, value) => self.declare(pattern, *value).map(|()| Value::unit()),
            Expr::Block(statements, tail) => {
                for statement in *statements {
                    self.value(statement)?;
                }
                self.optional(*tail)
            }
            Expr::Fail(pieces, values, line) => {
                let values = self
                    .values(values)?
                    .into_iter()
                    .map(|value| self.plain(value));
                let values = values.collect::<Flow<Vec<_>>>()?;
                self.frame.line = *line;
                self.fail(pieces, &values)
            }
            Expr::Intrinsic(name, types, args) => {
                let (args, ty) = (
                    self.values(args)?,
                    types.first().map(|ty| self.named_type(*ty)),
                );
                self.intrinsic(name, ty, args)
            }
            Expr::Call(..) | Expr::Method(..) | Expr::Invoke(..) | Expr::Closure(..) => {
                self.call(expr)
            }
            _ => self.control(expr),
        }
    }

    pub(super) fn place(&mut self, expr: &'static Expr) -> Flow<Place> {
        match expr {
            Expr::Local(id) => Ok(self.frame.locals[usize::from(*id)]
                .clone()
                .expect("bound before use")),
            Expr::Field(record, name) => {
                let record = self.place(record)?;
                self.field(record, name)
            }
            Expr::Deref(pointer, fact) => {
                let pointer = self.value(pointer)?;
                if let Value::Pointer(address, to) = pointer {
                    return Ok(Place::Memory(address, 0, to));
                }
                // A coercion may have dropped references that the value still has; the type tells.
                let mut chain = self.chain(Place::Fixed(pointer));
                match chain.len().checked_sub(self.references(*fact) + 1) {
                    Some(at @ 1..) => Ok(chain.swap_remove(at)),
                    _ => self
                        .refuse("a device cannot call `Deref`; call a `#[device]` method instead"),
                }
            }
            Expr::Index(base, index, overload, line) => {
                let (base, index) = (self.place(base)?, self.value(index)?);
                self.frame.line = *line;
                let Some(function) = self.callee(*overload) else {
                    return self.index(base, index);
                };
                let base = self.innermost(base).borrowed();
                let reference = Place::Fixed(self.inline(function, vec![base, index])?);
                Ok(self
                    .referent(&reference)
                    .expect("indexing returns a reference"))
            }
            _ => self.value(expr).map(Place::Fixed),
        }
    }

    pub(super) fn references(&self, fact: FactId) -> usize {
        references(&self.frame.function, fact)
    }

    fn declare(&mut self, pattern: &'static Pattern, value: Option<&'static Expr>) -> Flow<()> {
        let Some(value) = value else {
            self.defer(pattern);
            return Ok(());
        };
        let place = match pattern {
            Pattern::Bind(_, Binding::Fixed | Binding::Mutable, _) => {
                Place::Fixed(self.value(value)?)
            }
            _ => self.place(value)?,
        };
        self.destructure(pattern, place).map(drop)
    }

    fn assign(&mut self, target: &'static Expr, value: Value) -> Flow<()> {
        let whole = Place::Fixed(value.clone());
        let part = |place: Flow<Place>, this: &mut Self, target| {
            let value = this.read(&place?)?;
            this.assign(target, value)
        };
        match target {
            Expr::Record(fields, _) => fields
                .iter()
                .try_for_each(|(name, target)| part(self.field(whole.clone(), name), self, target)),
            Expr::Array(items) => items.iter().enumerate().try_for_each(|(index, target)| {
                part(
                    self.element(whole.clone(), Operand::size(index)),
                    self,
                    target,
                )
            }),
            _ => {
                let place = self.place(target)?;
                self.write(&place, value)
            }
        }
    }

    fn update(
        &mut self,
        op: BinaryOp,
        target: &'static Expr,
        value: &'static Expr,
        overload: Option<FactId>,
        line: Line,
    ) -> Flow<Value> {
        // Rust evaluates the right side first for primitives, and last for an overload.
        if let Some(function) = self.callee(overload) {
            let args = vec![self.place(target)?.borrowed(), self.value(value)?];
            self.frame.line = line;
            return self.inline(function, args);
        }
        let (value, place) = (self.value(value)?, self.place(target)?);
        self.frame.line = line;
        let old = self.read(&place)?;
        let new = self.binary(op, old, value)?;
        self.write(&place, Value::Scalar(new))
            .map(|()| Value::unit())
    }

    fn record(
        &mut self,
        fields: &'static [(&'static str, Expr)],
        base: Option<&'static Expr>,
    ) -> Flow<Value> {
        let given = fields
            .iter()
            .map(|(name, expr)| Ok((*name, self.value(expr)?)));
        let mut all = given.collect::<Flow<Vec<_>>>()?;
        if let Value::Record(base) = self.optional(base)? {
            let missing =
                |(name, _): &&(&str, Value)| fields.iter().all(|(given, _)| given != name);
            all.extend(base.iter().filter(missing).cloned());
        }
        Ok(Value::Record(all.into()))
    }

    /// `value as ty`. A struct converts only to itself.
    pub(super) fn convert(&mut self, value: Value, ty: &Type) -> Flow<Value> {
        let number = match &value {
            Value::Scalar(number) | Value::Pointer(number, _) => *number,
            Value::Reference(place) => match **place {
                Place::Memory(address, offset, _) => self.stride(address, Operand::size(offset), 1),
                _ => return self.refuse("a device cannot take the address of a local variable"),
            },
            _ if matches!(ty, Type::Primitive(_)) => {
                return self.refuse("a device converts only numbers");
            }
            _ => return Ok(value),
        };
        Ok(match ty {
            Type::Primitive(to) => Value::Scalar(self.cast(number, *to)),
            Type::Pointer { to, .. } => Value::Pointer(
                self.op(Kind::Cast, Primitive::Address, &[number]),
                Rc::new((**to).clone()),
            ),
            _ => value,
        })
    }

    /// A number that must be known before the kernel runs.
    pub(super) fn known(&mut self, value: Value, what: &str) -> Flow<usize> {
        match self.scalar(value)?.constant() {
            Some(bits) => Ok(bits as usize),
            None => self.refuse(format!("{what} must be a constant")),
        }
    }
}

pub(super) fn references(function: &Function, fact: FactId) -> usize {
    match function.facts[usize::from(fact)] {
        Fact::References(count) => count,
        _ => unreachable!("the macros put a count here"),
    }
}
