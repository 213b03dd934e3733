//! Collectives that move data without combining it.

use std::ops::Range;

use alpaka::ops::Max;
use alpaka::{Element, Result, Span, SpanMut};

use super::Communicator;
use crate::engine::{Call, Engine};
use crate::header::{Kind, digest};
use crate::reduction::Reduction;
use crate::work::Blocks::{self, Only, Whole};

impl<'a> Call<'a> {
    /// A call whose buffer of `len` elements has a block for each of `ranks`.
    #[inline]
    pub fn divided<T: Element>(kind: Kind, len: usize, ranks: usize) -> Self {
        let problem =
            || format!("{len} elements do not divide into a block for each of {ranks} ranks");
        Self::new::<T>(kind, len / ranks).require(len.is_multiple_of(ranks), problem)
    }

    /// Requires `counts` to have an entry for each of `ranks`, and to add up to `len`.
    fn require_counts(self, name: &str, counts: &[usize], ranks: usize, len: usize) -> Self {
        let total: u128 = counts.iter().map(|&count| count as u128).sum();
        self.require(counts.len() == ranks, || {
            format!("there are {} {name} counts for {ranks} ranks", counts.len())
        })
        .require(total == len as u128, || {
            format!("the {name} counts add up to {total}, but the buffer has {len} elements")
        })
    }
}

/// Lays blocks of `counts` elements end to end, and returns their ranges of bytes.
fn lay_out<'a, T>(counts: &[usize], ranges: &'a mut Vec<Range<usize>>) -> Blocks<'a> {
    ranges.clear();
    ranges.extend(counts.iter().scan(0usize, |end, count| {
        let start = *end;
        *end = start.saturating_add(count.saturating_mul(size_of::<T>()));
        Some(start..*end)
    }));
    Blocks::Varied(ranges)
}

/// Memory that the collectives with varied counts keep between calls.
#[derive(Default)]
pub(crate) struct Layouts {
    ranges: [Vec<Range<usize>>; 2],
    counts: Vec<usize>,
}

impl Communicator {
    /// Gives every rank the `data` of the rank `root`.
    #[inline]
    pub fn broadcast<'a, T: Element>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        self.run(self.broadcast_call(data.into(), root))
    }

    #[inline]
    pub(crate) fn broadcast_call<'a, T: Element>(
        &self,
        data: SpanMut<'a, T>,
        root: usize,
    ) -> Call<'a> {
        let call = Call::new::<T>(Kind::Broadcast, data.len()).rooted(root, self.size());
        if self.rank() == root && crate::compression::may_round(&self.shared.link, call.longest()) {
            call.sending_within(0..data.len(), Whole)
                .receiving(data, Only(root))
        } else if self.rank() == root {
            call.sending(data.into_span(), Whole)
        } else {
            call.receiving(data, Only(root))
        }
    }

    /// The `value` of the rank `root`.
    pub fn broadcast_scalar<T: Element>(&self, value: T, root: usize) -> Result<T> {
        let mut value = [value];
        self.broadcast(&mut value, root)?;
        Ok(value[0])
    }

    /// Puts every rank's `send`, in rank order, in every rank's `receive`.
    #[inline]
    pub fn allgather<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        self.run(self.allgather_call(send.into(), receive.into()))
    }

    #[inline]
    pub(super) fn allgather_call<'a, T: Element>(
        &self,
        send: Span<'a, T>,
        receive: SpanMut<'a, T>,
    ) -> Call<'a> {
        let call = Call::new::<T>(Kind::Allgather, send.len()).require_len(
            "receive",
            receive.len(),
            self.size(),
        );
        let blocks = call.equal_blocks();
        call.sending(send, Whole).receiving(receive, blocks)
    }

    /// As [`allgather`](Self::allgather), with each rank's part already in its block of `data`.
    pub fn allgather_in_place<'a, T: Element>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        self.run(self.gathering_in_place(Kind::Allgather, data.into(), Whole))
    }

    fn gathering_in_place<'a, T: Element>(
        &self,
        kind: Kind,
        data: SpanMut<'a, T>,
        to: Blocks<'a>,
    ) -> Call<'a> {
        let call = Call::divided::<T>(kind, data.len(), self.size());
        let (own, blocks) = (
            self.rank() * call.count..(self.rank() + 1) * call.count,
            call.equal_blocks(),
        );
        call.sending_within(own, to).receiving(data, blocks)
    }

    /// Every rank's `value`, in rank order.
    pub fn allgather_scalar<T: Element>(&self, value: T) -> Result<Vec<T>> {
        self.shared
            .with_engine(|engine| engine.share(Kind::Allgather, value, |call| call))
    }

    /// As [`allgather`](Self::allgather), where rank `r` sends `counts[r]` elements.
    pub fn allgatherv<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
        counts: &[usize],
    ) -> Result<()> {
        self.gather_varied(Some(send.into()), receive.into(), counts)
    }

    /// As [`allgatherv`](Self::allgatherv), with each rank's part already in its block of `data`.
    pub fn allgatherv_in_place<'a, T: Element>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        counts: &[usize],
    ) -> Result<()> {
        self.gather_varied(None, data.into(), counts)
    }

    fn gather_varied<T: Element>(
        &self,
        send: Option<Span<T>>,
        receive: SpanMut<T>,
        counts: &[usize],
    ) -> Result<()> {
        let own = counts.get(self.rank()).copied().unwrap_or(0);
        let start = counts
            .iter()
            .take(self.rank())
            .fold(0usize, |sum, count| sum.saturating_add(*count));
        self.with_layouts(|engine, layouts| {
            let longest = counts.iter().copied().max().unwrap_or(0);
            let call = Call::new::<T>(Kind::Allgatherv, longest).require_counts(
                "receive",
                counts,
                self.size(),
                receive.len(),
            );
            let call = match send {
                Some(send) => call.sending(send, Whole).require(send.len() == own, || {
                    format!(
                        "the send buffer has {} elements, but this rank's count is {own}",
                        send.len()
                    )
                }),
                None => call.sending_within(start..start.saturating_add(own), Whole),
            };
            let call = call.receiving(receive, lay_out::<T>(counts, &mut layouts.ranges[1]));
            engine
                .run(&mut Call {
                    terms: digest(counts),
                    ..call
                })
                .map(drop)
        })
    }

    fn with_layouts(
        &self,
        work: impl FnOnce(&mut Engine, &mut Layouts) -> Result<()>,
    ) -> Result<()> {
        self.shared.with_engine(|engine| {
            let mut layouts = std::mem::take(&mut engine.state.layouts);
            let result = work(engine, &mut layouts);
            engine.state.layouts = layouts;
            result
        })
    }

    /// Puts every rank's `send`, in rank order, in the `receive` of the rank `root`.
    ///
    /// The other ranks' `receive` is not touched, and may be empty.
    pub fn gather<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let (send, receive) = (send.into(), receive.into());
        let mut call = Call::new::<T>(Kind::Gather, send.len())
            .rooted(root, self.size())
            .sending(send, Only(root));
        if self.rank() == root {
            let blocks = call.equal_blocks();
            call = call
                .require_len("receive", receive.len(), self.size())
                .receiving(receive, blocks);
        }
        self.run(call)
    }

    /// As [`gather`](Self::gather). The root's `data` has a block for each rank, with its own
    /// filled in, and another rank's is the block that it sends.
    pub fn gather_in_place<'a, T: Element>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        if self.rank() != root {
            return self.gather(data.into(), &mut [], root);
        }
        self.run(
            self.gathering_in_place(Kind::Gather, data.into(), Only(root))
                .rooted(root, self.size()),
        )
    }

    /// Gives each rank its block of the `send` of the rank `root`.
    ///
    /// The other ranks' `send` is not read, and may be empty.
    pub fn scatter<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let (send, receive) = (send.into(), receive.into());
        let mut call = Call::new::<T>(Kind::Scatter, receive.len())
            .rooted(root, self.size())
            .receiving(receive, Only(root));
        if self.rank() == root {
            let blocks = call.equal_blocks();
            call = call
                .require_len("send", send.len(), self.size())
                .sending(send, blocks);
        }
        self.run(call)
    }

    /// As [`scatter`](Self::scatter). The root's `data` has a block for each rank and stays as it
    /// is, and another rank's is the block that it receives.
    pub fn scatter_in_place<'a, T: Element>(
        &self,
        data: impl Into<SpanMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let data = data.into();
        if self.rank() != root {
            return self.scatter(&[], data, root);
        }
        let call =
            Call::divided::<T>(Kind::Scatter, data.len(), self.size()).rooted(root, self.size());
        let blocks = call.equal_blocks();
        self.run(call.sending(data.into_span(), blocks))
    }

    /// Sends block `r` of `send` to rank `r`, and puts what rank `r` sends in block `r` of `receive`.
    #[inline]
    pub fn alltoall<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        receive: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        self.run(self.alltoall_call(send.into(), receive.into()))
    }

    #[inline]
    pub(crate) fn alltoall_call<'a, T: Element>(
        &self,
        send: Span<'a, T>,
        receive: SpanMut<'a, T>,
    ) -> Call<'a> {
        let call = Call::divided::<T>(Kind::Alltoall, send.len(), self.size());
        let blocks = call.equal_blocks();
        call.require_len("receive", receive.len(), self.size())
            .sending(send, blocks)
            .receiving(receive, blocks)
    }

    /// As [`alltoall`](Self::alltoall), with each block replaced by the one that comes back.
    pub fn alltoall_in_place<'a, T: Element>(&self, data: impl Into<SpanMut<'a, T>>) -> Result<()> {
        let data = data.into();
        let call = Call::divided::<T>(Kind::Alltoall, data.len(), self.size());
        let blocks = call.equal_blocks();
        self.run(
            call.sending_within(0..data.len(), blocks)
                .receiving(data, blocks),
        )
    }

    /// As [`alltoall`](Self::alltoall), with `send_counts[r]` elements for rank `r` and
    /// `receive_counts[r]` from it. The blocks lie end to end.
    pub fn alltoallv<'a, T: Element>(
        &self,
        send: impl Into<Span<'a, T>>,
        send_counts: &[usize],
        receive: impl Into<SpanMut<'a, T>>,
        receive_counts: &[usize],
    ) -> Result<()> {
        let (send, receive, size) = (send.into(), receive.into(), self.size());
        self.with_layouts(
            |engine,
             Layouts {
                 ranges: [sent, received],
                 counts,
             }| {
                // First the counts, so that each rank can check its own, and then the longest of them.
                counts.resize(size, 0);
                let call = Call::new::<usize>(Kind::Alltoallv, 1)
                    .require_counts("send", send_counts, size, send.len())
                    .require_counts("receive", receive_counts, size, receive.len());
                let blocks = call.equal_blocks();
                engine.run(
                    &mut call
                        .sending(send_counts.into(), blocks)
                        .receiving(SpanMut::from(&mut *counts), blocks),
                )?;

                let mut longest = [send_counts.iter().copied().max().unwrap_or(0)];
                let maximum = Reduction::new::<usize, Max>(&Max);
                engine.run(&mut Call::reducing_in_place(
                    Kind::Allreduce,
                    SpanMut::from(&mut longest),
                    maximum,
                ))?;

                let wrong = (0..size).find(|&rank| counts[rank] != receive_counts[rank]);
                let call =
                    Call::new::<T>(Kind::Alltoallv, longest[0]).require(wrong.is_none(), || {
                        let rank = wrong.unwrap_or(0);
                        format!(
                            "rank {rank} sends {} elements, but its receive count is {}",
                            counts[rank], receive_counts[rank]
                        )
                    });
                let call = call.sending(send, lay_out::<T>(send_counts, sent));
                engine
                    .run(&mut call.receiving(receive, lay_out::<T>(receive_counts, received)))
                    .map(drop)
            },
        )
    }
}
