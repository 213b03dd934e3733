//! A rank's connections to the others, and how it waits for them.

use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{hint, thread};

use alpaka::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use crate::Options;
use crate::messages::Post;
use crate::node::Node;
use crate::options::BetweenNodes;
use crate::topology::{Topology, name_ranks};
use crate::transport::Transport;

/// Polls before the first yield: a few microseconds, which covers a peer that is on its way.
const SPINS: u32 = 400;

/// Yields between turns for MPI and for tagged messages.
const YIELDS_PER_TURN: u32 = 16;

/// How long a rank yields before it starts to sleep, and to look for peers that are gone.
const AWAKE: Duration = Duration::from_millis(10);

const LONGEST_SLEEP: Duration = Duration::from_millis(1);
const BETWEEN_HEALTH_CHECKS: Duration = Duration::from_millis(50);

/// When a wait first says who is missing. It says so again each time its length has doubled.
const FIRST_REPORT: Duration = Duration::from_secs(5);

/// What a rank waits for.
#[derive(Clone, Copy)]
pub(crate) struct Awaited<'a> {
    /// The operation, for messages.
    pub what: &'static str,
    /// Whether a given rank is still missing.
    pub missing: &'a dyn Fn(usize) -> bool,
    /// Whether the user's time limit applies. It does until the ranks are known to have arrived.
    pub limited: bool,
}

pub(crate) struct Link {
    /// Declared before `transport`, whose requests it holds.
    pub post: Mutex<Post>,
    pub transport: Box<dyn Transport>,
    /// The transport among the nodes' first ranks, on those ranks, if it is to run their step.
    pub leaders: Option<Box<dyn Transport>>,
    pub topology: Topology,
    /// The shared memory of this rank's node, unless it is alone there.
    pub node: Option<Node>,
    pub options: Options,
    pub rank: usize,
    pub size: usize,
    /// Whether this machine has more ranks than cores, so that spinning only delays the others.
    pub crowded: bool,
    /// This rank's machine and part of it, which a communicator made from this one keeps.
    pub home: [u64; 2],
    failure: OnceLock<Error>,
}

impl Link {
    /// A link on which every rank is a node of its own, until it has found its neighbours.
    pub fn new(transport: Box<dyn Transport>, options: Options) -> Self {
        let (rank, size) = (transport.rank(), transport.size());
        Self {
            post: Mutex::default(),
            transport,
            leaders: None,
            topology: Topology::new(0..size),
            node: None,
            options,
            rank,
            size,
            crowded: true,
            home: [0; 2],
            failure: OnceLock::new(),
        }
    }

    /// The node and the place there of `rank`, if it shares memory with this one.
    #[inline]
    pub fn neighbour(&self, rank: usize) -> Option<(&Node, usize)> {
        let near = self.topology.node_of(rank) == self.topology.node_of(self.rank);
        self.node
            .as_ref()
            .filter(|_| near)
            .map(|node| (node, self.topology.place_of(rank)))
    }

    /// The shared memory, if all ranks meet there.
    #[inline]
    pub fn only_node(&self) -> Option<&Node> {
        self.node.as_ref().filter(|node| node.size == self.size)
    }

    /// Fails if an earlier call left the ranks out of step.
    #[inline]
    pub fn usable(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| {
            let message = format!("this communicator failed earlier: {failure}");
            Err(Error::new(ErrorKind::Communication, message))
        })
    }

    /// Takes this rank out of the communicator for good, so that nobody waits for it.
    #[cold]
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error.clone());
        self.node.iter().for_each(Node::leave);
        self.transport.announce_failure();
        // A rank that is inside MPI's own collective reads no notice.
        if self.options.between_nodes == BetweenNodes::Mpi {
            self.transport.give_up();
        }
        error
    }

    /// Polls `ready` until it is true: spinning, then yielding, then sleeping.
    #[inline]
    pub fn wait(&self, awaited: Awaited, mut ready: impl FnMut() -> Result<bool>) -> Result<()> {
        let mut failure = None;
        if self.spin(|| {
            ready()
                .map_err(|error| failure = Some(error))
                .unwrap_or(true)
        }) {
            return failure.map_or(Ok(()), Err);
        }
        self.wait_politely(awaited, &mut ready)
    }

    /// The first part of a [`wait`](Self::wait). Returns whether `ready` came true.
    #[inline(always)]
    pub fn spin(&self, mut ready: impl FnMut() -> bool) -> bool {
        for _ in 0..if self.crowded { 1 } else { SPINS } {
            if ready() {
                return true;
            }
            hint::spin_loop();
        }
        false
    }

    /// The rest of a [`wait`](Self::wait).
    #[inline(never)]
    pub fn wait_politely(
        &self,
        awaited: Awaited,
        ready: &mut dyn FnMut() -> Result<bool>,
    ) -> Result<()> {
        let mut start = None;
        let (mut next_check, mut next_report) = (AWAKE, FIRST_REPORT);
        loop {
            let waited = start.map_or(Duration::ZERO, |start: Instant| start.elapsed());
            if waited < AWAKE {
                for _ in 0..YIELDS_PER_TURN {
                    thread::yield_now();
                    if ready()? {
                        return Ok(());
                    }
                }
            } else {
                // A small share of the wait so far, so that waking late costs little.
                thread::sleep((waited / 128).min(LONGEST_SLEEP));
            }
            start.get_or_insert_with(Instant::now);
            self.take_turn();
            self.usable()?;
            let mut trouble = None;
            if waited >= next_check {
                next_check = waited + BETWEEN_HEALTH_CHECKS;
                trouble = self.trouble(awaited, waited);
            }
            // A peer may have done its part just before it left, so this comes after the check.
            if ready()? {
                return Ok(());
            }
            if let Some((_, error)) = trouble.filter(|(rank, _)| (awaited.missing)(*rank)) {
                return Err(error);
            }
            if waited >= next_report {
                next_report *= 2;
                // A subscriber's panic must not end a wait while transfers point into the caller's memory.
                let report = self.describe(awaited, waited);
                drop(std::panic::catch_unwind(|| alpaka::log::warn(report)));
            }
        }
    }

    /// Moves the traffic that a missing rank may itself be waiting for.
    pub fn take_turn(&self) {
        self.transport.make_progress();
        if let Some(mut post) = self.post.try_lock() {
            post.take_turn(self);
        }
    }

    /// A missing rank for which it is no use waiting longer, and why.
    fn trouble(&self, awaited: Awaited, waited: Duration) -> Option<(usize, Error)> {
        let mut missing = (0..self.size).filter(|&rank| (awaited.missing)(rank));
        let gone = missing
            .clone()
            .find_map(|rank| Some((rank, self.fate(rank)?)));
        if let Some((rank, fate)) = gone {
            let message = format!(
                "{} on rank {} needs rank {rank}, {fate}",
                awaited.what, self.rank
            );
            return Some((rank, Error::new(ErrorKind::Communication, message)));
        }
        let limit = self
            .options
            .timeout
            .filter(|limit| awaited.limited && waited >= *limit)?;
        let message = format!(
            "{} (the time limit is {limit:?})",
            self.describe(awaited, waited)
        );
        let rank = missing.next()?;
        self.transport.give_up();
        Some((rank, Error::new(ErrorKind::Timeout, message)))
    }

    /// What became of `rank`, if it will take no further part.
    fn fate(&self, rank: usize) -> Option<&'static str> {
        const LEFT: &str = "which has left the communicator: it returned, failed or panicked";
        match self.neighbour(rank) {
            Some((node, place)) if node.has_left(place) => Some(LEFT),
            Some((node, place)) if node.has_died(place) => {
                self.transport.give_up();
                Some("whose process has died")
            }
            _ => self.transport.has_left(rank).then_some(LEFT),
        }
    }

    fn describe(&self, awaited: Awaited, waited: Duration) -> String {
        let missing: Vec<usize> = (0..self.size)
            .filter(|&rank| (awaited.missing)(rank))
            .collect();
        let (what, seconds, ranks) = (awaited.what, waited.as_secs_f64(), name_ranks(&missing));
        format!(
            "{what} on rank {} has waited {seconds:.1} s for {ranks}",
            self.rank
        )
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.post.get_mut().close(&*self.transport);
        self.node.iter().for_each(Node::release);
    }
}
