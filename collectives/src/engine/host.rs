//! The choice of algorithm for data that the host can reach.

use super::Engine;
use crate::compression;
use crate::header::{Header, Kind};
use crate::link::Link;
use crate::network::agree::rides;
use crate::network::levels::Levels;
use crate::network::{HostArena, Network};
use crate::node::Found;
use crate::node::reduce::Reduce;
use crate::node::rounds::{Memory, Rounds, Step, Stop};
use crate::reduction::Reduction;
use crate::work::Work;

/// The ways to run a collective, as the log names them.
#[derive(Clone, Copy)]
pub(super) enum Algorithm {
    Slots,
    Slices,
    WhereItLies,
    WithHeader,
    Network,
    Offload,
    PinnedWindows,
    DevicePointers,
}

impl Algorithm {
    fn description(self) -> &'static str {
        match self {
            Self::Slots => "through shared memory",
            Self::Slices => "as a pipelined reduce-scatter and gather in shared memory",
            Self::WhereItLies => "in the communicator's buffers, with no staging",
            Self::WithHeader => {
                "with its header: shared memory in nodes, recursive doubling between them"
            }
            Self::Network => {
                "in windows over the network; reductions halve and double between nodes"
            }
            Self::Offload => {
                "with MPI's own collective between nodes, which gives up the fixed order"
            }
            Self::PinnedWindows => "from device memory, through pipelined pinned windows",
            Self::DevicePointers => "on device pointers, combined by the device's kernel",
        }
    }
}

#[inline]
fn rounds<'a>(
    link: &'a Link,
    memory: &'a mut Memory,
    header: Option<Header>,
    work: &Work,
) -> Option<Rounds<'a>> {
    Some(Rounds::new(
        link,
        link.node.as_ref()?,
        memory,
        header,
        work.kind.name(),
    ))
}

pub(super) fn network<'a>(link: &'a Link, arena: &'a HostArena, work: &Work) -> Network<'a> {
    Network {
        link,
        host: arena,
        arena,
        what: work.kind.name(),
        limited: false,
        #[cfg(feature = "compression")]
        coder: None,
    }
}

impl Engine<'_> {
    /// Names the algorithm in the log, the first time that a kind of collective uses it.
    #[inline]
    pub(super) fn note(&mut self, kind: Kind, bytes: usize, algorithm: Algorithm) {
        #[cold]
        fn log(link: &Link, kind: Kind, bytes: usize, algorithm: Algorithm) {
            if link.rank == 0 && (kind as u16) < Kind::Create as u16 {
                let name = kind.name();
                tracing::info!("{name} of {bytes} bytes runs {}", algorithm.description());
            }
        }
        let (logged, bit) = (&mut self.state.logged[kind as usize], 1 << algorithm as u16);
        if *logged & bit == 0 {
            *logged |= bit;
            log(self.link, kind, bytes, algorithm);
        }
    }

    /// Runs `work`, starting with the exchange of `header` unless that has been done.
    #[inline]
    pub(super) fn on_host(&mut self, work: &Work, header: Option<Header>) -> Step {
        let link = self.link;
        let Some(node) = link.only_node() else {
            return self.across_nodes(work, header);
        };
        let mut rounds = Rounds::new(link, node, &mut self.state.rounds, header, work.kind.name());
        let mut algorithm = Algorithm::Slots;
        match work.reduction {
            _ if work.kind == Kind::Barrier || header.is_some_and(|header| !header.is_plain()) => {
                rounds.exchange()?
            }
            Some(reduction) if work.is_scan() => {
                rounds.exchange()?;
                network(link, &self.state.arena, work).scan(work, reduction)?;
                algorithm = Algorithm::Network;
            }
            _ if rounds.swaps(work) => rounds.swap(work)?,
            Some(reduction) => {
                let (send, receive) = (work.send.bytes, work.receive.bytes);
                rounds.reduce(Reduce {
                    reduction,
                    send,
                    receive,
                    target: work.target(),
                    finish: Some(link.size),
                })?;
                let is_halved =
                    work.target().is_none() && rounds.halves(send.len(), reduction.element_size());
                if is_halved || rounds.slices(send.len()) {
                    algorithm = Algorithm::Slices;
                }
            }
            None => rounds.publish(work)?,
        }
        self.note(work.kind, work.longest, algorithm);
        Ok(())
    }

    #[inline(never)]
    fn across_nodes(&mut self, work: &Work, header: Option<Header>) -> Step {
        let link = self.link;
        let network = network(link, &self.state.arena, work);
        let offloads = Levels::offloads(link, work);
        if let Some(header) = header {
            let rider = (header.is_plain() && link.size > 1 && !offloads && rides(link, work))
                .then_some(work);
            #[cfg(feature = "compression")]
            let rider = rider.filter(|_| !self.state.compressor.weighs(link, work));
            let rounds = rounds(link, &mut self.state.rounds, None, work);
            let verdict = Network {
                limited: true,
                ..network
            }
            .agree(rounds, header, rider)?;
            if !verdict.is_plain() {
                return Err(Stop::Verdict(verdict));
            }
            if rider.is_some() {
                #[cfg(feature = "compression")]
                self.state.compressor.skip(link, work);
                self.note(work.kind, work.longest, Algorithm::WithHeader);
                return Ok(());
            }
        }
        #[cfg(feature = "compression")]
        let network = {
            let rounds = rounds(link, &mut self.state.rounds, None, work);
            let coder = self.state.compressor.choose(&network, rounds, work)?;
            Network { coder, ..network }
        };
        let rounds = rounds(link, &mut self.state.rounds, None, work);
        Levels::new(network, rounds, work, offloads).run(work)?;
        self.note(
            work.kind,
            work.longest,
            if offloads {
                Algorithm::Offload
            } else {
                Algorithm::Network
            },
        );
        Ok(())
    }

    /// A reduction of buffers that every rank can see.
    pub(super) fn where_it_lies(&mut self, work: &Work, found: &[Found; 2]) -> Step {
        if compression::applies(self.link, work.longest) || !self.lend_and_reduce(work, found)? {
            return self.on_host(work, None);
        }
        self.note(work.kind, work.longest, Algorithm::WhereItLies);
        Ok(())
    }

    /// Returns false, on the whole node, if its ranks have to stage their data after all.
    fn lend_and_reduce(&mut self, work: &Work, found: &[Found; 2]) -> Step<bool> {
        let link = self.link;
        let in_order =
            |reduction: &&Reduction| reduction.commutative || link.topology.keeps_rank_order();
        let state = &mut *self.state;
        let (Some(reduction), Some(mut rounds)) = (
            work.reduction.filter(in_order),
            rounds(link, &mut state.rounds, None, work),
        ) else {
            return Ok(false);
        };
        let (node, alone) = (rounds.node, link.only_node().is_some());
        let lent = rounds.lend(
            found,
            work.send.bytes.len(),
            if alone { 1 } else { 3 },
            &mut state.lent,
        )?;
        let Some(peers) = lent else {
            return Ok(false);
        };
        if work.kind != Kind::Allreduce {
            peers.reduce_into(
                reduction,
                work.send.range(link.rank).start,
                work.receive.bytes,
            );
        } else if alone {
            peers.reduce_slice(&rounds, reduction, node.size, Some(link.size));
        } else {
            peers.reduce_slice(&rounds, reduction, 1, None);
            rounds.meet(false)?;
            let result = peers.receive(0);
            if node.place == 0 {
                let offloads = Levels::offloads(link, work);
                Levels::new(network(link, &state.arena, work), None, work, offloads)
                    .among_leaders(reduction, result)?;
            }
            rounds.meet(false)?;
            work.receive.bytes.copy_from(result);
        }
        rounds.meet(false)?;
        Ok(true)
    }
}
