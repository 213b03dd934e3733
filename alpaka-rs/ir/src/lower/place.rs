//! Reading, writing and reaching into places.

use std::rc::Rc;

use super::storage::Storage;
use super::value::{Place, Value};
use super::{Flow, Lowering};
use crate::Type;
use crate::program::{CellShape, Kind, Operand};
use crate::syntax::BinaryOp;

/// An unchanging array up to this long is indexed by selects, which keep it in registers.
const INDEX_BY_SELECTS: usize = 8;

impl Lowering {
    pub(super) fn read(&mut self, place: &Place) -> Flow<Value> {
        match place.settled() {
            Place::Fixed(value) => Ok(value),
            Place::Memory(address, base, ty) => {
                Ok(Value::assemble(&ty, base, &mut |offset, leaf, _| {
                    self.op(Kind::Load(offset), leaf, &[address])
                }))
            }
            Place::Stored(storage, at) => Ok(self.read_stored(&storage, at)),
            // Every assignment to it was folded away, so this is never reached.
            Place::Deferred(..) => self.fail(&["a variable was read before it was set"], &[]),
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Flow<()> {
        match place.settled() {
            Place::Deferred(name, shape) => {
                let storage = self.allocate(name, &value, None)?;
                self.write_stored(shape.get_or_init(|| storage), None, &value)
            }
            Place::Stored(storage, at) => self.write_stored(&storage, at, &value),
            Place::Memory(address, offset, ty) => match (&*ty, self.plain(value)?) {
                (Type::Record { fields, .. }, value) => fields.iter().try_for_each(|field| {
                    let from = self.field(Place::Fixed(value.clone()), field.name)?;
                    let (to, value) = (self.field(place.clone(), field.name)?, self.read(&from)?);
                    self.write(&to, value)
                }),
                (_, Value::Array(items)) => {
                    items.iter().enumerate().try_for_each(|(index, item)| {
                        let to = self.element(place.clone(), Operand::size(index))?;
                        self.write(&to, item.clone())
                    })
                }
                (_, value) => {
                    let value = self.scalar(value)?;
                    let value = self.keep_in_order(value);
                    self.effect(Kind::Store(offset), &[address, value]);
                    Ok(())
                }
            },
            Place::Fixed(_) => {
                self.refuse("a device cannot assign to a temporary; put it in a `let mut`")
            }
        }
    }

    /// The place that `place` refers to, if it holds a reference.
    pub(super) fn referent(&mut self, place: &Place) -> Option<Place> {
        let value = match place.settled() {
            Place::Fixed(value) => value,
            Place::Stored(storage, at) => match *storage {
                Storage::Address(..) | Storage::Copy(_) | Storage::Fixed(_) => {
                    self.read_stored(&storage, at)
                }
                _ => return None,
            },
            _ => return None,
        };
        match value {
            Value::Reference(place) => Some(place.settled()),
            _ => None,
        }
    }

    /// `place`, then what it refers to, and so on to something that is not a reference.
    pub(super) fn chain(&mut self, place: Place) -> Vec<Place> {
        std::iter::successors(Some(place.settled()), |place| self.referent(place)).collect()
    }

    /// Looks through any references, as a method call or a field access does.
    pub(super) fn innermost(&mut self, place: Place) -> Place {
        self.chain(place).pop().expect("it starts with the place")
    }

    /// The value behind any references.
    pub(super) fn plain(&mut self, value: Value) -> Flow<Value> {
        let place = self.innermost(Place::Fixed(value));
        self.read(&place)
    }

    /// A place that can be written: `place` itself, or a copy of a temporary.
    pub(super) fn mutable(&mut self, place: Place) -> Flow<Place> {
        match place {
            Place::Fixed(value) => self.variable("temporary", value),
            place => Ok(place),
        }
    }

    pub(super) fn field(&mut self, place: Place, name: &str) -> Flow<Place> {
        let found = match self.innermost(place) {
            Place::Fixed(value) => value.field(name).cloned().map(Place::Fixed),
            Place::Memory(address, base, ref ty) if let Type::Record { fields, .. } = &**ty => {
                let field = fields.iter().find(|field| field.name == name);
                field.map(|field| {
                    Place::Memory(address, base + field.offset, Rc::new(field.ty.clone()))
                })
            }
            Place::Stored(ref storage, at) if let Storage::Record(fields) = &**storage => {
                let field = fields.iter().find(|(field, _)| *field == name);
                field.map(|(_, field)| Place::Stored(field.clone(), at))
            }
            _ => None,
        };
        let message =
            || format!("a device cannot reach the field `{name}` through `Deref` or a union");
        found.map_or_else(|| self.refuse(message()), Ok)
    }

    /// The number of members of an array or a tuple, and whether it is an array.
    pub(super) fn members(&mut self, place: &Place) -> Option<(usize, bool)> {
        match self.innermost(place.clone()) {
            Place::Fixed(Value::Array(items)) => Some((items.len(), true)),
            Place::Fixed(Value::Record(fields)) => Some((fields.len(), false)),
            Place::Memory(_, _, ty) => match &*ty {
                Type::Array(_, len) => Some((*len, true)),
                Type::Record { fields, .. } => Some((fields.len(), false)),
                _ => None,
            },
            Place::Stored(storage, _) => match &*storage {
                Storage::Array(len, _) => Some((*len, true)),
                Storage::Record(fields) => Some((fields.len(), false)),
                _ => None,
            },
            _ => None,
        }
    }

    /// `array[index]`, checked.
    pub(super) fn index(&mut self, array: Place, index: Value) -> Flow<Place> {
        let Some((len, true)) = self.members(&array) else {
            return self.refuse("this indexes a type of your own: put `#[device]` on its `impl Index`, and in generic code call a `#[device]` trait's method instead");
        };
        let (index, len) = (self.scalar(index)?, Operand::size(len));
        let inside = self.apply(BinaryOp::Lt, index, len);
        let message = ["index out of bounds: the len is ", " but the index is ", ""];
        self.check(inside, &message, &[len, index])?;
        self.element(array, index)
    }

    /// An element of an array, which `index` is inside.
    pub(super) fn element(&mut self, array: Place, index: Operand) -> Flow<Place> {
        match self.innermost(array) {
            Place::Memory(address, base, ref ty) if let Type::Array(element, _) = &**ty => {
                let (size, element) = (element.size(), Rc::new((**element).clone()));
                Ok(match index.constant() {
                    Some(index) => Place::Memory(address, base + index as usize * size, element),
                    None => Place::Memory(self.stride(address, index, size), base, element),
                })
            }
            Place::Stored(ref storage, at) if let Storage::Array(len, element) = &**storage => Ok(
                Place::Stored(element.clone(), self.position(at, *len, index)),
            ),
            Place::Fixed(Value::Array(items)) => self.pick(items, index).map(Place::Fixed),
            _ => self.refuse("a device can run over, or index, only ranges, arrays and views"),
        }
    }

    /// An element of an array that never changes.
    fn pick(&mut self, items: Rc<[Value]>, index: Operand) -> Flow<Value> {
        if let Some(item) = items.get(index.constant().unwrap_or(u64::MAX) as usize) {
            return Ok(item.clone());
        }
        let Some(first) = items.first() else {
            return self.fail(&["an empty array has no elements"], &[]);
        };
        if items.len() <= INDEX_BY_SELECTS
            && let Some(picked) = (1..items.len()).try_fold(first.clone(), |earlier, at| {
                let here = self.apply(BinaryOp::Eq, index, Operand::size(at));
                items[at].zip(&earlier, &mut |a, b| self.select(here, a, b))
            })
        {
            return Ok(picked);
        }
        let bits = items.iter().map(|item| match item {
            Value::Scalar(number) => number.constant(),
            _ => None,
        });
        if let (Some(bits), Value::Scalar(first)) = (bits.collect(), first) {
            let table = self.cell(first.ty(), "table", CellShape::Table(bits));
            return Ok(Value::Scalar(self.read_cell(table, Some(index))));
        }
        let copy = self.variable("array", Value::Array(items))?;
        let element = self.element(copy, index)?;
        self.read(&element)
    }
}
