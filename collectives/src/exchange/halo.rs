//! The exchange of fixed parts of a field, such as its halo.

use std::sync::Arc;

use alpaka::prelude::*;
use alpaka::{Error, Result};
use parking_lot::Mutex;

use super::pattern::Part;
use super::routes::Routes;
use super::{Pattern, require_started};
use crate::Communicator;
use crate::bytes::Bytes;
use crate::communicator::Shared;
use crate::messages::Contents;
use crate::reduction::TypeInfo;

/// A repeatable exchange of parts of a field with other ranks. Between [`start`](Self::start) and
/// [`finish`](Self::finish) the messages travel, and the field is free for other work.
///
/// Kernels pack and unpack the field, so it can be on any device, with any strides. As in
/// [`Communicator::allreduce_on`], the host waits for a device only where it must.
///
/// ```
/// use alpaka_collectives::Pattern;
/// use alpaka_collectives::prelude::*;
///
/// Communicator::run_in_process(3, |world| {
///     let (queue, me) = (Queue::cpu()?, world.rank());
///     let (left, right) = ((me + 2) % 3, (me + 1) % 3);
///     let mut cells = vec![me; 6];
///     let mut pattern = Pattern::new(6);
///     pattern.send(left, 1..2).receive(right, 5..).send(right, 4..5).receive(left, ..1);
///     let mut halo = world.neighbour_exchange(&pattern)?;
///     halo.start(&queue, &cells)?;
///     halo.finish(&queue, &mut cells)?;
///     assert_eq!(cells, [left, me, me, me, me, right]);
///     Ok(())
/// })?;
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct NeighbourExchange<'a, T, const D: usize = 1> {
    shared: &'a Arc<Shared>,
    routes: Arc<Mutex<Routes>>,
    shape: [usize; D],
    outgoing: Packing<T, D>,
    incoming: Packing<T, D>,
    /// Whether two messages land on one element, so that they must be unpacked one by one.
    overlapping: bool,
    started: bool,
}

/// The messages of one direction, end to end.
struct Packing<T, const D: usize> {
    parts: Vec<Part>,
    memory: Option<Packed<T, D>>,
}

/// What fields with these strides on this device need.
struct Packed<T, const D: usize> {
    fits: (Device, [usize; D]),
    offsets: Buffer<usize>,
    elements: Buffer<T>,
}

impl<T: Element, const D: usize> Packing<T, D> {
    fn prepare(
        &mut self,
        queue: &Queue,
        shape: [usize; D],
        field: Span<T, D>,
    ) -> Result<&mut Packed<T, D>> {
        if field.shape() != shape {
            return Err(Error::invalid_input(format!(
                "the field has the shape {:?}, but the pattern is for {shape:?}",
                field.shape()
            )));
        }
        let fits = (queue.device(), field.strides());
        self.memory.take_if(|packed| packed.fits != fits);
        if let Some(packed) = self.memory.take() {
            return Ok(self.memory.insert(packed));
        }
        let offset = |&position: &usize| {
            let along = |(rest, offset), axis: usize| {
                (
                    rest / shape[axis],
                    offset + rest % shape[axis] * fits.1[axis],
                )
            };
            (0..D).rev().fold((position, 0), along).1
        };
        let offsets: Vec<usize> = self
            .parts
            .iter()
            .flat_map(|part| &part.positions)
            .map(offset)
            .collect();
        let elements = Buffer::zeros_in(queue, offsets.len(), MemoryKind::Pinned)?;
        Ok(self.memory.insert(Packed {
            fits,
            offsets: queue.upload(&offsets)?,
            elements,
        }))
    }
}

impl<T: Element, const D: usize> Packed<T, D> {
    /// The elements, for a task that is ordered with them.
    fn bytes(&self) -> Bytes {
        // SAFETY: they are pinned or host memory, which outlives the work that is ordered with it.
        unsafe {
            Bytes::new(
                self.elements.as_ptr().cast(),
                self.elements.len() * size_of::<T>(),
            )
        }
    }
}

#[kernel(unsafe)]
fn pack<T: Element, const D: usize>(
    acc: &Acc,
    field: View<T, D>,
    offsets: View<usize>,
    packed: ViewMut<T>,
) {
    acc.for_each((offsets, packed), |_, (offset, packed)| {
        // SAFETY: the offsets were made for the field's shape and strides.
        let cell = unsafe { &*field.as_ptr().add(*offset) };
        *packed = *cell;
    });
}

#[kernel(unsafe)]
fn unpack<T: Element, const D: usize, A: Arrival<T>>(
    acc: &Acc,
    field: ViewMut<T, D>,
    offsets: View<usize>,
    packed: View<T>,
    arrival: A,
) {
    let field = &field;
    acc.for_each((offsets, packed), |_, (offset, packed)| {
        // SAFETY: as in `pack`, and no offset comes twice in one launch.
        let cell = unsafe { &mut *field.as_mut_ptr().add(*offset) };
        *cell = arrival.merge(*cell, *packed);
    });
}

/// What becomes of an element when another arrives.
#[device]
trait Arrival<T>: Element {
    fn merge(self, old: T, new: T) -> T;
}

#[derive(Clone, Copy, Element)]
struct Overwrite;

#[device]
impl<T: Element> Arrival<T> for Overwrite {
    fn merge(self, _: T, new: T) -> T {
        new
    }
}

#[derive(Clone, Copy, Element)]
struct Combine<O: Element>(O);

#[device]
impl<T: Element, O: Operator<T::Accumulator>> Arrival<T> for Combine<O> {
    fn merge(self, old: T, new: T) -> T {
        T::narrow(self.0.combine(old.widen(), new.widen()))
    }
}

impl Communicator {
    /// Sets up an exchange. All ranks call this, and all get an error unless each message that one
    /// sends is one that another receives, with the same length.
    pub fn neighbour_exchange<T: Element, const D: usize>(
        &self,
        pattern: &Pattern<D>,
    ) -> Result<NeighbourExchange<'_, T, D>> {
        let Pattern {
            shape,
            sends,
            receives,
            mistake,
        } = pattern.clone();
        let routes = [&sends, &receives].map(|parts| {
            parts
                .iter()
                .map(|part| (part.rank, part.positions.len()))
                .collect()
        });
        let routes = Routes::agree(&self.shared, TypeInfo::of::<T>(), routes, mistake)?;
        let mut landing: Vec<usize> = receives
            .iter()
            .flat_map(|part| part.positions.clone())
            .collect();
        landing.sort_unstable();
        Ok(NeighbourExchange {
            shared: &self.shared,
            routes: Arc::new(Mutex::new(routes)),
            shape,
            outgoing: Packing {
                parts: sends,
                memory: None,
            },
            incoming: Packing {
                parts: receives,
                memory: None,
            },
            overlapping: landing.windows(2).any(|pair| pair[0] == pair[1]),
            started: false,
        })
    }
}

impl<T: Element, const D: usize> NeighbourExchange<'_, T, D> {
    /// Sends this rank's parts of `field`, which `queue`'s device must reach.
    pub fn start<'a>(&mut self, queue: &Queue, field: impl Into<Span<'a, T, D>>) -> Result<()> {
        require_started(self.started, false)?;
        let field = field.into();
        let packed = self.outgoing.prepare(queue, self.shape, field)?;
        queue.launch(pack(field, &packed.offsets, &mut packed.elements))?;
        let (routes, mut rest) = (self.routes.clone(), packed.bytes());
        let task = move |shared: &Arc<Shared>| {
            routes.lock().start(shared, |_, count| {
                let (len, message) = (
                    count * size_of::<T>(),
                    shared
                        .link
                        .post
                        .lock()
                        .spare()
                        .take(count * size_of::<T>())?,
                );
                message.bytes().copy_from(rest.part(0, len));
                rest = rest.skip(len);
                Ok((message, len))
            })
        };
        // SAFETY: the task uses no device.
        unsafe {
            self.shared
                .in_queue(queue, &[packed.elements.span().access()], task)
        }?;
        self.started = true;
        Ok(())
    }

    /// Waits for the other ranks' parts, and overwrites those elements of `field`.
    pub fn finish<'a>(&mut self, queue: &Queue, field: impl Into<SpanMut<'a, T, D>>) -> Result<()> {
        self.land(queue, field.into(), Overwrite)
    }

    /// As [`finish`](Self::finish), but combines what arrives with what is there: `Sum` adds it.
    /// Messages that land on one element are combined in the order of the pattern.
    pub fn finish_with<'a, O: Operator<T::Accumulator>>(
        &mut self,
        queue: &Queue,
        field: impl Into<SpanMut<'a, T, D>>,
        operator: O,
    ) -> Result<()> {
        self.land(queue, field.into(), Combine(operator))
    }

    fn land(
        &mut self,
        queue: &Queue,
        mut field: SpanMut<T, D>,
        arrival: impl Arrival<T>,
    ) -> Result<()> {
        require_started(self.started, true)?;
        let packed = self.incoming.prepare(queue, self.shape, field.as_span())?;
        // A field out of the queue's reach is an error while the messages can still be had.
        queue.ordered(&[field.access()], |_| Ok(()))?;
        let (routes, mut rest) = (self.routes.clone(), packed.bytes());
        let task = move |shared: &Arc<Shared>| {
            routes.lock().finish(shared, |_, message: &Contents, len| {
                rest.copy_from(message.bytes().part(0, len));
                rest = rest.skip(len);
                Ok(())
            })
        };
        self.started = false;
        // SAFETY: the task uses no device.
        unsafe {
            self.shared
                .in_queue(queue, &[packed.elements.span_mut().access()], task)
        }?;

        let Packing {
            parts,
            memory: Some(packed),
        } = &self.incoming
        else {
            return Ok(());
        };
        let mut start = 0;
        for batch in parts.chunks(if self.overlapping {
            1
        } else {
            parts.len().max(1)
        }) {
            let range = start..start + batch.iter().map(|part| part.positions.len()).sum::<usize>();
            start = range.end;
            queue.launch(unpack(
                &mut field,
                packed.offsets.slice(range.clone())?,
                packed.elements.slice(range)?,
                arrival,
            ))?;
        }
        Ok(())
    }
}

impl<T, const D: usize> Drop for NeighbourExchange<'_, T, D> {
    fn drop(&mut self) {
        self.shared.flush_queued();
        self.routes.lock().abandon(self.shared);
    }
}
