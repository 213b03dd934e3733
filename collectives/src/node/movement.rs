//! Moving blocks between the ranks of a node, which are named by their places.

use super::rounds::{INLINE_CAPACITY, Rounds, Step};
use super::sink::{BLOCK, Sink};
use crate::bytes::Bytes;
use crate::header::Kind;
use crate::work::{Work, steps};

impl Rounds<'_> {
    /// The other ranks, starting after this one so that they do not all crowd round the first.
    #[inline]
    pub(super) fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let (me, size) = (self.node.place, self.node.size);
        (me + 1..me + size).map(move |place| if place < size { place } else { place - size })
    }

    /// Whether every pair of ranks in `work` sends something both ways, that no third rank needs.
    #[inline]
    pub fn swaps(&self, work: &Work) -> bool {
        let mutual = match (work.kind, work.reduction) {
            (Kind::Allreduce, Some(reduction)) => {
                !self.halves(work.longest, reduction.element_size())
            }
            (kind, _) => matches!(kind, Kind::Allgather | Kind::Allgatherv),
        };
        work.is_personal() || (mutual && self.node.size == 2 && work.longest > INLINE_CAPACITY)
    }

    /// Broadcast, gather and allgather, in which one copy of a rank's block serves all who want it.
    ///
    /// While the others read one round, a rank is already filling its slot for the next.
    pub fn publish(&mut self, work: &Work) -> Step {
        let (me, alone) = (self.node.place, work.kind == Kind::Broadcast);
        let step = if alone {
            self.one_way_chunk(work.longest)
        } else {
            self.chunk()
        };
        let unread = work.kind == Kind::Gather && me == work.root;
        let sink = Sink::new(work.send.bytes, work.receive.bytes, self.node.size);
        self.expect_payloads(work.longest);
        if alone && me != work.root {
            self.await_slot(work.root, work.longest);
        }
        for start in steps(work.longest, step) {
            let mine = work.send.bytes.window(start, step);
            if alone {
                self.fill_alone(mine);
            } else if !unread {
                self.outgoing().copy_from(mine);
            }
            self.exchange()?;
            sink.copy(work.receive.block(me).window(start, step), mine);
            for from in self.others() {
                sink.copy(
                    work.receive.block(from).window(start, step),
                    self.incoming(from),
                );
            }
        }
        Ok(())
    }

    /// Sends each rank its own block, and keeps or combines the blocks that come back.
    ///
    /// A rank refills each piece of a tray just after it has read it, while its core still owns
    /// those cache lines. So they change cores once for each use, where a slot's change twice.
    pub fn swap(&mut self, work: &Work) -> Step {
        let (me, size) = (self.node.place, self.node.size);
        let sink = Sink::new(work.send.bytes, work.receive.bytes, size);
        let take = |start, len, from_other: &dyn Fn(usize) -> Bytes| {
            let input = |from| {
                if from == me {
                    work.send.block(me).window(start, len)
                } else {
                    from_other(from)
                }
            };
            match work.reduction {
                Some(reduction) => sink.combine(
                    reduction,
                    work.receive.bytes.window(start, len),
                    size,
                    input,
                    Some(size),
                ),
                None => (0..size).for_each(|from| {
                    sink.copy(work.receive.block(from).window(start, len), input(from))
                }),
            }
        };
        if work.longest * (size - 1) <= INLINE_CAPACITY {
            let cell = |from: usize, to: usize| (to - usize::from(to > from)) * work.longest;
            self.expect_payloads(INLINE_CAPACITY);
            self.others().for_each(|to| {
                self.outgoing()
                    .skip(cell(me, to))
                    .copy_from(work.send.block(to))
            });
            self.exchange()?;
            take(0, work.longest, &|from| {
                self.incoming(from).skip(cell(from, me))
            });
            return Ok(());
        }

        let step = work.cut(self.chunk().min(self.node.tray_len));
        let block = work.cut(BLOCK).min(step);
        for to in self.others() {
            self.tray(to).pull_from(work.send.block(to).window(0, step));
        }
        if size == 2 {
            self.await_tray(1 - me, work.longest);
        }
        for start in steps(work.longest, step) {
            self.exchange()?;
            self.swap_trays();
            let len = step.min(work.longest - start);
            for offset in steps(len, block) {
                let len = block.min(len - offset);
                take(start + offset, len, &|from| self.tray(from).skip(offset));
                for to in self.others() {
                    let tray = self.tray(to).skip(offset);
                    tray.pull_and_claim(
                        work.send.block(to).window(start + step + offset, len),
                        tray.skip(len),
                    );
                }
            }
        }
        Ok(())
    }
}
