//! Rounds in shared memory, of which the first in a collective carries its header.

use alpaka::{Error, Result};

use super::protocol::Round;
use super::{Node, SLOT_CAPACITY, SLOT_FRONT};
use crate::bytes::Bytes;
use crate::header::Header;
use crate::link::{Awaited, Link};

/// Where the header lies in a slot, after the flag.
const HEADER: usize = 4;

/// Where a short payload starts: on the flag's own cache line.
const INLINE: usize = HEADER + Header::LEN;
const INLINE_CAPACITY: usize = 64 - INLINE;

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

pub(crate) struct Rounds<'a> {
    pub link: &'a Link,
    pub node: &'a Node,
    /// The last round that this rank has completed.
    round: &'a mut Round,
    /// The header that the next round is to carry.
    header: Option<Header>,
    what: &'static str,
    /// Where payloads start in a slot.
    payload: usize,
}

impl<'a> Rounds<'a> {
    #[inline]
    pub fn new(
        link: &'a Link,
        node: &'a Node,
        round: &'a mut Round,
        header: Option<Header>,
        what: &'static str,
    ) -> Self {
        Self {
            link,
            node,
            round,
            header,
            what,
            payload: SLOT_FRONT,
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
            (self.node.size * (16 << 10)).min(SLOT_CAPACITY)
        }
    }

    /// Where this rank writes its payload for the next round.
    #[inline]
    pub fn outgoing(&self) -> Bytes {
        self.node
            .slot(self.node.place, self.round.next())
            .1
            .skip(self.payload)
    }

    /// What the rank at `place` published in the last round.
    #[inline]
    pub fn incoming(&self, place: usize) -> Bytes {
        self.node.slot(place, *self.round).1.skip(self.payload)
    }

    /// Completes a round, and stops the algorithm if it carried headers that are not plain.
    #[inline]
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
    #[inline]
    pub fn exchange_headers(&mut self, mut header: Header, limited: bool) -> Result<Header> {
        let node = self.node;
        node.slot(node.place, self.round.next())
            .1
            .skip(HEADER)
            .write(header);
        self.meet(limited)?;
        for place in (0..node.size).filter(|&place| place != node.place) {
            header.merge(node.slot(place, *self.round).1.skip(HEADER).read());
        }
        Ok(header)
    }

    /// Publishes this rank's slot, and waits for everyone else's.
    #[inline]
    pub fn meet(&mut self, limited: bool) -> Result<()> {
        let (link, node, round) = (self.link, self.node, self.round.next());
        *self.round = round;
        round.publish(node.slot(node.place, round).0);
        let arrived = |place| place == node.place || round.is_published(node.slot(place, round).0);
        let missing = |rank| {
            link.neighbour(rank)
                .is_some_and(|(_, place)| !arrived(place))
        };
        let mut next = 0;
        link.wait(
            Awaited {
                what: self.what,
                missing: &missing,
                limited,
            },
            || {
                while next < node.size && arrived(next) {
                    next += 1;
                }
                Ok(next == node.size)
            },
        )
    }

    /// The round that this rank will publish next.
    pub fn upcoming(&self) -> Round {
        self.round.next()
    }
}
