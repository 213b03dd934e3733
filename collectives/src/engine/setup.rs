//! How ranks find their neighbours and the memory that they share.

use std::io;
use std::sync::Arc;

use alpaka::{Element, Error, ErrorKind, Result, Span, SpanMut};

use super::{Call, Engine, State};
use crate::header::Kind;
use crate::link::Link;
use crate::node::Node;
use crate::node::segment::{Segment, Ticket};
use crate::topology::{Topology, name_ranks};
use crate::transport::Transport;
use crate::work::Blocks;
use crate::{BetweenNodes, Options};

/// The processors that a rank may run on, one bit each, folded if there are very many.
type Processors = [u64; 16];

/// What a communicator takes over from the one that it was made from.
#[derive(Clone, Copy)]
pub(crate) struct Inherited {
    pub home: [u64; 2],
    pub crowded: bool,
}

impl Engine<'_> {
    /// Every rank's `mine`, by a collective that `adjust` may add checks to.
    pub fn share<T: Element>(
        &mut self,
        kind: Kind,
        mine: T,
        adjust: impl for<'a> FnOnce(Call<'a>) -> Call<'a>,
    ) -> Result<Vec<T>> {
        let (mut all, mine) = (vec![mine; self.link.size], [mine]);
        let call = Call::new::<T>(kind, 1).sending(Span::from(&mine), Blocks::Whole);
        let blocks = call.equal_blocks();
        self.run(&mut adjust(call.receiving(SpanMut::from(&mut all), blocks)))?;
        Ok(all)
    }

    /// Makes one segment of `len` bytes for `ranks`, which are this rank's node. Returns it, or
    /// why this rank has none, with whether each rank of the communicator has its own.
    pub fn share_segment(
        &mut self,
        kind: Kind,
        ranks: &[usize],
        len: usize,
    ) -> Result<(io::Result<Arc<Segment>>, Vec<bool>)> {
        let private = self.link.transport.in_process() || ranks.len() == 1;
        let made = (ranks[0] == self.link.rank).then(|| Segment::create(len, private));
        let ticket = made
            .iter()
            .flatten()
            .next()
            .map_or(Ticket::default(), |(_, offer)| offer.ticket);
        let tickets = self.share(kind, ticket, |call| call)?;
        let (segment, _offer) = match made {
            Some(Ok((segment, offer))) => (Ok(segment), Some(offer)),
            Some(Err(error)) => (Err(error), None),
            None => (Segment::open(tickets[ranks[0]], len), None),
        };
        let opened = self.share(kind, segment.is_ok(), |call| call)?;
        Ok((segment, opened))
    }
}

#[cfg(target_os = "linux")]
fn processors() -> Processors {
    use rustix::thread::{CpuSet, sched_getaffinity};
    let Ok(allowed) = sched_getaffinity(None) else {
        return [u64::MAX; 16];
    };
    let mut mask = Processors::default();
    for processor in (0..CpuSet::MAX_CPU).filter(|&processor| allowed.is_set(processor)) {
        mask[processor / 64 % 16] |= 1 << (processor % 64);
    }
    mask
}

#[cfg(not(target_os = "linux"))]
fn processors() -> Processors {
    let count = std::thread::available_parallelism().map_or(1, usize::from);
    std::array::from_fn(|word| {
        u64::MAX.unbounded_shr(((word + 1) * 64).saturating_sub(count) as u32)
    })
}

/// Joins the ranks of `transport`. A bad setting on any rank is an error on all.
pub(crate) fn connect(
    transport: Box<dyn Transport>,
    options: Result<Options>,
    inherited: Option<Inherited>,
) -> Result<(Link, State)> {
    let options = options.and_then(|options| options.compression.check().map(|()| options));
    let mut problem = options.as_ref().err().cloned();
    let mut link = Link::new(transport, options.unwrap_or_default());
    let (mut state, me) = (State::new()?, link.rank);
    let part = link.options.nodes.of(me);
    link.home = match inherited {
        Some(inherited) => inherited.home,
        None => [link.transport.machine()? as u64, part.unwrap_or(0) as u64],
    };
    if part.is_none() && inherited.is_none() {
        let message = format!("ALPAKA_NODES lists no node for rank {me} of {}", link.size);
        problem.get_or_insert(Error::new(ErrorKind::Setting, message));
    }

    let mut engine = Engine {
        link: &link,
        state: &mut state,
    };
    let terms = link.options.shared_terms();
    let mine = (
        link.home,
        if inherited.is_some() {
            Processors::default()
        } else {
            processors()
        },
    );
    let ranks = engine.share(Kind::Create, mine, |call| Call {
        terms,
        invalid: problem,
        ..call
    })?;
    let topology = Topology::new(ranks.iter().map(|(home, _)| *home));
    let near = topology.neighbours(me);
    let (segment, opened) =
        engine.share_segment(Kind::Create, near, Node::segment_len(near.len()))?;
    if let (Err(error), true) = (&segment, near.len() > 1) {
        let ranks = name_ranks(near);
        alpaka::log::warn(format!(
            "{ranks} have no shared memory, and will be slower through MPI: {error}"
        ));
    }

    // The ranks of a node that has no segment count as nodes of their own.
    let whole: Vec<bool> = topology
        .nodes()
        .iter()
        .map(|node| node.iter().all(|&rank| opened[rank]))
        .collect();
    let key = |rank| {
        Some(topology.node_of(rank))
            .filter(|&node| whole[node])
            .ok_or(rank)
    };
    link.topology = Topology::new((0..link.size).map(key));
    let (place, size) = (
        link.topology.place_of(me),
        link.topology.neighbours(me).len(),
    );
    link.node = segment
        .ok()
        .filter(|_| size > 1)
        .map(|segment| Node::new(segment, place, size));

    let on_machine = || ranks.iter().filter(|(home, _)| home[0] == link.home[0]);
    let union = |word: usize| on_machine().fold(0, |all, (_, mask)| all | mask[word]);
    let processors: u32 = (0..16).map(|word| union(word).count_ones()).sum();
    link.crowded = inherited.map_or(on_machine().count() > processors as usize, |inherited| {
        inherited.crowded
    });
    if inherited.is_none() && !link.transport.in_process() {
        alpaka::cpu::set_ranks_on_node(on_machine().count());
    }
    if link.options.between_nodes == BetweenNodes::Mpi {
        let members = if place == 0 {
            &link.topology.leaders[..]
        } else {
            &[]
        };
        link.leaders = link.transport.subgroup(members)?;
    }
    if me == 0 {
        report(&link, inherited.is_none());
    }
    // After this every rank's process id is in the segment, where a death can be noticed.
    if !link.transport.in_process() {
        Engine {
            link: &link,
            state: &mut state,
        }
        .share(Kind::Create, false, |call| call)?;
    }
    Ok((link, state))
}

fn report(link: &Link, first: bool) {
    let nodes = link.topology.nodes();
    let text = || {
        let shown: Vec<String> = nodes
            .iter()
            .take(16)
            .map(|ranks| name_ranks(ranks))
            .collect();
        let more = if nodes.len() > shown.len() {
            "; …"
        } else {
            ""
        };
        let crowded = if link.crowded {
            ", more than there are cores, so waits yield at once"
        } else {
            ""
        };
        let (size, name, count, shown) = (
            link.size,
            link.transport.name(),
            nodes.len(),
            shown.join("; "),
        );
        format!(
            "a communicator of {size} ranks over {name}{crowded}; {count} node(s): {shown}{more}"
        )
    };
    if !first {
        return tracing::debug!("{}", text());
    }
    tracing::info!("{}", text());
    if link.options.between_nodes == BetweenNodes::Mpi && nodes.len() > 1 {
        alpaka::log::warn(
            "MPI's own collectives run between nodes: results are not in the fixed order",
        );
    }
}
