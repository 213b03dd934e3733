//! Finds, installs and drives the outside tools that the tests, the benchmarks and xtask share.

mod hosts;
mod mpi;
mod peers;
mod process;

pub use hosts::Hosts;
pub use mpi::{Family, Mpi};
pub use peers::{Peer, cache_folder, pip_install};
pub use process::{append, cargo, on_path, output, run};
