//! Collectives in which every rank uses the transport itself.

use alpaka::Result;

use super::{Network, Transfer, WINDOW};
use crate::bytes::Bytes;
use crate::header::Kind;
use crate::reduction::Reduction;
use crate::work::{Work, steps};

/// The window of `bytes` at `start`, unless it is empty.
fn window(rank: usize, bytes: Bytes, start: usize) -> Transfer {
    Some((rank, bytes.window(start, WINDOW))).filter(|(_, bytes)| !bytes.is_empty())
}

impl Network<'_> {
    fn keep_own_block(&self, work: &Work) -> Result<()> {
        let out = work.receive.block(self.link.rank);
        self.arena
            .copy(out, work.send.block(self.link.rank).part(0, out.len()))
    }

    /// An allgather round a ring that goes node by node, so that each block enters a node once.
    pub fn allgather(&self, work: &Work) -> Result<()> {
        self.keep_own_block(work)?;
        let (ring, size) = (&self.link.topology.by_node, self.link.size);
        let me = ring
            .iter()
            .take_while(|&&rank| rank != self.link.rank)
            .count();
        let behind = |steps| ring[(me + size - steps) % size];
        for start in steps(work.longest, WINDOW) {
            for step in 0..size - 1 {
                let pass_on = window(behind(size - 1), work.receive.block(behind(step)), start);
                let take = window(behind(1), work.receive.block(behind(step + 1)), start);
                self.exchange(pass_on, take)?;
            }
        }
        Ok(())
    }

    /// Gather, scatter and all-to-all: in each step, the ranks whose sum is that step swap blocks.
    pub fn pairwise(&self, work: &Work) -> Result<()> {
        self.keep_own_block(work)?;
        let (me, size) = (self.link.rank, self.link.size);
        for peer in (0..size)
            .map(|step| (step + size - me) % size)
            .filter(|&peer| peer != me)
        {
            let (data, space) = (work.send.block(peer), work.receive.block(peer));
            for start in (0..data.len().max(space.len())).step_by(WINDOW) {
                let mut send = window(peer, data, start);
                if let Some((_, bytes)) = send.as_mut().filter(|_| data == space) {
                    let copy = self.arena.windows()[0].part(0, bytes.len());
                    self.arena.copy(copy, *bytes)?;
                    *bytes = copy;
                }
                self.exchange(send, window(peer, space, start))?;
            }
        }
        Ok(())
    }

    /// A scan in host memory, by doubling the distance. Its order ignores the placement of ranks.
    pub fn scan(&self, work: &Work, reduction: &Reduction) -> Result<()> {
        let (me, size) = (self.link.rank, self.link.size);
        let step = work.cut(WINDOW);
        for start in steps(work.longest, step) {
            let out = work.receive.bytes.window(start, step);
            let [before, total] = self.host_windows(out.len());
            let shift = |distance| {
                let to = Some((me + distance, total)).filter(|(to, _)| *to < size);
                self.exchange(to, me.checked_sub(distance).map(|from| (from, before)))
            };
            total.copy_from(work.send.bytes.window(start, step));
            for distance in (0..size.next_power_of_two().ilog2()).map(|level| 1 << level) {
                shift(distance)?;
                if me >= distance {
                    reduction.combine(total, 2, |index| [before, total][index], None);
                }
            }
            if work.kind == Kind::InclusiveScan {
                reduction.combine(out, 1, |_| total, Some(me + 1));
                continue;
            }
            shift(1)?;
            match me {
                0 => reduction.fill_identity(out),
                _ => reduction.combine(out, 1, |_| before, Some(me)),
            }
        }
        Ok(())
    }

    fn host_windows(&self, len: usize) -> [Bytes; 2] {
        super::Arena::windows(self.host).map(|window| window.part(0, len))
    }
}
