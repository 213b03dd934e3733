//! Long messages across nodes: window by window, a step within each node and one between them.

use alpaka::Result;

use super::{Network, Team, WINDOW};
use crate::BetweenNodes;
use crate::bytes::Bytes;
use crate::header::Kind;
use crate::link::Link;
use crate::node::reduce::Reduce;
use crate::node::rounds::{Rounds, Step};
use crate::reduction::Reduction;
use crate::transport::Offload;
use crate::work::{Side, Work, steps};

/// The two levels, as one rank sees them.
pub(crate) struct Levels<'a> {
    network: Network<'a>,
    /// The node's shared memory. Without it the node's ranks use the transport.
    rounds: Option<Rounds<'a>>,
    /// The ranks of this node.
    near: &'a [usize],
    /// The first rank of each node.
    leaders: &'a [usize],
    /// Whether every rank counts as a node, to keep an operator that does not commute in rank order.
    flat: bool,
    offloads: bool,
}

impl<'a> Levels<'a> {
    /// Whether the transport's own collective can do the step between nodes.
    pub fn offloads(link: &Link, work: &Work) -> bool {
        let step = match (work.kind, work.reduction) {
            (Kind::Allreduce | Kind::Reduce | Kind::ReduceScatter, Some(reduction)) => {
                Offload::Allreduce(reduction)
            }
            (Kind::Broadcast, _) => Offload::Broadcast { root: 0 },
            _ => return false,
        };
        link.options.between_nodes == BetweenNodes::Mpi
            && link.topology.leaders.len() > 1
            && link.transport.can_offload(step)
    }

    pub fn new(
        network: Network<'a>,
        rounds: Option<Rounds<'a>>,
        work: &Work,
        offloads: bool,
    ) -> Self {
        let Link { topology, rank, .. } = network.link;
        let flat = work
            .reduction
            .is_some_and(|reduction| !reduction.commutative)
            && !topology.keeps_rank_order();
        let (near, leaders) = match flat {
            true => (&topology.everyone[*rank..=*rank], &topology.everyone),
            false => (topology.neighbours(*rank), &topology.leaders),
        };
        Self {
            network,
            rounds,
            near,
            leaders,
            flat,
            offloads,
        }
    }

    /// The node of `rank`, and its place there.
    fn locate(&self, rank: usize) -> (usize, usize) {
        let topology = &self.network.link.topology;
        if self.flat {
            (rank, 0)
        } else {
            (topology.node_of(rank), topology.place_of(rank))
        }
    }

    fn here(&self) -> (usize, usize) {
        self.locate(self.network.link.rank)
    }

    pub fn run(mut self, work: &Work) -> Step {
        let network = self.network;
        let step = work.cut(WINDOW);
        match (work.kind, work.reduction) {
            (_, Some(reduction)) if work.is_scan() => network.scan(work, reduction)?,
            (Kind::ReduceScatter, Some(reduction)) => self.reduce_scatter(work, reduction)?,
            (_, Some(reduction)) => {
                let wanted = work.target().is_none_or(|root| root == network.link.rank);
                for start in steps(work.longest, step) {
                    let send = work.send.bytes.window(start, step);
                    let spare = network.arena.windows()[1].part(0, send.len());
                    let receive = if wanted {
                        work.receive.bytes.window(start, step)
                    } else {
                        spare
                    };
                    self.reduce(reduction, send, receive, work.target())?;
                }
            }
            (Kind::Broadcast, _) => {
                // A root whose data may be rounded receives too.
                let side = if work.root == network.link.rank && work.receive.bytes.is_empty() {
                    work.send
                } else {
                    work.receive.bytes.copy_from(work.send.bytes);
                    work.receive
                };
                for start in steps(work.longest, step) {
                    self.broadcast(work.root, side.bytes.window(start, step))?;
                }
            }
            _ if work.longest == 0 => {}
            _ if work.is_personal() || work.kind == Kind::Gather => network.pairwise(work)?,
            #[cfg(feature = "compression")]
            _ if let Some(coder) = network.coder => coder.allgather(&network, work)?,
            _ => network.allgather(work)?,
        }
        Ok(())
    }

    /// Reduces one window, for the rank `root` or for all. `receive` is working memory on the rest.
    fn reduce(
        &mut self,
        reduction: &Reduction,
        send: Bytes,
        receive: Bytes,
        root: Option<usize>,
    ) -> Step {
        let (node, place) = self.here();
        let root = root.map(|root| self.locate(root));
        let finish = Some(self.network.link.size);
        let mut job = Reduce {
            reduction,
            send,
            receive,
            target: Some(0),
            finish,
        };
        if self.network.link.size == 1 {
            reduction.combine(receive, 1, |_| send, finish);
            return Ok(());
        }
        if self.near.len() > 1 {
            let within = Reduce {
                finish: finish.filter(|_| self.leaders.len() == 1),
                ..job
            };
            match &mut self.rounds {
                Some(rounds) => rounds.reduce(within)?,
                None => self.network.reduce(Team::new(self.near, place), within)?,
            }
            job.send = receive;
        }
        if place == 0 && self.leaders.len() > 1 {
            self.reduce_between_nodes(Reduce {
                target: root.map(|(node, _)| node),
                ..job
            })?;
        }
        match root {
            Some((there, place)) if there != node || place == 0 => Ok(()),
            _ => self.spread(0, receive),
        }
    }

    /// Reduces `data` in place over the nodes' first ranks, of which this is one.
    pub fn among_leaders(&self, reduction: &Reduction, data: Bytes) -> Result<()> {
        let (step, finish) = (
            reduction.whole_elements(WINDOW),
            Some(self.network.link.size),
        );
        steps(data.len(), step)
            .map(|start| data.window(start, step))
            .try_for_each(|window| {
                self.reduce_between_nodes(Reduce {
                    reduction,
                    send: window,
                    receive: window,
                    target: None,
                    finish,
                })
            })
    }

    /// The step of a reduction that crosses the network. The target is a node.
    fn reduce_between_nodes(&self, job: Reduce) -> Result<()> {
        match &self.network.link.leaders {
            #[cfg(feature = "compression")]
            _ if let Some(coder) = self.network.coder => {
                coder.reduce(&self.network, Team::new(self.leaders, self.here().0), job)
            }
            Some(transport) if self.offloads => {
                job.receive.copy_from(job.send);
                transport.offload(Offload::Allreduce(job.reduction), job.receive)?;
                job.reduction
                    .combine(job.receive, 1, |_| job.receive, job.finish);
                Ok(())
            }
            _ => self
                .network
                .reduce(Team::new(self.leaders, self.here().0), job),
        }
    }

    /// An allreduce of a piece of every block, of which each rank keeps its own.
    fn reduce_scatter(&mut self, work: &Work, reduction: &Reduction) -> Step {
        let Network { link, arena, .. } = self.network;
        let step = reduction.whole_elements(WINDOW / link.size);
        for start in steps(work.longest, step) {
            let out = work.receive.bytes.window(start, step);
            let packed = arena.windows()[1].part(0, out.len() * link.size);
            let piece = |rank| packed.part(rank * out.len(), out.len());
            for rank in 0..link.size {
                arena.copy(piece(rank), work.send.block(rank).window(start, step))?;
            }
            self.reduce(reduction, packed, packed, None)?;
            arena.copy(out, piece(link.rank))?;
        }
        Ok(())
    }

    fn broadcast(&mut self, root: usize, data: Bytes) -> Step {
        let ((node, place), (root_node, root_place)) = (self.here(), self.locate(root));
        let within_first = node == root_node && root_place != 0;
        if within_first {
            self.spread(root_place, data)?;
        }
        if place == 0 && self.leaders.len() > 1 {
            self.broadcast_between_nodes(root_node, data)?;
        }
        #[cfg(feature = "compression")]
        let within_first = within_first && !self.network.coder.is_some_and(|coder| coder.rounds());
        if within_first {
            Ok(())
        } else {
            self.spread(0, data)
        }
    }

    /// The step of a broadcast that crosses the network.
    fn broadcast_between_nodes(&self, root: usize, data: Bytes) -> Result<()> {
        match &self.network.link.leaders {
            #[cfg(feature = "compression")]
            _ if let Some(coder) = self.network.coder => coder.broadcast(
                &self.network,
                Team::new(self.leaders, self.here().0),
                root,
                data,
            ),
            Some(transport) if self.offloads => {
                transport.offload(Offload::Broadcast { root }, data)
            }
            _ => self
                .network
                .broadcast(Team::new(self.leaders, self.here().0), root, data),
        }
    }

    /// Gives the node's ranks the `data` of the one at the place `from`.
    fn spread(&mut self, from: usize, data: Bytes) -> Step {
        let place = self.here().1;
        let mut work = Work {
            longest: data.len(),
            root: from,
            ..Work::empty(Kind::Broadcast)
        };
        match place == from {
            true => work.send = Side::whole(data),
            false => work.receive = Side::only(from, data),
        }
        match &mut self.rounds {
            _ if self.near.len() == 1 => Ok(()),
            Some(rounds) => rounds.publish(&work),
            None => Ok(self
                .network
                .broadcast(Team::new(self.near, place), from, data)?),
        }
    }
}
