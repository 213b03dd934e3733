//! Collectives that give every rank the same bits, on any device, over MPI or in one process.
//!
//! Start at [`Communicator`]. The ranks of a node meet in shared memory, and MPI (the feature
//! `mpi`) starts the job and carries what crosses nodes.
//!
//! ```
//! use alpaka_collectives::prelude::*;
//!
//! fn main() -> alpaka::Result<()> {
//!     Communicator::run_anywhere(2, |world| {
//!         let queue = Device::from_env()?.queue()?;
//!         let mut gradient = queue.upload(&vec![world.rank() as f32; 1000])?;
//!         world.allreduce_in_place(&mut gradient, Mean)?;
//!         println!("rank {}: the norm is {}", world.rank(), world.norm(&queue, &gradient)?);
//!         Ok(())
//!     })
//! }
//! ```
//!
//! Pieces of one buffer can be reduced while the next is computed:
//!
//! ```
//! use alpaka_collectives::prelude::*;
//!
//! Communicator::run_in_process(3, |world| {
//!     let queue = Device::from_env()?.queue()?;
//!     let mut pending = Vec::new();
//!     for mut bucket in queue.zeros::<f32>(4000)?.into_chunks(1000) {
//!         queue.fill(&mut bucket, world.rank() as f32)?;
//!         pending.push(world.start_allreduce(bucket, Mean));
//!     }
//!     for bucket in pending {
//!         assert_eq!(bucket.wait()?.to_vec()?, [1.0; 1000]);
//!     }
//!     Ok(())
//! })?;
//! # Ok::<(), alpaka::Error>(())
//! ```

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
