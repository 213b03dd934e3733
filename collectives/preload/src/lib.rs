//! `libalpaka_preload.so`: our allreduce, reduce and broadcast for unmodified MPI programs.
//!
//! Build it with `--features mpi`, and name it in `LD_PRELOAD`. This crate only decides which calls
//! to serve; the algorithms are in `alpaka-collectives`.
//!
//! All ranks must take the same route, so a rank decides alone only on what MPI requires to match.
//! Whatever else may keep it from serving a call, it votes in the call's header.

#![cfg(target_os = "linux")]

#[cfg(feature = "mpi")]
mod communicators;
#[cfg(feature = "mpi")]
mod exports;
#[cfg(feature = "mpi")]
mod family;
#[cfg(feature = "mpi")]
mod pairs;
#[cfg(feature = "mpi")]
mod pointers;
#[cfg(feature = "mpi")]
mod predefined;
#[cfg(feature = "mpi")]
mod routes;
#[cfg(feature = "mpi")]
mod sizes;
#[cfg(feature = "mpi")]
mod tally;

#[cfg(not(feature = "mpi"))]
use {alpaka_collectives as _, libc as _, num_complex as _, rustc_hash as _, tracing as _};

/// A build without MPI says so as it loads, rather than doing nothing in silence.
#[cfg(not(feature = "mpi"))]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn warn() {
        alpaka::log::warn("libalpaka_preload.so was built without `--features mpi`: it is idle");
    }
    warn
};
