//! Refusing a program that was built on the other MPI, whose handles mean nothing to us.

use std::ffi::{CStr, c_int};

use alpaka_collectives::mpi::ffi;

/// Each family's name, a symbol that only its binary interface has, and Debian's compiler for it.
const FAMILIES: [(&str, &CStr, &str); 2] = [
    ("Open MPI", c"ompi_mpi_comm_world", "mpicc.openmpi"),
    ("MPICH", c"MPIR_Dup_fn", "mpicc.mpich"),
];

/// The family of this build. MPICH's handles are `int`s, and Open MPI's are pointers.
const OURS: usize = (size_of::<ffi::MPI_Comm>() == size_of::<c_int>()) as usize;

/// Runs as the library loads: with two MPIs in a process, even `MPI_Init` may reach the wrong one.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = refuse_the_other;

/// Ends the process if the other family's library is in it.
pub(crate) extern "C" fn refuse_the_other() {
    let ((ours, ..), (theirs, symbol, compiler)) = (FAMILIES[OURS], FAMILIES[1 - OURS]);
    // SAFETY: the name ends in a zero, and the result is only compared.
    if unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.is_null() {
        // SAFETY: this takes back the failure, which the program's own `dlerror` must not see.
        unsafe { libc::dlerror() };
        return;
    }
    alpaka::log::warn(format_args!(
        "libalpaka_preload.so was built for {ours}, but this program uses {theirs}. Build it again, \
         in a target folder of its own, with MPICC set to that MPI's compiler (such as {compiler})."
    ));
    // SAFETY: it ends the process, and runs no handler of libraries that are not set up yet.
    unsafe { libc::_exit(1) }
}
