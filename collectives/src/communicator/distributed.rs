//! Reductions of arrays that are spread over the ranks: a kernel on each, and then an allreduce.

use alpaka::{Dim, Rank, Result};
use alpaka_kernels::Inputs;
use alpaka_kernels::prelude::*;

use super::Communicator;
use crate::engine::Call;
use crate::header::Kind;
use crate::reduction::Reduction;

/// An operator without its last step, which only the total over all ranks takes.
#[derive(Clone, Copy, Element)]
struct Unfinished<O: Element>(O);

#[device]
impl<T, O: Operator<T>> Operator<T> for Unfinished<O> {
    const COMMUTATIVE: bool = O::COMMUTATIVE;
    const EXACT: bool = O::EXACT;

    fn identity(self) -> T {
        self.0.identity()
    }

    fn combine(self, left: T, right: T) -> T {
        self.0.combine(left, right)
    }
}

/// An operator on partial results that also counts the elements in them.
#[derive(Clone, Copy, Element)]
struct Counting<O: Element>(O);

#[device]
impl<T, O: Operator<T>> Operator<(T, usize)> for Counting<O> {
    const COMMUTATIVE: bool = O::COMMUTATIVE;

    fn identity(self) -> (T, usize) {
        (self.0.identity(), 0)
    }

    fn combine(self, left: (T, usize), right: (T, usize)) -> (T, usize) {
        (
            self.0.combine(left.0, right.0),
            left.1.wrapping_add(right.1),
        )
    }
}

impl Communicator {
    /// Allreduces what `local` leaves on the queue's device, beside `with`. Its failure is every rank's.
    #[inline]
    fn reduce_local<A: Element, T: Element, O: Operator<T::Accumulator>>(
        &self,
        queue: &Queue,
        local: impl FnOnce(SpanMut<A>) -> Result<()>,
        with: impl FnOnce(A) -> T,
        operator: O,
    ) -> Result<T> {
        // SAFETY: all-zero bytes are a valid element.
        let mut partial: [A; 1] = [unsafe { std::mem::zeroed() }];
        let computed = match queue.is_cpu() {
            true => local((&mut partial).into()),
            false => queue.scratch(1).and_then(|mut lent| {
                local((&mut lent).into()).and_then(|()| queue.copy(&lent, &mut partial))
            }),
        };
        let mut total = [with(partial[0])];
        let call = Call::reducing_in_place(
            Kind::Allreduce,
            (&mut total).into(),
            Reduction::new::<T, O>(&operator),
        );
        self.run(Call {
            invalid: computed.err(),
            ..call
        })?;
        Ok(total[0])
    }

    /// The dot product of two arrays, of which each rank passes its part.
    ///
    /// Every rank gets the same bits, on any device. Half types are rounded once, at the end.
    #[inline]
    pub fn dot<'a, T: Number<Accumulator: Number>, const D: usize>(
        &self,
        queue: &Queue,
        x: impl Into<Span<'a, T, D>>,
        y: impl Into<Span<'a, T, D>>,
    ) -> Result<T>
    where
        Dim<D>: Rank<D>,
    {
        self.wide_dot(queue, x.into(), y.into()).map(T::narrow)
    }

    #[inline]
    fn wide_dot<T: Number<Accumulator: Number>, const D: usize>(
        &self,
        queue: &Queue,
        x: Span<T, D>,
        y: Span<T, D>,
    ) -> Result<T::Accumulator>
    where
        Dim<D>: Rank<D>,
    {
        self.reduce_local(
            queue,
            |out| dot_into::<T, T::Accumulator, D>(queue, x, y, out),
            |sum| sum,
            Sum,
        )
    }

    /// As [`dot`](Self::dot), into one element on the device, such as a [`DeviceScalar`]. The host
    /// waits no more than for [`allreduce_on`](Self::allreduce_on).
    #[inline]
    pub fn dot_into<'a, 'b, T: Number<Accumulator: Number>, const D: usize>(
        &self,
        queue: &Queue,
        x: impl Into<Span<'a, T, D>>,
        y: impl Into<Span<'a, T, D>>,
        out: impl Into<SpanMut<'b, T::Accumulator>>,
    ) -> Result<()>
    where
        Dim<D>: Rank<D>,
    {
        let mut out = out.into();
        match dot_into::<T, T::Accumulator, D>(queue, x, y, &mut out) {
            Ok(()) => self.allreduce_on(queue, out, Sum),
            Err(error) => self.run(Call {
                invalid: Some(error),
                ..Call::new::<T>(Kind::Allreduce, 1)
            }),
        }
    }

    /// The Euclidean norm of an array, of which each rank passes its part.
    #[inline]
    pub fn norm<'a, T: Float, const D: usize>(
        &self,
        queue: &Queue,
        x: impl Into<Span<'a, T, D>>,
    ) -> Result<T>
    where
        Dim<D>: Rank<D>,
    {
        let x = x.into();
        Ok(T::of(self.wide_dot(queue, x, x)?.to::<f64>().sqrt()))
    }

    /// As [`alpaka_kernels::map_reduce`], over the inputs of all ranks in rank order. A mean
    /// divides by the number of elements on all of them.
    #[inline]
    pub fn map_reduce<'a, V, F, O, const N: usize, const D: usize>(
        &self,
        queue: &Queue,
        inputs: impl Inputs<'a, V, N, D>,
        f: F,
        operator: O,
    ) -> Result<F::Output>
    where
        F: Function<V>,
        O: Operator<<F::Output as Element>::Accumulator>,
    {
        let (count, inputs) = inputs.counted();
        let local = |out: SpanMut<<F::Output as Element>::Accumulator>| {
            map_reduce_into(queue, inputs, f, Unfinished(operator), out)
        };
        let (total, count) =
            self.reduce_local(queue, local, |total| (total, count), Counting(operator))?;
        Ok(F::Output::narrow(operator.finish(total, count)))
    }
}
