//! Reducing over the ranks of a node, through their slots.

use super::rounds::{INLINE_CAPACITY, Rounds, Step};
use super::sink::Sink;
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
        } else if job.target.is_none() && self.halves(job.send.len(), job.reduction.element_size())
        {
            self.reduce_in_halves(job)
        } else {
            self.reduce_whole(job)
        }
    }

    /// An allreduce of what fits beside the header, or of one block between two ranks.
    #[inline(always)]
    pub fn short_allreduce(&mut self, reduction: &Reduction, send: Bytes, receive: Bytes) -> Step {
        let (me, size) = (self.node.place, self.node.size);
        if send.len() <= INLINE_CAPACITY {
            self.expect_payloads(0);
            self.outgoing().copy_short(send);
            self.exchange()?;
            let own = if send == receive {
                self.incoming(me)
            } else {
                send
            };
            reduction.combine(
                receive,
                size,
                |place| {
                    if place == me {
                        own
                    } else {
                        self.incoming(place)
                    }
                },
                Some(size),
            );
        } else {
            self.tray(1 - me).pull_from(send);
            self.await_tray(1 - me, send.len());
            self.exchange()?;
            self.swap_trays();
            let theirs = self.tray(1 - me);
            reduction.combine(
                receive,
                2,
                |place| if place == me { send } else { theirs },
                Some(2),
            );
        }
        Ok(())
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
        let (me, size) = (self.node.place, self.node.size);
        let one_way = size == 2 && target.is_some();
        let step = reduction.whole_elements(if one_way {
            self.one_way_chunk(send.len())
        } else {
            self.chunk()
        });
        let sink = Sink::new(send, receive, size);
        self.expect_payloads(send.len());
        // The copy in the slot spares the combination a detour when it is in place.
        let from_slot = target.is_none() && send == receive;
        for start in steps(send.len(), step) {
            let mine = send.window(start, step);
            match (target == Some(me), one_way) {
                (true, true) => self.await_slot(1 - me, send.len()),
                (true, false) => {}
                (false, true) => self.fill_alone(mine),
                (false, false) => self.outgoing().copy_from(mine),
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
                sink.combine(reduction, receive.window(start, step), size, input, finish);
            }
        }
        Ok(())
    }

    /// A pipelined reduce-scatter and gather. In each round the trays carry everyone's data for a
    /// rank's slice of one chunk, and its slot carries its result for the chunk before.
    fn reduce_in_slices(&mut self, job: Reduce) -> Step {
        let Reduce {
            reduction,
            send,
            receive,
            target,
            finish,
        } = job;
        let (me, size) = (self.node.place, self.node.size);
        let even = send.len().div_ceil(size).next_multiple_of(64) + reduction.element_size() - 1;
        let slice = reduction.whole_elements(even.min((self.chunk() / size) & !63));
        let (step, wanted) = (slice * size, target.is_none_or(|target| target == me));
        let sink = Sink::new(send, receive, size);
        self.expect_payloads(step);
        let part = |bytes: Bytes, start, place| bytes.window(start + place * slice, slice);

        for start in steps(send.len() + step, step) {
            self.others()
                .for_each(|to| self.tray(to).pull_from(part(send, start, to)));
            self.exchange()?;
            self.swap_trays();
            let mine = part(send, start, me);
            let result = self.outgoing().part(0, mine.len());
            reduction.combine(
                result,
                size,
                |place| if place == me { mine } else { self.tray(place) },
                finish,
            );
            if wanted {
                sink.copy(part(receive, start, me), result);
            }
            for from in self.others().filter(|_| wanted && start > 0) {
                sink.copy(part(receive, start - step, from), self.incoming(from));
            }
        }
        Ok(())
    }
}
