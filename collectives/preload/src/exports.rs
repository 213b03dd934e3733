//! The functions that take the place of MPI's.
//!
//! They let an exception from the program's own error handler pass, and never a panic of ours.

#![allow(non_snake_case, reason = "MPI's names")]

use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};

use alpaka::{Error, ErrorKind, Result};
use alpaka_collectives::mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op};
use alpaka_collectives::raw::Outcome;

use crate::communicators;
use crate::routes::{self, Reduce};
use crate::tally::{self, Function};

/// MPI's own, declared so that an exception may leave them.
mod next {
    use super::{MPI_Comm, MPI_Datatype, MPI_Op, c_int};

    #[rustfmt::skip]
    unsafe extern "C-unwind" {
        pub fn PMPI_Allreduce(_: *const u8, _: *mut u8, _: c_int, _: MPI_Datatype, _: MPI_Op, _: MPI_Comm) -> c_int;
        pub fn PMPI_Reduce(_: *const u8, _: *mut u8, _: c_int, _: MPI_Datatype, _: MPI_Op, _: c_int, _: MPI_Comm) -> c_int;
        pub fn PMPI_Bcast(_: *mut u8, _: c_int, _: MPI_Datatype, _: c_int, _: MPI_Comm) -> c_int;
        pub fn PMPI_Comm_call_errhandler(_: MPI_Comm, _: c_int) -> c_int;
        pub fn PMPI_Comm_free(_: *mut MPI_Comm) -> c_int;
        pub fn PMPI_Finalize() -> c_int;
    }
}

/// Tries `serve`, and calls `pass_on` if the ranks decline.
#[inline(always)]
fn route(
    function: Function,
    comm: MPI_Comm,
    serve: impl FnOnce() -> Result<Outcome>,
    pass_on: impl FnOnce() -> c_int,
) -> c_int {
    let attempt = || {
        let outcome = serve();
        function.count(!matches!(outcome, Ok(Outcome::Declined)));
        outcome.map_err(|error| explain(function, &error))
    };
    let code = match panic::catch_unwind(AssertUnwindSafe(attempt)) {
        Ok(Ok(Outcome::Served)) => return ffi::MPI_SUCCESS as c_int,
        Ok(Ok(Outcome::Declined)) => return pass_on(),
        Ok(Err(code)) => code,
        Err(_) => ffi::MPI_ERR_INTERN as c_int,
    };
    // SAFETY: the communicator is that of the program's call.
    unsafe { next::PMPI_Comm_call_errhandler(comm, code) };
    code
}

/// Logs `error`, which MPI's code for it could not tell, and returns that code.
#[cold]
fn explain(function: Function, error: &Error) -> c_int {
    alpaka::log::warn(format_args!("{}: {error}", function.name()));
    (match error.kind() {
        ErrorKind::Mismatch | ErrorKind::InvalidInput => ffi::MPI_ERR_ARG,
        ErrorKind::OutOfMemory => ffi::MPI_ERR_NO_MEM,
        _ => ffi::MPI_ERR_OTHER,
    }) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Allreduce(
    send: *const u8,
    receive: *mut u8,
    count: c_int,
    datatype: MPI_Datatype,
    operator: MPI_Op,
    comm: MPI_Comm,
) -> c_int {
    let call = Reduce::new(send, receive, count, datatype, operator, comm);
    // SAFETY: the program's arguments, as it gave them.
    unsafe {
        let pass_on = || next::PMPI_Allreduce(send, receive, count, datatype, operator, comm);
        route(Function::Allreduce, comm, || call.serve(None), pass_on)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Reduce(
    send: *const u8,
    receive: *mut u8,
    count: c_int,
    datatype: MPI_Datatype,
    operator: MPI_Op,
    root: c_int,
    comm: MPI_Comm,
) -> c_int {
    let call = Reduce::new(send, receive, count, datatype, operator, comm);
    // SAFETY: the program's arguments, as it gave them.
    unsafe {
        let pass_on = || next::PMPI_Reduce(send, receive, count, datatype, operator, root, comm);
        route(Function::Reduce, comm, || call.serve(Some(root)), pass_on)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Bcast(
    data: *mut u8,
    count: c_int,
    datatype: MPI_Datatype,
    root: c_int,
    comm: MPI_Comm,
) -> c_int {
    // SAFETY: the program's arguments, as it gave them.
    unsafe {
        let serve = || routes::broadcast(data, count, datatype, root, comm);
        let pass_on = || next::PMPI_Bcast(data, count, datatype, root, comm);
        route(Function::Broadcast, comm, serve, pass_on)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Comm_free(comm: *mut MPI_Comm) -> c_int {
    // SAFETY: the program's argument, which is read only if it is not null.
    unsafe {
        let handle = comm.as_ref().copied().unwrap_or(ffi::RSMPI_COMM_NULL);
        communicators::while_freeing(handle, || next::PMPI_Comm_free(comm))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Finalize() -> c_int {
    communicators::stop_serving();
    let mut rank = 0;
    // SAFETY: the world exists until MPI is finalised. Out of turn, both calls are MPI's errors.
    let code = unsafe {
        ffi::PMPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut rank);
        next::PMPI_Finalize()
    };
    _ = panic::catch_unwind(|| tally::report(rank));
    code
}
