//! Reducing over the ranks of a node, through their slots.

use super::rounds::{Rounds, Step};
use crate::bytes::Bytes;
use crate::reduction::Reduction;
use crate::work::steps;

/// Up to this many bytes from all ranks together, reading them all is faster than a second round.
const READ_ALL: usize = 16 << 10;

/// A reduction among the ranks of a node.
#[derive(Clone, Copy)]
pub(crate) struct Reduce<'a> {
    pub reduction: &'a Reduction<'a>,
    pub send: Bytes,
    /// Unused on a rank that gets no result.
    pub receive: Bytes,
    /// The place of the one rank that gets the result, unless all do.
    pub target: Option<usize>,
    pub finish: Option<usize>,
}

impl Rounds<'_> {
    /// Whether a message of `len` bytes is split among the ranks to be combined.
    #[inline]
    pub fn slices(&self, len: usize) -> bool {
        self.node.size > 2 && len * self.node.size > READ_ALL
    }

    #[inline]
    pub fn reduce(&mut self, job: Reduce) -> Step {
        if self.slices(job.send.len()) {
            self.reduce_in_slices(job)
        } else {
            self.reduce_whole(job)
        }
    }

    /// Whoever gets the result combines everyone's data.
    #[inline]
    fn reduce_whole(&mut self, job: Reduce) -> Step {
        let Reduce {
            reduction,
            send,
            receive,
            target,
            finish,
        } = job;
        let me = self.node.place;
        let step = reduction.whole_elements(self.chunk());
        self.expect_payloads(send.len());
        // The copy in the slot spares the combination a detour when it is in place.
        let from_slot = target.is_none() && send == receive;
        for start in steps(send.len(), step) {
            let mine = send.window(start, step);
            if target != Some(me) {
                self.outgoing().copy_from(mine);
            }
            self.exchange()?;
            if target.is_none_or(|target| target == me) {
                let input = |place| {
                    if place == me && !from_slot {
                        mine
                    } else {
                        self.incoming(place)
                    }
                };
                reduction.combine(receive.window(start, step), self.node.size, input, finish);
            }
        }
        Ok(())
    }

    /// A pipelined reduce-scatter and gather. A slot holds the rank's data for everyone else's
    /// slice of this chunk and, in the place of its own, its result for the chunk before.
    fn reduce_in_slices(&mut self, job: Reduce) -> Step {
        let Reduce {
            reduction,
            send,
            receive,
            target,
            finish,
        } = job;
        let (me, size) = (self.node.place, self.node.size);
        let others = || (me + 1..size).chain(0..me);
        let even = send.len().div_ceil(size).next_multiple_of(64) + reduction.element_size() - 1;
        let slice = reduction.whole_elements(even.min((self.chunk() / size) & !63));
        let (step, wanted) = (slice * size, target.is_none_or(|target| target == me));
        self.expect_payloads(step);
        let part = |bytes: Bytes, start, place| bytes.window(start + place * slice, slice);

        for start in steps(send.len() + step, step) {
            others().for_each(|to| {
                self.outgoing()
                    .skip(to * slice)
                    .copy_from(part(send, start, to))
            });
            self.exchange()?;
            let mine = part(send, start, me);
            let result = self.outgoing().part(me * slice, mine.len());
            let input = |place| {
                if place == me {
                    mine
                } else {
                    self.incoming(place).skip(me * slice)
                }
            };
            reduction.combine(result, size, input, finish);
            if wanted {
                part(receive, start, me).copy_from(result);
            }
            for from in others().filter(|_| wanted && start > 0) {
                let out = part(receive, start - step, from);
                out.copy_from(self.incoming(from).part(from * slice, out.len()));
            }
        }
        Ok(())
    }
}
