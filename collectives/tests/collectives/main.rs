//! The collectives against sequential references: on in-process ranks, and under MPI.

mod asynchrony;
#[cfg(feature = "compression")]
mod compression;
mod failures;
mod messages;
mod misuse;
#[cfg(feature = "mpi")]
mod mpi;
mod neighbours;
mod operations;
mod order;
mod perf;
mod reference;
mod resources;
mod support;

#[global_allocator]
static ALLOCATOR: alpaka_testkit::CountingAllocator = alpaka_testkit::CountingAllocator;
