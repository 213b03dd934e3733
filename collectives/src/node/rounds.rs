//! Rounds in shared memory, of which the first in a collective carries its header.

use alpaka::{Error, Result};

use super::protocol::Round;
use super::stores::Stores;
use super::{Node, SLOT_CAPACITY, SLOT_FRONT};
use crate::bytes::Bytes;
use crate::header::Header;
use crate::link::{Awaited, Link};

/// Where the header lies in a slot, after the flag.
const HEADER: usize = 4;

/// Where a short payload starts: on the flag's own cache line.
const INLINE: usize = HEADER + Header::LEN;
pub(crate) const INLINE_CAPACITY: usize = 64 - INLINE;

/// The most that is fetched while a rank polls. More would take lines from a writer that is still busy.
const FETCHED_EARLY: usize = 256;

/// Why an algorithm did not run to its end.
pub(crate) enum Stop {
    /// The merged headers call for something else. Nothing was written to the rank's buffers.
    Verdict(Header),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(crate) type Step<T = ()> = Result<T, Stop>;

/// What a rank remembers from one collective's rounds to the next's.
#[derive(Default)]
pub(crate) struct Memory {
    /// The last round that it has completed.
    round: Round,
    stores: Stores,
}

pub(crate) struct Rounds<'a> {
    pub link: &'a Link,
    pub node: &'a Node,
    memory: &'a mut Memory,
    /// The header that the next round is to carry.
    header: Option<Header>,
    what: &'static str,
    /// Where payloads start in a slot.
    payload: usize,
    /// What to fetch along with the flags of the next round.
    awaited: Bytes,
}

impl<'a> Rounds<'a> {
    #[inline]
    pub fn new(
        link: &'a Link,
        node: &'a Node,
        memory: &'a mut Memory,
        header: Option<Header>,
        what: &'static str,
    ) -> Self {
        Self {
            link,
            node,
            memory,
            header,
            what,
            payload: SLOT_FRONT,
            awaited: Bytes::EMPTY,
        }
    }

    /// Says how long the payloads are at most. Ranks that agree on the header say the same.
    #[inline]
    pub fn expect_payloads(&mut self, len: usize) {
        self.payload = if len <= INLINE_CAPACITY {
            INLINE
        } else {
            SLOT_FRONT
        };
    }

    /// How much of a long message to pass in one round.
    #[inline]
    pub fn chunk(&self) -> usize {
        // Rounds are dear when each needs a turn from the scheduler, or many flags to be read.
        if self.link.crowded {
            SLOT_CAPACITY
        } else {
            (self.node.size * (32 << 10)).min(SLOT_CAPACITY)
        }
    }

    /// Where this rank writes its payload for the next round.
    #[inline(always)]
    pub fn outgoing(&self) -> Bytes {
        self.node
            .slot(self.node.place, self.memory.round.next())
            .1
            .skip(self.payload)
    }

    /// What the rank at `place` published in the last round.
    #[inline(always)]
    pub fn incoming(&self, place: usize) -> Bytes {
        self.node
            .slot(place, self.memory.round)
            .1
            .skip(self.payload)
    }

    /// How much of a message of `len` bytes to pass in one round, if it goes one way. The reader
    /// idles during the first round and the writer during the last, so there should be several.
    #[inline]
    pub fn one_way_chunk(&self, len: usize) -> usize {
        if self.link.crowded {
            SLOT_CAPACITY
        } else {
            (len / 4).next_multiple_of(4096).clamp(16 << 10, 64 << 10)
        }
    }

    /// Fills the slot in a round where no other rank does.
    #[inline]
    pub fn fill_alone(&mut self, data: Bytes) {
        let slot = self.outgoing();
        if self.link.crowded {
            slot.copy_from(data)
        } else {
            self.memory.stores.fill(slot, data)
        }
    }

    /// Has the start of the next payload from `place` travel with its flag, rather than after it.
    #[inline]
    pub fn await_slot(&mut self, place: usize, len: usize) {
        if len > INLINE_CAPACITY && len <= FETCHED_EARLY {
            self.awaited = self
                .node
                .slot(place, self.memory.round.next())
                .1
                .part(self.payload, len);
        }
    }

    /// As [`await_slot`](Self::await_slot), for the tray that the rank at `place` holds.
    #[inline]
    pub fn await_tray(&mut self, place: usize, len: usize) {
        let (owner, other) = self.memory.round.tray(place, self.node.place);
        if len <= FETCHED_EARLY {
            self.awaited = self.node.tray(owner, other).window(0, len);
        }
    }

    /// The tray that this rank holds, of the two that it shares with the rank at `other`.
    #[inline]
    pub fn tray(&self, other: usize) -> Bytes {
        let (owner, other) = self.memory.round.tray(self.node.place, other);
        self.node.tray(owner, other)
    }

    /// After an [`exchange`](Self::exchange), takes the trays that the others filled before it.
    #[inline]
    pub fn swap_trays(&mut self) {
        self.memory.round.swap_trays();
    }

    /// Completes a round, and stops the algorithm if it carried headers that are not plain.
    #[inline(always)]
    pub fn exchange(&mut self) -> Step {
        let Some(header) = self.header.take() else {
            return Ok(self.meet(false)?);
        };
        let verdict = self.exchange_headers(header, true)?;
        if verdict.is_plain() {
            Ok(())
        } else {
            Err(Stop::Verdict(verdict))
        }
    }

    /// Completes a round that carries `header`, and returns all of the node's, merged.
    #[inline(always)]
    pub fn exchange_headers(&mut self, mut header: Header, limited: bool) -> Result<Header> {
        let node = self.node;
        node.slot(node.place, self.memory.round.next())
            .1
            .skip(HEADER)
            .write(header);
        self.meet(limited)?;
        for place in (0..node.size).filter(|&place| place != node.place) {
            header.merge(node.slot(place, self.memory.round).1.skip(HEADER).read());
        }
        Ok(header)
    }

    /// Publishes this rank's slot, and waits for everyone else's.
    #[inline(always)]
    pub fn meet(&mut self, limited: bool) -> Result<()> {
        let (link, node, round) = (self.link, self.node, self.memory.round.next());
        self.memory.round = round;
        round.publish(node.slot(node.place, round).0);
        let awaited = std::mem::replace(&mut self.awaited, Bytes::EMPTY);
        for place in self.others() {
            let flag = node.slot(place, round).0;
            let arrived = || {
                awaited.prefetch();
                round.is_published(flag)
            };
            if !link.spin(arrived) {
                return wait_for_all(link, node, round, self.what, limited);
            }
        }
        Ok(())
    }

    /// The round that this rank will publish next.
    pub fn upcoming(&self) -> Round {
        self.memory.round.next()
    }
}

#[inline(never)]
fn wait_for_all(
    link: &Link,
    node: &Node,
    round: Round,
    what: &'static str,
    limited: bool,
) -> Result<()> {
    let arrived = |place| round.is_published(node.slot(place, round).0);
    let missing = |rank| {
        link.neighbour(rank)
            .is_some_and(|(_, place)| !arrived(place))
    };
    let mut next = 0;
    link.wait_politely(
        Awaited {
            what,
            missing: &missing,
            limited,
        },
        &mut || {
            while next < node.size && arrived(next) {
                next += 1;
            }
            Ok(next == node.size)
        },
    )
}
