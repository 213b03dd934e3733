//! The settings of a communicator.

use std::num::NonZeroUsize;
use std::time::Duration;

use alpaka::{Result, settings};

use crate::{Compression, CompressionChoice};

/// How a communicator works. Each field has a variable, which [`Options::from_env`] reads.
///
/// All ranks must give the same `between_nodes`, `nodes`, `compression` and `compression_choice`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// `ALPAKA_TIMEOUT`, in seconds: how long to wait for another rank to arrive. No limit by default.
    pub timeout: Option<Duration>,
    /// `ALPAKA_BETWEEN_NODES`: whose algorithm runs between nodes.
    pub between_nodes: BetweenNodes,
    /// `ALPAKA_NODES`: which ranks share memory.
    pub nodes: Nodes,
    /// `ALPAKA_MPI_DEVICE`: whether MPI is given pointers to device memory. `None` asks MPI.
    pub device_pointers: Option<bool>,
    /// `ALPAKA_COMPRESSION`: how traffic between nodes may be compressed.
    pub compression: Compression,
    /// `ALPAKA_COMPRESSION_CHOICE`: whether the ranks decide for each message.
    pub compression_choice: CompressionChoice,
}

/// Whose algorithm combines and spreads data between nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BetweenNodes {
    /// `fixed`: ours, with its one order of combination.
    #[default]
    Fixed,
    /// `mpi`: MPI's own allreduce and broadcast, for fabrics that offload them. **This gives up
    /// the fixed order**: float results may then change with the length and from run to run.
    Mpi,
}

/// Which ranks count as one node. Anything but the default splits machines into several nodes,
/// to try a placement on one machine or to keep shared memory within a socket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Nodes {
    /// `auto`: the ranks of one machine.
    #[default]
    Machines,
    /// `block:N`: runs of this many ranks.
    Block(NonZeroUsize),
    /// `cyclic:N`: ranks are dealt round this many nodes.
    Cyclic(NonZeroUsize),
    /// `0,0,1`: a node number for each rank.
    Listed(Vec<usize>),
}

impl Nodes {
    /// A number that is equal for ranks that may share a node, or `None` if the list lacks `rank`.
    pub(crate) fn of(&self, rank: usize) -> Option<usize> {
        match self {
            Self::Machines => Some(0),
            Self::Block(ranks) => Some(rank / *ranks),
            Self::Cyclic(nodes) => Some(rank % *nodes),
            Self::Listed(nodes) => nodes.get(rank).copied(),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text.split_once(':') {
            Some(("block", ranks)) => ranks.trim().parse().ok().map(Self::Block),
            Some(("cyclic", nodes)) => nodes.trim().parse().ok().map(Self::Cyclic),
            _ if text == "auto" => Some(Self::Machines),
            _ => text
                .split(',')
                .map(|node| node.trim().parse().ok())
                .collect::<Option<_>>()
                .map(Self::Listed),
        }
    }
}

impl Options {
    /// The options that the `ALPAKA_*` variables give.
    pub fn from_env() -> Result<Self> {
        alpaka::log::init()?;
        let seconds = |text: &str| match text {
            "off" => Some(None),
            _ => Duration::try_from_secs_f64(text.parse().ok()?)
                .ok()
                .filter(|time| !time.is_zero())
                .map(Some),
        };
        let between_nodes = [("fixed", BetweenNodes::Fixed), ("mpi", BetweenNodes::Mpi)];
        let nodes = "auto, block:RANKS, cyclic:NODES, or a node number for each rank, as in 0,0,1";
        let device_pointers = [("auto", None), ("on", Some(true)), ("off", Some(false))];
        Ok(Self {
            timeout: settings::read(
                "ALPAKA_TIMEOUT",
                "a positive number of seconds, or off",
                seconds,
            )?
            .flatten(),
            between_nodes: settings::choice("ALPAKA_BETWEEN_NODES", &between_nodes)?
                .unwrap_or_default(),
            nodes: settings::read("ALPAKA_NODES", nodes, Nodes::parse)?.unwrap_or_default(),
            device_pointers: settings::choice("ALPAKA_MPI_DEVICE", &device_pointers)?.flatten(),
            compression: Compression::from_env()?,
            compression_choice: CompressionChoice::from_env()?,
        })
    }

    /// A digest of what must be the same on all ranks.
    pub(crate) fn shared_terms(&self) -> u64 {
        let compression = (self.compression.to_string(), self.compression_choice);
        crate::header::digest((self.between_nodes, &self.nodes, compression))
    }
}
