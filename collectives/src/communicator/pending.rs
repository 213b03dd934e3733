//! Non-blocking collectives.

use std::any::Any;
use std::{fmt, mem, panic, thread};

use alpaka::{Buffer, DeviceScalar, Element, Operator, Result, SpanMut};

use super::{Communicator, SharedBuffer};
use crate::engine::Call;
use crate::header::Kind;
use crate::reduction::Reduction;

/// A buffer that a non-blocking collective can take by value: a `Vec`, a boxed slice, a [`Buffer`]
/// or a piece of one, a [`DeviceScalar`] or a [`SharedBuffer`].
pub trait Owned: Sealed {
    /// What it holds.
    type Element: Element;

    /// Its elements.
    fn elements(&mut self) -> SpanMut<'_, Self::Element>;
}

/// Implemented for types whose elements stay where they are when the value moves, and are never
/// freed if it is forgotten.
pub trait Sealed {}

macro_rules! owned {
    ($($type:ty),*) => {$(
        impl<T: Element> Sealed for $type {}

        impl<T: Element> Owned for $type {
            type Element = T;

            #[inline]
            fn elements(&mut self) -> SpanMut<'_, T> {
                self.into()
            }
        }
    )*};
}
owned!(
    Vec<T>,
    Box<[T]>,
    Buffer<T>,
    DeviceScalar<T>,
    SharedBuffer<T>
);

/// A collective that is under way, and the buffers that it will give back.
///
/// Dropping it waits too. Forgetting it leaks the buffers, and the collective still runs.
///
/// ```
/// use alpaka_collectives::prelude::*;
///
/// Communicator::run_in_process(2, |world| {
///     let first = world.start_allreduce(vec![1.0f32; 100], Sum);
///     let second = world.start_allreduce(vec![2u8; 100], Sum);
///     // ...compute while they run...
///     assert_eq!((second.wait()?[0], first.wait()?[0]), (4, 2.0));
///     Ok(())
/// })?;
/// # Ok::<(), alpaka::Error>(())
/// ```
#[must_use = "the buffers come back from `wait`"]
pub struct Pending<'a, B> {
    communicator: &'a Communicator,
    ticket: u64,
    /// `None` once the collective has ended. Not a `B`, which would claim that nothing else
    /// points into it.
    buffers: Option<mem::MaybeUninit<(B, Box<dyn Any + Send>)>>,
}

impl<B> Pending<'_, B> {
    /// Whether [`wait`](Self::wait) would return at once.
    ///
    /// Where MPI's thread level allows no progress in the background, this does the waiting.
    pub fn is_done(&self) -> bool {
        let shared = &self.communicator.shared;
        if !shared.allows_other_threads() {
            shared.with_engine(|_| ());
        }
        shared.has_ended(self.ticket)
    }

    /// Waits for the collective, and gives its buffers back.
    pub fn wait(self) -> Result<B> {
        let (buffers, result) = self.wait_keeping();
        result.map(|()| buffers)
    }

    /// As [`wait`](Self::wait), but gives the buffers back even after an error.
    pub fn wait_keeping(mut self) -> (B, Result<()>) {
        let (buffers, ending) = self.end().expect("only a drop follows the end");
        (
            buffers,
            ending.unwrap_or_else(|panic| panic::resume_unwind(panic)),
        )
    }

    fn end(&mut self) -> Option<(B, thread::Result<Result<()>>)> {
        let buffers = self.buffers.take()?;
        let ending = self.communicator.shared.finish(self.ticket);
        // SAFETY: it was made from a value, to which the collective has stopped pointing.
        Some((unsafe { buffers.assume_init() }.0, ending))
    }
}

impl<B> Drop for Pending<'_, B> {
    fn drop(&mut self) {
        if self.buffers.is_some() {
            self.communicator.shared.leave_if_panicking();
            if let Some((_, Ok(Err(error)))) = self.end() {
                alpaka::log::warn(format!(
                    "a collective whose handle was dropped failed: {error}"
                ));
            }
        }
    }
}

impl<B> fmt::Debug for Pending<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "non-blocking collective {} of {:?}",
            self.ticket, self.communicator
        )
    }
}

impl Communicator {
    /// Starts the call that `describe` makes of [`Owned`] buffers and an operator.
    #[inline]
    fn start<B, O: Any + Send>(
        &self,
        buffers: B,
        operator: O,
        describe: impl for<'a> FnOnce(&'a mut B, &'a O) -> Call<'a>,
    ) -> Pending<'_, B> {
        // Boxing an operator with no fields, as the built-in ones are, allocates nothing.
        let mut kept = mem::MaybeUninit::new((buffers, Box::new(operator) as Box<dyn Any + Send>));
        // SAFETY: the call points only into heap memory that `kept` owns. The handle frees that
        // after the call has ended, or never.
        let call = unsafe {
            let (buffers, operator) = kept.assume_init_mut();
            let operator = operator.downcast_ref().expect("it was boxed above");
            mem::transmute::<Call<'_>, Call<'static>>(describe(buffers, operator))
        };
        Pending {
            communicator: self,
            ticket: self.shared.start(call),
            buffers: Some(kept),
        }
    }

    /// Starts [`allreduce_in_place`](Self::allreduce_in_place).
    ///
    /// Like every collective, a non-blocking one is started in the same order on all ranks. It
    /// makes progress while the caller computes, and can be waited for in any order.
    #[inline]
    pub fn start_allreduce<B: Owned, O>(&self, data: B, operator: O) -> Pending<'_, B>
    where
        O: Operator<<B::Element as Element>::Accumulator>,
    {
        self.start(data, operator, |data, operator| {
            Call::reducing_in_place(
                Kind::Allreduce,
                data.elements(),
                Reduction::new::<B::Element, O>(operator),
            )
        })
    }

    /// Starts [`reduce_in_place`](Self::reduce_in_place).
    pub fn start_reduce<B: Owned, O>(&self, data: B, operator: O, root: usize) -> Pending<'_, B>
    where
        O: Operator<<B::Element as Element>::Accumulator>,
    {
        self.start(data, operator, |data, operator| {
            self.reduce_in_place_call(
                data.elements(),
                Reduction::new::<B::Element, O>(operator),
                root,
            )
        })
    }

    /// Starts [`reduce_scatter`](Self::reduce_scatter).
    pub fn start_reduce_scatter<S: Owned, R: Owned<Element = S::Element>, O>(
        &self,
        send: S,
        receive: R,
        operator: O,
    ) -> Pending<'_, (S, R)>
    where
        O: Operator<<S::Element as Element>::Accumulator>,
    {
        self.start((send, receive), operator, |(send, receive), operator| {
            let reduction = Reduction::new::<S::Element, O>(operator);
            self.reduce_scatter_call(send.elements().into_span(), receive.elements(), reduction)
        })
    }

    /// Starts [`broadcast`](Self::broadcast).
    pub fn start_broadcast<B: Owned>(&self, data: B, root: usize) -> Pending<'_, B> {
        self.start(data, (), |data, ()| {
            self.broadcast_call(data.elements(), root)
        })
    }

    /// Starts [`allgather`](Self::allgather).
    pub fn start_allgather<S: Owned, R: Owned<Element = S::Element>>(
        &self,
        send: S,
        receive: R,
    ) -> Pending<'_, (S, R)> {
        self.start((send, receive), (), |(send, receive), ()| {
            self.allgather_call(send.elements().into_span(), receive.elements())
        })
    }

    /// Starts [`alltoall`](Self::alltoall).
    pub fn start_alltoall<S: Owned, R: Owned<Element = S::Element>>(
        &self,
        send: S,
        receive: R,
    ) -> Pending<'_, (S, R)> {
        self.start((send, receive), (), |(send, receive), ()| {
            self.alltoall_call(send.elements().into_span(), receive.elements())
        })
    }

    /// Starts [`barrier`](Self::barrier).
    pub fn start_barrier(&self) -> Pending<'_, ()> {
        self.start((), (), |(), ()| Call::new::<u8>(Kind::Barrier, 0))
    }
}
