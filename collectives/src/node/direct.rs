//! Reducing buffers that the communicator allocated, where they lie.

use std::sync::{Arc, Weak};
use std::thread;

use alpaka::Result;

use super::Node;
use super::protocol::Round;
use super::rounds::Rounds;
use super::segment::Segment;
use super::sink::{BLOCK, Sink};
use crate::bytes::Bytes;
use crate::reduction::Reduction;
use crate::work::steps;

/// The segments that a communicator has allocated, each under a number that the node agrees on.
#[derive(Default)]
pub(crate) struct Allocations {
    made: u64,
    live: Vec<(u64, Weak<Segment>)>,
}

/// A stretch of one of the [`Allocations`].
#[derive(Clone)]
pub(crate) struct Found {
    segment: Arc<Segment>,
    /// The segment's number, and the offset.
    address: [u64; 2],
}

impl Allocations {
    pub fn add(&mut self, segment: &Arc<Segment>) {
        self.made += 1;
        self.live.retain(|(_, segment)| segment.strong_count() > 0);
        self.live.push((self.made, Arc::downgrade(segment)));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn find(&self, bytes: Bytes) -> Option<Found> {
        self.live.iter().find_map(|(number, segment)| {
            let segment = segment.upgrade()?;
            let offset = bytes
                .as_ptr()
                .addr()
                .checked_sub(segment.bytes().as_ptr().addr())?;
            let address = [*number, offset as u64];
            (offset + bytes.len() <= segment.bytes().len()).then_some(Found { segment, address })
        })
    }
}

/// The buffers that every rank of the node sends from and receives into.
pub(crate) struct Peers<'a> {
    buffers: &'a [[Bytes; 2]],
    loan: Loan<'a>,
}

/// Keeps a rank in the collective until no other can touch its buffers, even if it fails or panics.
struct Loan<'a> {
    node: &'a Node,
    /// The round that a rank publishes once it has stopped touching the others' buffers.
    last: Round,
}

impl<'a> Rounds<'a> {
    /// Lends this rank's buffers to the node for the next `rounds` rounds. Returns `None`, on the
    /// whole node, unless all ranks lend parts of the same allocations.
    pub fn lend<'b>(
        &mut self,
        found: &'b [Found; 2],
        len: usize,
        rounds: usize,
        buffers: &'b mut Vec<[Bytes; 2]>,
    ) -> Result<Option<Peers<'b>>>
    where
        'a: 'b,
    {
        self.expect_payloads(size_of::<[[u64; 2]; 2]>());
        self.outgoing()
            .write(found.each_ref().map(|found| found.address));
        let last = (0..rounds).fold(self.upcoming(), |round, _| round.next());
        let loan = Loan {
            node: self.node,
            last,
        };
        self.meet(false)?;
        buffers.clear();
        for place in 0..self.node.size {
            let theirs: [[u64; 2]; 2] = self.incoming(place).read();
            if (0..2).any(|side| theirs[side][0] != found[side].address[0]) {
                std::mem::forget(loan);
                return Ok(None);
            }
            let buffer = |side: usize| {
                found[side]
                    .segment
                    .bytes()
                    .part(theirs[side][1] as usize, len)
            };
            buffers.push([buffer(0), buffer(1)]);
        }
        self.expect_payloads(len);
        Ok(Some(Peers { buffers, loan }))
    }
}

impl Peers<'_> {
    /// The buffer that the rank at `place` receives into.
    pub fn receive(&self, place: usize) -> Bytes {
        self.buffers[place][1]
    }

    /// Fills `out`, which is this rank's alone, from everyone's data at `offset`.
    pub fn reduce_into(&self, reduction: &Reduction, offset: usize, out: Bytes) {
        let Node {
            place: me, size, ..
        } = *self.loan.node;
        let input = |place: usize| self.buffers[place][0].skip(offset);
        Sink::new(input(me).part(0, out.len()), out, size).combine(
            reduction,
            out,
            size,
            input,
            Some(size),
        );
    }

    /// Combines this rank's slice of everyone's data, for the first `receivers` ranks.
    pub fn reduce_slice(
        &self,
        rounds: &Rounds,
        reduction: &Reduction,
        receivers: usize,
        finish: Option<usize>,
    ) {
        let Node {
            place: me, size, ..
        } = *self.loan.node;
        let block = reduction.whole_elements(BLOCK);
        let slice = self
            .receive(me)
            .len()
            .div_ceil(size)
            .next_multiple_of(block);
        let tile = rounds.outgoing();
        let sink = Sink::new(self.buffers[me][0], self.receive(me), size);
        for start in steps(slice, block) {
            let part = |bytes: Bytes| bytes.window(me * slice + start, block);
            // The rank's slot is free, and stays in its first-level cache.
            let result = tile.part(0, part(self.receive(me)).len());
            reduction.combine(result, size, |place| part(self.buffers[place][0]), finish);
            (0..receivers).for_each(|place| sink.copy(part(self.receive(place)), result));
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let node = self.node;
        // A rank that is one round further on has published `last` too, in its other slot.
        let finished = |place| self.last.is_published(node.slot(place, self.last).0);
        if !finished(node.place) {
            node.release();
        }
        for place in 0..node.size {
            while !(finished(place) || node.has_released(place) || node.has_died(place)) {
                thread::yield_now();
            }
        }
    }
}
