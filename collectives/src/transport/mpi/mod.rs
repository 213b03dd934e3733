//! Ranks that are the processes of an MPI job.
//!
//! This goes through `mpi::ffi`, because the safe layer of the `mpi` crate ties requests to scopes
//! and turns errors into panics.

mod closing;
mod library;

use std::ffi::c_int;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{mem, ptr};

use alpaka::{Error, Result};
use mpi::ffi;

use self::closing::Context;
pub use self::library::never_copy;
use self::library::{Running, check};
use super::{Channel, Offload, Request, Transport};
use crate::bytes::Bytes;
use crate::reduction::{Number, Operation, Reduction};

/// How long a rank's last transfers get to arrive after its notice, which may overtake them.
const GRACE: Duration = Duration::from_millis(500);

/// Which threads may call MPI.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Callers {
    Any,
    /// Any of the program's, which keeps to its thread level itself.
    Program,
    Only(ThreadId),
}

pub(crate) struct Mpi {
    context: Arc<Context>,
    callers: Callers,
}

impl Mpi {
    /// All ranks of the job. Starts MPI unless the program has.
    pub fn world() -> Result<Self> {
        // MPI allows one collective at a time on a communicator.
        static TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = TURN.lock();
        library::start(false)?;
        // SAFETY: the world exists while MPI runs.
        unsafe { Self::duplicate(ffi::RSMPI_COMM_WORLD, false) }
    }

    /// The number of ranks in the job.
    pub fn world_size() -> Result<usize> {
        let (_running, mut size) = (library::running()?, 0);
        // SAFETY: the world exists while MPI runs.
        check("MPI_Comm_size", unsafe {
            ffi::MPI_Comm_size(ffi::RSMPI_COMM_WORLD, &mut size)
        })?;
        Ok(size as usize)
    }

    /// A private copy of `comm`, so that our traffic never meets the program's.
    ///
    /// # Safety
    ///
    /// `comm` is a live communicator. With `trust_threads`, the program uses the result only as
    /// its MPI thread level allows it to use MPI.
    pub unsafe fn duplicate(comm: ffi::MPI_Comm, trust_threads: bool) -> Result<Self> {
        let any_thread = library::start(trust_threads)?;
        let _running = library::running()?;
        let mut between_groups = 0;
        // SAFETY: the caller vouches for `comm`, and the out-pointers are valid.
        unsafe {
            let callers = match (any_thread, trust_threads) {
                (true, _) => Callers::Any,
                (_, true) => Callers::Program,
                _ => Callers::Only(thread::current().id()),
            };
            check(
                "MPI_Comm_test_inter",
                ffi::MPI_Comm_test_inter(comm, &mut between_groups),
            )?;
            if between_groups != 0 {
                return Err(Error::invalid_input(
                    "collectives need an intra-communicator",
                ));
            }
            // Unlike MPI_Comm_dup, a split does not run the program's attribute callbacks.
            let mut copy = ffi::RSMPI_COMM_NULL;
            check("MPI_Comm_split", ffi::MPI_Comm_split(comm, 0, 0, &mut copy))?;
            Self::own(copy, callers)
        }
    }

    /// # Safety
    ///
    /// `comm` is live, and nobody else uses or frees it.
    unsafe fn own(comm: ffi::MPI_Comm, callers: Callers) -> Result<Self> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: by the contract above.
        unsafe {
            let handler = ffi::MPI_Comm_set_errhandler(comm, ffi::RSMPI_ERRORS_RETURN);
            check("MPI_Comm_set_errhandler", handler)?;
            check("MPI_Comm_rank", ffi::MPI_Comm_rank(comm, &mut rank))?;
            check("MPI_Comm_size", ffi::MPI_Comm_size(comm, &mut size))?;
        }
        let context = Arc::new(Context {
            comm,
            rank: rank as usize,
            size: size as usize,
            balance: 0.into(),
            notices: vec![OnceLock::new(); size as usize],
            announced: false.into(),
        });
        closing::opened(&context);
        closing::sweep();
        Ok(Self { context, callers })
    }

    /// Permission to call MPI now, from this thread.
    #[inline]
    fn enter(&self) -> Result<Running> {
        match self.callers {
            Callers::Only(owner) if owner != thread::current().id() => Err(wrong_thread()),
            _ => library::running(),
        }
    }
}

fn wrong_thread() -> Error {
    Error::invalid_input(
        "MPI was started without MPI_THREAD_MULTIPLE, so only its main thread can use a communicator",
    )
}

/// The place of MPI's request, which is an `int` or a pointer, within ours.
fn handle(request: &mut Request) -> *mut ffi::MPI_Request {
    const { assert!(size_of::<ffi::MPI_Request>() <= size_of::<usize>()) };
    ptr::from_mut(&mut request.handle).cast()
}

fn count(bytes: usize) -> c_int {
    c_int::try_from(bytes).expect("transfers are at most a window long")
}

/// MPI's names for a reduction, where its result differs from ours only by the order.
///
/// That leaves out NaN in min and max, and the narrow and unsigned cases that MPIs get wrong.
fn predefined(reduction: &Reduction) -> Option<(ffi::MPI_Datatype, ffi::MPI_Op)> {
    let (number, operation) = reduction.built_in()?;
    let signed = matches!(number, Number::I32 | Number::I64);
    // SAFETY: constants of MPI's.
    unsafe {
        let datatype = match number {
            Number::I32 => ffi::RSMPI_INT32_T,
            Number::I64 => ffi::RSMPI_INT64_T,
            Number::U32 => ffi::RSMPI_UINT32_T,
            Number::U64 => ffi::RSMPI_UINT64_T,
            Number::F32 => ffi::RSMPI_FLOAT,
            Number::F64 => ffi::RSMPI_DOUBLE,
        };
        let op = match operation {
            Operation::Sum | Operation::Mean => ffi::RSMPI_SUM,
            Operation::Product => ffi::RSMPI_PROD,
            Operation::Min if signed => ffi::RSMPI_MIN,
            Operation::Max if signed => ffi::RSMPI_MAX,
            Operation::Min | Operation::Max => return None,
        };
        Some((datatype, op))
    }
}

impl Transport for Mpi {
    fn name(&self) -> &'static str {
        "MPI"
    }

    fn rank(&self) -> usize {
        self.context.rank
    }

    fn size(&self) -> usize {
        self.context.size
    }

    fn machine(&self) -> Result<usize> {
        let _running = self.enter()?;
        let mut first = self.rank() as c_int;
        // SAFETY: the communicators are live, and the out-pointers valid.
        unsafe {
            let (mut shared, kind) = (ffi::RSMPI_COMM_NULL, ffi::RSMPI_COMM_TYPE_SHARED);
            let (comm, info) = (self.context.comm, ffi::RSMPI_INFO_NULL);
            check(
                "MPI_Comm_split_type",
                ffi::MPI_Comm_split_type(comm, kind, 0, info, &mut shared),
            )?;
            let told = ffi::PMPI_Bcast((&raw mut first).cast(), 1, ffi::RSMPI_INT32_T, 0, shared);
            ffi::MPI_Comm_free(&mut shared);
            check("MPI_Bcast", told)?;
        }
        Ok(first as usize)
    }

    fn in_process(&self) -> bool {
        false
    }

    fn allows_background_use(&self) -> bool {
        self.callers == Callers::Any
    }

    fn send(&self, to: usize, channel: Channel, data: Bytes) -> Result<Request> {
        let _running = self.enter()?;
        let mut request = Request {
            handle: 0,
            peer: to,
            receiving: false,
        };
        let (start, len, comm) = (data.as_ptr().cast(), count(data.len()), self.context.comm);
        // SAFETY: callers keep the memory until the request is complete or cancelled.
        check("MPI_Isend", unsafe {
            let (byte, tag) = (ffi::RSMPI_UINT8_T, channel as c_int);
            ffi::MPI_Isend(
                start,
                len,
                byte,
                to as c_int,
                tag,
                comm,
                handle(&mut request),
            )
        })?;
        self.context.balance.fetch_add(1, Ordering::Relaxed);
        Ok(request)
    }

    fn receive(&self, from: usize, channel: Channel, space: Bytes) -> Result<Request> {
        let _running = self.enter()?;
        let mut request = Request {
            handle: 0,
            peer: from,
            receiving: true,
        };
        let (start, len, comm) = (space.as_ptr().cast(), count(space.len()), self.context.comm);
        // SAFETY: callers keep the memory until the request is complete or cancelled.
        check("MPI_Irecv", unsafe {
            let (byte, tag) = (ffi::RSMPI_UINT8_T, channel as c_int);
            ffi::MPI_Irecv(
                start,
                len,
                byte,
                from as c_int,
                tag,
                comm,
                handle(&mut request),
            )
        })?;
        Ok(request)
    }

    fn test(&self, request: &mut Request) -> Result<Option<usize>> {
        let _running = self.enter()?;
        let (mut done, mut cancelled, mut len) = (0, 0, 0);
        // SAFETY: the request is ours, and a status is plain integers.
        unsafe {
            let mut status = mem::zeroed();
            check(
                "MPI_Test",
                ffi::MPI_Test(handle(request), &mut done, &mut status),
            )?;
            if done != 0 && request.receiving {
                ffi::MPI_Test_cancelled(&status, &mut cancelled);
                ffi::MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut len);
                self.context
                    .balance
                    .fetch_sub((cancelled == 0).into(), Ordering::Relaxed);
            }
        }
        Ok((done != 0).then_some(len as usize))
    }

    fn cancel(&self, request: &mut Request) -> bool {
        let Ok(_running) = self.enter() else {
            return false;
        };
        // SAFETY: the request is ours. MPIs do not cancel sends, so those can only complete.
        unsafe {
            if *handle(request) == ffi::RSMPI_REQUEST_NULL {
                return true;
            }
            if request.receiving {
                ffi::MPI_Cancel(handle(request));
            }
        }
        matches!(self.test(request), Ok(Some(_)))
    }

    fn usable_here(&self) -> Result<()> {
        self.enter().map(drop)
    }

    fn make_progress(&self) {
        if let Ok(_running) = self.enter() {
            self.context.read_notices();
            closing::sweep();
        }
    }

    fn announce_failure(&self) {
        if let Ok(_running) = self.enter() {
            self.context.announce();
        }
    }

    fn has_left(&self, rank: usize) -> bool {
        self.context.notices[rank]
            .get()
            .is_some_and(|since| since.elapsed() > GRACE)
    }

    fn takes_pointers_of(&self, device: alpaka::Device) -> bool {
        self.enter().is_ok()
            && device.kind().is_gpu()
            && library::takes_device_pointers(device.api())
    }

    fn give_up(&self) {
        library::expect_no_clean_end();
    }

    fn subgroup(&self, members: &[usize]) -> Result<Option<Box<dyn Transport>>> {
        let _running = self.enter()?;
        let place = members.iter().position(|&member| member == self.rank());
        // SAFETY: our communicator is live, and the new one is handed over whole.
        unsafe {
            let (color, key) = place.map_or((ffi::RSMPI_UNDEFINED, 0), |place| {
                (members[0] as c_int, place as c_int)
            });
            let mut comm = ffi::RSMPI_COMM_NULL;
            check(
                "MPI_Comm_split",
                ffi::MPI_Comm_split(self.context.comm, color, key, &mut comm),
            )?;
            let own = |_| Ok(Box::new(Self::own(comm, self.callers)?) as Box<dyn Transport>);
            place.map(own).transpose()
        }
    }

    fn abort(&self, code: i32) -> ! {
        library::expect_no_clean_end();
        if let Ok(_running) = self.enter() {
            // SAFETY: the world exists while MPI runs.
            unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, code) };
        }
        std::process::exit(code)
    }

    fn can_offload(&self, step: Offload) -> bool {
        !matches!(step, Offload::Allreduce(reduction) if predefined(reduction).is_none())
    }

    // The profiling names keep these calls out of a preloaded library, which may be ours.
    fn offload(&self, step: Offload, data: Bytes) -> Result<()> {
        let _running = self.enter()?;
        let (start, comm) = (data.as_ptr().cast(), self.context.comm);
        // SAFETY: the calls block, and the counts describe `data`.
        unsafe {
            match step {
                Offload::Broadcast { root } => {
                    let (len, byte) = (count(data.len()), ffi::RSMPI_UINT8_T);
                    check(
                        "MPI_Bcast",
                        ffi::PMPI_Bcast(start, len, byte, root as c_int, comm),
                    )
                }
                Offload::Allreduce(reduction) => {
                    let (datatype, op) = predefined(reduction).expect("`can_offload` said so");
                    let len = count(data.len() / reduction.element_size());
                    let code = ffi::PMPI_Allreduce(IN_PLACE, start, len, datatype, op, comm);
                    check("MPI_Allreduce", code)
                }
            }
        }
    }
}

/// `MPI_IN_PLACE`, a macro that bindgen leaves out: 1 in Open MPI, whose handles are pointers, and
/// -1 in MPICH and its relatives, whose handles are `int`s.
pub const IN_PLACE: *const std::ffi::c_void =
    ptr::without_provenance(if size_of::<ffi::MPI_Comm>() == size_of::<c_int>() {
        usize::MAX
    } else {
        1
    });

impl Drop for Mpi {
    fn drop(&mut self) {
        // Where this thread may not call MPI, the communicator is closed at MPI_Finalize.
        if let Ok(_running) = self.enter() {
            // The program may now wait in MPI calls of its own, where no later notice could be sent.
            if self.callers != Callers::Program && library::is_the_programs() {
                self.context.announce();
            }
            closing::close(&self.context);
            closing::sweep();
        }
    }
}
