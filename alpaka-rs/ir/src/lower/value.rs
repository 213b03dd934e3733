//! What expressions evaluate to while a kernel is lowered.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Frame;
use super::storage::Storage;
use crate::program::Operand;
use crate::syntax::{Expr, Pattern};
use crate::{Primitive, Type};

/// The extra fields that mark a record as `a..b` and as `a..=b`.
pub(super) const RANGE_MARKS: [&str; 2] = ["..", "..="];

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Operand),
    /// A raw pointer to this type.
    Pointer(Operand, Rc<Type>),
    /// A struct or a tuple.
    Record(Rc<[(&'static str, Value)]>),
    Array(Rc<[Value]>),
    Reference(Rc<Place>),
    Closure(Rc<Closure>),
}

pub(super) struct Closure {
    pub params: &'static [Pattern],
    pub body: &'static Expr,
    pub frame: Frame,
}

/// Where a value is.
#[derive(Clone)]
pub(super) enum Place {
    /// Nowhere, since it never changes.
    Fixed(Value),
    /// In global or shared memory, at this offset from an address.
    Memory(Operand, usize, Rc<Type>),
    /// In a thread's own variables; inside an array, at this position of each cell.
    Stored(Rc<Storage>, Option<Operand>),
    /// In a variable that gets its shape from the first value put in it.
    Deferred(&'static str, Rc<OnceCell<Rc<Storage>>>),
}

impl Value {
    pub fn unit() -> Self {
        Self::Record(Rc::new([]))
    }

    pub fn pair(first: Self, second: Self) -> Self {
        Self::Record(Rc::new([("0", first), ("1", second)]))
    }

    pub fn borrowed(self) -> Self {
        Place::Fixed(self).borrowed()
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(fields) = self else {
            return None;
        };
        let found = fields.iter().find(|(field, _)| *field == name);
        found.map(|(_, value)| value)
    }

    /// A value of type `ty`, from `leaf(offset, its type, whether it is a frozen pointer)` for each primitive.
    pub fn assemble(
        ty: &Type,
        base: usize,
        leaf: &mut dyn FnMut(usize, Primitive, bool) -> Operand,
    ) -> Self {
        match ty {
            Type::Primitive(ty) => Self::Scalar(leaf(base, *ty, false)),
            Type::Pointer { to, frozen } => Self::Pointer(
                leaf(base, Primitive::Address, *frozen),
                Rc::new((**to).clone()),
            ),
            Type::Array(element, len) => {
                let each = |index| Self::assemble(element, base + index * element.size(), leaf);
                Self::Array((0..*len).map(each).collect())
            }
            Type::Record { fields, .. } => {
                let each = |field: &crate::Field| {
                    (
                        field.name,
                        Self::assemble(&field.ty, base + field.offset, leaf),
                    )
                };
                Self::Record(fields.iter().map(each).collect())
            }
        }
    }

    /// Joins the primitives of two values of one type. `None` if they hold references or closures that differ.
    pub fn zip(
        &self,
        other: &Self,
        join: &mut dyn FnMut(Operand, Operand) -> Operand,
    ) -> Option<Self> {
        Some(match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => Self::Scalar(join(*a, *b)),
            (Self::Pointer(a, to), Self::Pointer(b, _)) => Self::Pointer(join(*a, *b), to.clone()),
            (Self::Record(fields), _) => {
                let each = |(name, value): &(&'static str, Self)| {
                    Some((*name, value.zip(other.field(name)?, join)?))
                };
                Self::Record(fields.iter().map(each).collect::<Option<_>>()?)
            }
            (Self::Array(a), Self::Array(b)) => {
                let pairs = a.iter().zip(b.iter());
                Self::Array(pairs.map(|(a, b)| a.zip(b, join)).collect::<Option<_>>()?)
            }
            _ if self.is(other) => self.clone(),
            _ => return None,
        })
    }

    /// Whether the two are plainly the same.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a == b,
            (Self::Record(a), Self::Record(b)) => Rc::ptr_eq(a, b),
            (Self::Array(a), Self::Array(b)) => Rc::ptr_eq(a, b),
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            (Self::Reference(a), Self::Reference(b)) => match (&**a, &**b) {
                (Place::Stored(a, at), Place::Stored(b, also)) => Rc::ptr_eq(a, b) && at == also,
                _ => Rc::ptr_eq(a, b),
            },
            _ => false,
        }
    }
}

impl Place {
    pub fn borrowed(self) -> Value {
        Value::Reference(Rc::new(self))
    }

    pub fn deferred(name: &'static str) -> Self {
        Self::Deferred(name, Rc::default())
    }

    /// The same place, as stored if it has its shape by now.
    pub fn settled(&self) -> Self {
        match self {
            Self::Deferred(_, storage) if let Some(storage) = storage.get() => {
                Self::Stored(storage.clone(), None)
            }
            _ => self.clone(),
        }
    }
}
