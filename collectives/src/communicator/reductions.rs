//! Collectives that combine.

use alpaka::{Element, Operator, Result, Span, SpanMut};

use super::Communicator;
use crate::engine::Call;
use crate::header::Kind;
use crate::reduction::Reduction;
use crate::work::Blocks::Whole;

impl<'a> Call<'a> {
    /// A reduction from `send` into a buffer of the same length.
    #[inline]
    pub fn reducing<T: Element>(
        kind: Kind,
        send: Span<'a, T>,
        receive: SpanMut<'a, T>,
        reduction: Reduction<'a>,
    ) -> Self {
        let call = Self::new::<T>(kind, send.len()).require_len("receive", receive.len(), 1);
        call.sending(send, Whole)
            .receiving(receive, Whole)
            .combining(reduction)
    }

    #[inline]
    pub fn reducing_in_place<T: Element>(
        kind: Kind,
        data: SpanMut<'a, T>,
        reduction: Reduction<'a>,
    ) -> Self {
        let call = Self::new::<T>(kind, data.len()).sending_within(0..data.len(), Whole);
        call.receiving(data, Whole).combining(reduction)
    }
}

/// Defines a reduction in which every rank gets a result, its form in place, and its scalar form.
macro_rules! for_every_rank {
    ($($(#[$doc:meta])* $kind:ident: $name:ident, $in_place:ident, $scalar:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name<'a, T: Element, O: Operator<T::Accumulator>>(
            &self,
            send: impl Into<Span<'a, T>>,
            receive: impl Into<SpanMut<'a, T>>,
            operator: O,
        ) -> Result<()> {
            let reduction = Reduction::new::<T, O>(&operator);
            self.run(Call::reducing(Kind::$kind, send.into(), receive.into(), reduction))
        }

        #[doc = concat!("As [`", stringify!($name), "`](Self::", stringify!($name), "), with the result replacing `data`.")]
        #[inline]
        pub fn $in_place<'a, T: Element, O: Operator<T::Accumulator>>(
            &self,
            data: impl Into<SpanMut<'a, T>>,
            operator: O,
        ) -> Result<()> {
            let reduction = Reduction::new::<T, O>(&operator);
            self.run(Call::reducing_in_place(Kind::$kind, data.into(), reduction))
        }

        #[doc = concat!("As [`", stringify!($name), "`](Self::", stringify!($name), "), for one value.")]
        #[inline]
        pub fn $scalar<T: Element, O: Operator<T::Accumulator>>(&self, value: T, operator: O) -> Result<T> {
            let mut result = [value];
            self.$name(&[value], &mut result, operator)?;
            Ok(result[0])
        }
    )*};
}

impl Communicator {
    for_every_rank! {
        /// Combines the ranks' `send` buffers, element by element, into every rank's `receive`.
        ///
        /// Every rank gets the same bits. For one placement of ranks they do not depend on the run,
        /// on the length, or on where the memory lives.
        Allreduce: allreduce, allreduce_in_place, allreduce_scalar;

        /// Gives rank `r` the combination of the `send` buffers of ranks `0..=r`.
        InclusiveScan: inclusive_scan, inclusive_scan_in_place, inclusive_scan_scalar;

        /// Gives rank `r` the combination of the `send` buffers of ranks `0..r`, and rank 0 the
        /// operator's identity.
        ExclusiveScan: exclusive_scan, exclusive_scan_in_place, exclusive_scan_scalar;
    }

    /// As [`allreduce`](Self::allreduce), with the same bits, for the rank `root` alone.
    ///
    /// The other ranks' `receive` is not touched, and may be empty.
    #[inline]
    pub fn reduce<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
        operator: O,
        root: usize,
    ) -> Result<()> {
        let (send, reduction) = (send.into(), Reduction::new::<T, O>(&operator));
        let call = match self.rank() == root {
            true => Call::reducing(Kind::Reduce, send, receive.into(), reduction),
            false => Call::new::<T>(Kind::Reduce, send.len())
                .sending(send, Whole)
                .combining(reduction),
        };
        self.run(call.rooted(root, self.size()))
    }

    /// As [`reduce`](Self::reduce), with the result replacing the root's `data`.
    #[inline]
    pub fn reduce_in_place<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        operator: O,
        root: usize,
    ) -> Result<()> {
        self.run(self.reduce_in_place_call(data.into(), Reduction::new::<T, O>(&operator), root))
    }

    #[inline]
    pub(super) fn reduce_in_place_call<'a, T: Element>(
        &self,
        data: SpanMut<'a, T>,
        reduction: Reduction<'a>,
        root: usize,
    ) -> Call<'a> {
        let call = Call::reducing_in_place(Kind::Reduce, data, reduction).rooted(root, self.size());
        Call {
            written: (self.rank() != root).then_some(0..0),
            ..call
        }
    }

    /// As [`reduce`](Self::reduce), for one value. The other ranks get `None`.
    pub fn reduce_scalar<T: Element, O: Operator<T::Accumulator>>(
        &self,
        value: T,
        operator: O,
        root: usize,
    ) -> Result<Option<T>> {
        let mut result = [value];
        self.reduce(&[value], &mut result, operator, root)?;
        Ok((self.rank() == root).then_some(result[0]))
    }

    /// Combines the ranks' `send` buffers, and gives each rank one block of the result.
    ///
    /// `send` holds a block of the length of `receive` for each rank. The bits are those of
    /// [`allreduce`](Self::allreduce).
    #[inline]
    pub fn reduce_scatter<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
        operator: O,
    ) -> Result<()> {
        let reduction = Reduction::new::<T, O>(&operator);
        self.run(self.reduce_scatter_call(send.into(), receive.into(), reduction))
    }

    #[inline]
    pub(super) fn reduce_scatter_call<'a, T: Element>(
        &self,
        send: Span<'a, T>,
        receive: SpanMut<'a, T>,
        reduction: Reduction<'a>,
    ) -> Call<'a> {
        let call = Call::new::<T>(Kind::ReduceScatter, receive.len()).require_len(
            "send",
            send.len(),
            self.size(),
        );
        let blocks = call.equal_blocks();
        call.sending(send, blocks)
            .receiving(receive, Whole)
            .combining(reduction)
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), with the result replacing this rank's block of
    /// `data`. The other blocks stay as they are.
    pub fn reduce_scatter_in_place<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        operator: O,
    ) -> Result<()> {
        let (data, rank) = (data.into(), self.rank());
        let call = Call::divided::<T>(Kind::ReduceScatter, data.len(), self.size());
        let (own, blocks) = (
            rank * call.longest()..(rank + 1) * call.longest(),
            call.equal_blocks(),
        );
        let call = call
            .sending_within(0..data.len(), blocks)
            .receiving(data, Whole);
        self.run(Call {
            written: Some(own),
            ..call.combining(Reduction::new::<T, O>(&operator))
        })
    }

    /// One allreduce in place over many buffers, which is faster than one each if they are short.
    ///
    /// The bits are the same. The lengths must be the same on all ranks.
    pub fn allreduce_many<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        buffers: &mut [SpanMut<'a, T>],
        operator: O,
    ) -> Result<()> {
        let reduction = Reduction::new::<T, O>(&operator);
        self.shared
            .with_engine(|engine| engine.allreduce_many(buffers, reduction))
    }
}
