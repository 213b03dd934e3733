//! A thread's own variables. An array of structs is kept as a struct of arrays.

use std::rc::Rc;

use super::value::{Place, Value};
use super::{Flow, Lowering};
use crate::program::{CellId, CellShape, Kind, Operand};
use crate::{Primitive, Type};

/// The most elements in one of a thread's arrays, with those of arrays inside it.
pub(super) const MOST_ELEMENTS: usize = 4096;
/// An array of one repeated value that is longer than this is filled by a loop.
const FILL_BY_LOOP: usize = 32;

pub(super) enum Storage {
    Scalar(CellId),
    Pointer(CellId, Rc<Type>),
    Record(Vec<(&'static str, Rc<Storage>)>),
    Array(usize, Rc<Storage>),
    /// A reference into memory, kept as its address.
    Address(CellId, Rc<Type>),
    /// A reference to something that never changes, kept as a copy of that.
    Copy(Rc<Storage>),
    /// A closure or a reference to a variable, which cannot be swapped for another.
    Fixed(Value),
}

impl Lowering {
    /// A new variable that holds `value`.
    pub(super) fn variable(&mut self, name: &'static str, value: Value) -> Flow<Place> {
        let place = Place::deferred(name);
        self.write(&place, value)?;
        Ok(place.settled())
    }

    /// Room for values shaped like `value`; for `count` of them if it is inside an array.
    pub(super) fn allocate(
        &mut self,
        name: &'static str,
        value: &Value,
        count: Option<usize>,
    ) -> Flow<Rc<Storage>> {
        let mut cell = |ty| self.cell(ty, name, count.map_or(CellShape::Single, CellShape::Array));
        Ok(Rc::new(match value {
            Value::Scalar(number) => Storage::Scalar(cell(number.ty())),
            Value::Pointer(_, to) => Storage::Pointer(cell(Primitive::Address), to.clone()),
            Value::Record(fields) => {
                let each =
                    |(field, value): &(_, _)| Ok((*field, self.allocate(name, value, count)?));
                Storage::Record(fields.iter().map(each).collect::<Flow<_>>()?)
            }
            Value::Array(items) => {
                let count = self.array_len(items.len() * count.unwrap_or(1))?;
                let first = items.first().cloned().unwrap_or_else(Value::unit);
                Storage::Array(items.len(), self.allocate(name, &first, Some(count))?)
            }
            Value::Reference(place) => match &**place {
                Place::Memory(_, _, to) => Storage::Address(cell(Primitive::Address), to.clone()),
                Place::Fixed(value) => Storage::Copy(self.allocate(name, value, count)?),
                _ => Storage::Fixed(value.clone()),
            },
            Value::Closure(_) => Storage::Fixed(value.clone()),
        }))
    }

    pub(super) fn array_len(&self, len: usize) -> Flow<usize> {
        if len > MOST_ELEMENTS {
            return self.refuse(format!(
                "an array of {len} elements is too large for one thread, where the limit is {MOST_ELEMENTS}; use a view"
            ));
        }
        Ok(len)
    }

    /// The position in each cell of element `index` of an array of `len`, which lies at `at`.
    pub(super) fn position(
        &mut self,
        at: Option<Operand>,
        len: usize,
        index: Operand,
    ) -> Option<Operand> {
        Some(self.stride(index, at.unwrap_or(Operand::size(0)), len))
    }

    pub(super) fn read_cell(&mut self, cell: CellId, at: Option<Operand>) -> Operand {
        self.op(Kind::Read(cell), self.program.cells[cell].ty, at.as_slice())
    }

    pub(super) fn write_cell(&mut self, cell: CellId, at: Option<Operand>, value: Operand) {
        let value = self.keep_in_order(value);
        self.effect(Kind::Write(cell), &[&[value], at.as_slice()].concat());
    }

    pub(super) fn read_stored(&mut self, storage: &Storage, at: Option<Operand>) -> Value {
        match storage {
            Storage::Scalar(cell) => Value::Scalar(self.read_cell(*cell, at)),
            Storage::Pointer(cell, to) => Value::Pointer(self.read_cell(*cell, at), to.clone()),
            Storage::Record(fields) => {
                let each = |(name, field): &(_, Rc<Storage>)| (*name, self.read_stored(field, at));
                Value::Record(fields.iter().map(each).collect())
            }
            Storage::Array(len, element) => {
                let each = |index| {
                    let at = self.position(at, *len, Operand::size(index));
                    self.read_stored(element, at)
                };
                Value::Array((0..*len).map(each).collect())
            }
            Storage::Address(cell, to) => {
                Place::Memory(self.read_cell(*cell, at), 0, to.clone()).borrowed()
            }
            Storage::Copy(inner) => self.read_stored(inner, at).borrowed(),
            Storage::Fixed(value) => value.clone(),
        }
    }

    pub(super) fn write_stored(
        &mut self,
        storage: &Storage,
        at: Option<Operand>,
        value: &Value,
    ) -> Flow<()> {
        match (storage, value) {
            (Storage::Scalar(cell), Value::Scalar(value))
            | (Storage::Pointer(cell, _), Value::Pointer(value, _)) => {
                self.write_cell(*cell, at, *value)
            }
            (Storage::Record(fields), Value::Record(_)) => {
                for (name, field) in fields {
                    let value = self.field(Place::Fixed(value.clone()), name)?;
                    let value = self.read(&value)?;
                    self.write_stored(field, at, &value)?;
                }
            }
            (Storage::Array(len, element), Value::Array(items)) => {
                let write = |this: &mut Self, index, item| {
                    let at = this.position(at, *len, index);
                    this.write_stored(element, at, item)
                };
                if *len > FILL_BY_LOOP && items.iter().all(|item| item.is(&items[0])) {
                    return self.count(Operand::size(0), Operand::size(*len), 1, |this, index| {
                        write(this, index, &items[0])
                    });
                }
                for (index, item) in items.iter().enumerate() {
                    write(self, Operand::size(index), item)?;
                }
            }
            (Storage::Address(cell, _), Value::Reference(place))
                if let Place::Memory(address, offset, _) = **place =>
            {
                let address = self.stride(address, Operand::size(offset), 1);
                self.write_cell(*cell, at, address);
            }
            // The original is borrowed, so it stays as it is while the copy is in use.
            (Storage::Copy(inner), Value::Reference(place)) => {
                let value = self.read(place)?;
                self.write_stored(inner, at, &value)?;
            }
            (Storage::Fixed(old), _) if old.is(value) => {}
            _ => {
                return self.refuse("a device cannot choose between closures, or between references to local variables, while it runs; choose between their values instead");
            }
        }
        Ok(())
    }
}
