//! The exchange of headers across nodes, and the short payloads that ride in it.
//!
//! Each node merges its headers in shared memory, the nodes' first ranks merge theirs by recursive
//! doubling, and each tells its node. The pattern depends on the topology alone, so ranks that
//! disagree on everything else still meet.

use alpaka::Result;

use super::tree::Role;
use super::{Arena, Network, Team};
use crate::bytes::Bytes;
use crate::header::{Header, Kind};
use crate::link::Link;
use crate::node::SLOT_CAPACITY;
use crate::node::rounds::Rounds;
use crate::work::Work;

/// The longest payload that rides. Doubling sends all of it at every level, and halving does not.
const RIDE: usize = 16 << 10;

/// Under 64 KiB, which Open MPI sends over TCP without first asking the receiver.
const PIECE: usize = 63 << 10;

/// Where a payload starts in a packet.
const PAYLOAD: usize = 32;

/// Whether `work` is done once the ranks have agreed on it.
pub(crate) fn rides(link: &Link, work: &Work) -> bool {
    let topology = &link.topology;
    let blocks = if work.is_personal() { link.size } else { 1 };
    // An allreduce of two ranks has nothing to gain by halving, and doubling sends an allgather's
    // blocks no more often than a ring does, in far fewer steps.
    let pair = link.size <= 2 && work.kind == Kind::Allreduce;
    let gathers_widely = link.size > 8
        && work.reduction.is_none()
        && !work.is_personal()
        && !matches!(work.kind, Kind::Broadcast | Kind::Gather);
    let limit = if pair || gathers_widely {
        SLOT_CAPACITY
    } else {
        RIDE
    };
    let senders = match work.reduction {
        _ if work.is_scan() || matches!(work.kind, Kind::Allgatherv | Kind::Alltoallv) => {
            return false;
        }
        Some(reduction) if !reduction.commutative && !topology.keeps_rank_order() => return false,
        Some(_) => 1,
        None if work.only_root_sends() => 1,
        None => link.size,
    };
    work.longest.saturating_mul(blocks * senders) <= limit
}

/// The length of what `rank` adds to the payload.
fn share(link: &Link, work: &Work, rank: usize) -> usize {
    match (
        work.only_root_sends() && rank != work.root,
        work.is_personal(),
    ) {
        (true, _) => 0,
        (_, true) => work.longest * link.size,
        _ => work.longest,
    }
}

/// The headers of some nodes merged, and their payloads combined or else put end to end.
struct Packet {
    header: Header,
    space: Bytes,
    len: usize,
}

impl Packet {
    fn payload(&self) -> Bytes {
        self.space.part(PAYLOAD, self.len)
    }

    fn append(&mut self, bytes: Bytes) {
        self.space.skip(PAYLOAD + self.len).copy_from(bytes);
        self.len += bytes.len();
    }

    fn sealed(&self) -> Bytes {
        self.space.write(self.header);
        self.space.part(0, PAYLOAD + self.len)
    }
}

impl Network<'_> {
    /// Returns every rank's header, merged. If that is plain, `rider` has been done.
    pub fn agree(
        &self,
        mut rounds: Option<Rounds>,
        header: Header,
        rider: Option<&Work>,
    ) -> Result<Header> {
        let link = self.link;
        let [space, spare] = self.host.windows();
        let mut packet = Packet {
            header,
            space,
            len: 0,
        };
        let own = rider.map_or(Bytes::EMPTY, |work| work.send.bytes);
        let leads = link.topology.place_of(link.rank) == 0;

        if let Some(rounds) = &mut rounds {
            rounds.outgoing().copy_from(own);
            packet.header = rounds.exchange_headers(header, true)?;
            if let Some(work) = rider.filter(|_| leads && packet.header.is_plain()) {
                self.collect(rounds, work, &mut packet);
            }
        } else {
            packet.append(own);
        }
        if leads {
            packet = self.double(packet, spare, rider)?;
        }
        let mut payload = packet.payload();
        if let Some(rounds) = &mut rounds {
            rounds.outgoing().copy_from(payload);
            packet.header = rounds.exchange_headers(packet.header, true)?;
            payload = rounds.incoming(0);
        }
        if let Some(work) = rider.filter(|_| packet.header.is_plain()) {
            self.deliver(work, payload);
        }
        Ok(packet.header)
    }

    /// Makes the node's payload from its ranks' slots.
    fn collect(&self, rounds: &Rounds, work: &Work, packet: &mut Packet) {
        let ranks = self.link.topology.neighbours(self.link.rank);
        if let Some(reduction) = work.reduction {
            packet.len = work.send.bytes.len();
            reduction.combine(
                packet.payload(),
                ranks.len(),
                |place| rounds.incoming(place),
                None,
            );
        } else {
            for (place, &rank) in ranks.iter().enumerate() {
                packet.append(rounds.incoming(place).part(0, share(self.link, work, rank)));
            }
        }
    }

    /// Recursive doubling among the nodes' first ranks.
    fn double(&self, mut mine: Packet, mut spare: Bytes, rider: Option<&Work>) -> Result<Packet> {
        let topology = &self.link.topology;
        let team = Team::new(&topology.leaders, topology.node_of(self.link.rank));
        match team.role() {
            Role::LeavesTo(rank) => return self.trade(rank, Some(&mine), Some(spare)),
            Role::ActsFor(rank) => {
                let theirs = self.trade(rank, None, Some(spare))?;
                (mine, spare) = merge([mine, theirs], rider, None);
            }
            Role::Single => {}
        }
        for bit in (0..team.leaves().ilog2()).map(|level| 1 << level) {
            let theirs = self.trade(team.partner(bit), Some(&mine), Some(spare))?;
            let finish = (2 * bit == team.leaves()).then_some(self.link.size);
            (mine, spare) = merge(team.ordered(bit, mine, theirs), rider, finish);
        }
        if let Role::ActsFor(rank) = team.role() {
            self.trade(rank, Some(&mine), None)?;
        }
        Ok(mine)
    }

    /// Sends a packet, or receives one into `space`, or both. What comes back is the one received.
    ///
    /// A packet travels in pieces, and the first that is not full is the last.
    fn trade(&self, peer: usize, packet: Option<&Packet>, space: Option<Bytes>) -> Result<Packet> {
        let (mut data, mut room, mut len) = (packet.map(Packet::sealed), space, 0);
        while data.is_some() || room.is_some() {
            let piece = |bytes: Bytes| (peer, bytes.window(0, PIECE));
            let received = self.exchange(data.map(piece), room.map(piece))?;
            data = data
                .filter(|data| data.len() >= PIECE)
                .map(|data| data.skip(PIECE));
            room = room
                .filter(|_| received == PIECE)
                .map(|room| room.skip(PIECE));
            len += received;
        }
        let space = space
            .or(packet.map(|packet| packet.space))
            .expect("one or the other");
        Ok(Packet {
            header: space.read(),
            space,
            len: len.saturating_sub(PAYLOAD),
        })
    }

    /// Copies this rank's part of the whole payload to where it is wanted.
    fn deliver(&self, work: &Work, payload: Bytes) {
        let link = self.link;
        let within = if work.is_personal() {
            link.rank * work.longest
        } else {
            0
        };
        if work.reduction.is_some() {
            return work
                .receive
                .bytes
                .copy_from(payload.part(within, work.receive.bytes.len()));
        }
        let mut start = 0;
        for &rank in &link.topology.by_node {
            let (out, len) = (work.receive.block(rank), share(link, work, rank));
            if len > 0 {
                out.copy_from(payload.part(start + within, out.len()));
            }
            start += len;
        }
    }
}

/// Merges two packets into the left one, and returns it with the other's memory.
fn merge(
    [mut left, right]: [Packet; 2],
    rider: Option<&Work>,
    finish: Option<usize>,
) -> (Packet, Bytes) {
    left.header.merge(right.header);
    match rider
        .filter(|_| left.header.is_plain())
        .map(|work| work.reduction)
    {
        Some(Some(reduction)) => {
            let inputs = [left.payload(), right.payload()];
            reduction.combine(inputs[0], 2, |index| inputs[index], finish);
        }
        Some(None) => left.append(right.payload()),
        None => left.len = 0,
    }
    (left, right.space)
}
