//! `libalpaka_preload.so`: our allreduce, reduce and broadcast for unmodified MPI programs.
//!
//! Build it with `--features mpi`, and name it in `LD_PRELOAD`. This crate only decides which calls
//! to serve; the algorithms are in `alpaka-collectives`.
//!
//! All ranks must take the same route, so a rank decides alone only on what MPI requires to match.
//! Whatever else may keep it from serving a call, it votes in the call's header.

#![cfg(all(feature = "mpi", target_os = "linux"))]

mod communicators;
mod exports;
mod family;
mod pairs;
mod pointers;
mod predefined;
mod routes;
mod sizes;
mod tally;
