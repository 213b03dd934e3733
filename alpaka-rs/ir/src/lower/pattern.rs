//! Matching and binding.

use super::value::{Place, Value};
use super::{Flow, Lowering};
use crate::Primitive;
use crate::fold::truncate;
use crate::program::Operand;
use crate::syntax::{BinaryOp, Binding, Limit, Local, Pattern};

/// The patterns just inside `pattern`.
fn parts(pattern: &'static Pattern) -> Vec<&'static Pattern> {
    match pattern {
        Pattern::Any | Pattern::Within(_) => Vec::new(),
        Pattern::Bind(_, _, inner) | Pattern::Deref(inner) => vec![inner],
        Pattern::Fields(fields) => fields.iter().map(|(_, field)| field).collect(),
        Pattern::Members(front, back) => front.iter().chain(*back).collect(),
        Pattern::Or(cases) => cases.iter().collect(),
    }
}

fn variables(pattern: &'static Pattern) -> Vec<usize> {
    let mut all: Vec<usize> = parts(pattern).into_iter().flat_map(variables).collect();
    if let Pattern::Bind(id, ..) = pattern {
        all.push(usize::from(*id));
    }
    all
}

impl Lowering {
    /// Declares the variables of a `let` without a value.
    pub(super) fn defer(&mut self, pattern: &'static Pattern) {
        for id in variables(pattern) {
            self.frame.locals[id] =
                Some(Place::deferred(self.frame.function.definition.locals[id]));
        }
    }

    /// Binds a pattern's variables, and returns whether it matches.
    pub(super) fn destructure(&mut self, pattern: &'static Pattern, place: Place) -> Flow<Operand> {
        self.matches(pattern, place, false)
    }

    /// `by_reference` is Rust's default binding mode, which turns on where a pattern looks through a reference.
    fn matches(
        &mut self,
        pattern: &'static Pattern,
        place: Place,
        by_reference: bool,
    ) -> Flow<Operand> {
        let mut tests = Vec::new();
        match pattern {
            Pattern::Any => {}
            Pattern::Bind(id, binding, inner) => {
                self.bind(*id, *binding, &place, by_reference)?;
                return self.matches(inner, place, by_reference);
            }
            Pattern::Deref(inner) => {
                let place = self.referent(&place).unwrap_or(place);
                return self.matches(inner, place, false);
            }
            Pattern::Fields(fields) => {
                let by_reference = by_reference || self.referent(&place).is_some();
                for (name, inner) in *fields {
                    let field = self.field(place.clone(), name)?;
                    tests.push(self.matches(inner, field, by_reference)?);
                }
            }
            Pattern::Members(front, back) => {
                let by_reference = by_reference || self.referent(&place).is_some();
                let (len, is_array) = self.members(&place).unwrap_or_default();
                let positions = (0..front.len()).chain(len.saturating_sub(back.len())..);
                for (inner, at) in parts(pattern).into_iter().zip(positions) {
                    let member = match is_array {
                        true => self.element(place.clone(), Operand::size(at))?,
                        false => self.field(place.clone(), &at.to_string())?,
                    };
                    tests.push(self.matches(inner, member, by_reference)?);
                }
            }
            Pattern::Within(limits) => {
                let value = self.read(&place)?;
                for (op, limit) in *limits {
                    let limit = self.limit(limit, &value)?;
                    tests.push(self.binary(*op, value.clone(), limit)?);
                }
            }
            Pattern::Or(cases) => return self.either(cases, &place, by_reference),
        }
        let both = |all, test| self.apply(BinaryOp::BitAnd, all, test);
        Ok(tests.into_iter().fold(Operand::TRUE, both))
    }

    fn either(
        &mut self,
        cases: &'static [Pattern],
        place: &Place,
        by_reference: bool,
    ) -> Flow<Operand> {
        let mut any = Operand::bool(false);
        for case in cases {
            if !variables(case).is_empty() {
                return self.refuse(
                    "on a device, the cases of `|` cannot bind variables; give each its own arm",
                );
            }
            let test = self.matches(case, place.clone(), by_reference)?;
            any = self.apply(BinaryOp::BitOr, any, test);
        }
        Ok(any)
    }

    fn limit(&mut self, limit: &Limit, matched: &Value) -> Flow<Value> {
        if let Limit::Constant(fact) = limit {
            return Ok(self.constant(*fact));
        }
        let ty = self.scalar(matched.clone())?.ty();
        let bits = match *limit {
            Limit::Float(single, _) if ty == Primitive::F32 => single.to_bits().into(),
            Limit::Float(_, double) => double.to_bits(),
            Limit::Int(value) => truncate(ty, value),
            Limit::Constant(_) => unreachable!("handled above"),
        };
        Ok(Value::Scalar(Operand::Const(ty, bits)))
    }

    fn bind(&mut self, id: Local, binding: Binding, place: &Place, by_reference: bool) -> Flow<()> {
        let name = self.frame.function.definition.locals[usize::from(id)];
        let value = match binding {
            Binding::Reference => place.clone().borrowed(),
            Binding::Fixed if by_reference => place.clone().borrowed(),
            _ => self.read(place)?,
        };
        self.name(&value, name);
        self.frame.locals[usize::from(id)] = Some(match binding {
            Binding::Mutable => self.variable(name, value)?,
            _ => Place::Fixed(value),
        });
        Ok(())
    }

    /// Names a value's parts after the variable that holds it, for whoever reads the generated source.
    fn name(&mut self, value: &Value, name: &str) {
        match value {
            Value::Scalar(Operand::Var(_, var)) | Value::Pointer(Operand::Var(_, var), _) => {
                self.program.vars[*var]
                    .name
                    .get_or_insert_with(|| name.to_owned());
            }
            Value::Record(fields) => {
                for (field, value) in fields.iter() {
                    self.name(value, &format!("{name}_{field}"));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.name(item, name)),
            _ => {}
        }
    }
}
