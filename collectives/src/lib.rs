//! Collectives that give every rank the same bits, on any device, over MPI or in one process.
//!
//! Start at [`Communicator`]. The ranks of a node meet in shared memory, and MPI (the feature
//! `mpi`) starts the job and carries what crosses nodes.

mod bytes;
mod communicator;
mod compression;
mod engine;
mod exchange;
mod header;
mod link;
mod messages;
mod network;
mod node;
mod options;
pub mod prelude;
pub mod raw;
mod reduction;
mod topology;
mod transport;
mod work;

pub use communicator::{Communicator, Owned, Pending, SharedBuffer};
#[cfg(feature = "compression")]
pub use compression::Traffic;
pub use compression::{Compression, CompressionChoice};
pub use exchange::{Migration, NeighbourExchange, Pattern};
#[cfg(feature = "mpi")]
pub use mpi;
pub use options::{BetweenNodes, Nodes, Options};

/// Runs the README's program as a test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
