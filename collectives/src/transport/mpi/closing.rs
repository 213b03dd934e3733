//! Leaving an MPI communicator without waiting for the others, and without leaving them waiting.
//!
//! A message that nobody received would turn up in a later communicator, which reuses the context.
//! So a rank that leaves keeps receiving until a non-blocking sum of messages sent less messages
//! received is zero, and frees the communicator only then, or once all ranks are finalising and no
//! later one can come. If the others are slow to leave, they
//! may be waiting for this rank, and it sends them a notice.
//!
//! Every function here is called with MPI running, on a thread that may use it.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use mpi::ffi;
use parking_lot::Mutex;

/// Whether this rank has reached `MPI_Finalize`.
static ENDING: AtomicBool = AtomicBool::new(false);

const NOTICE_TAG: c_int = 100;

/// How long a rank that has left expects the others to take to follow.
const PATIENCE: Duration = Duration::from_millis(500);

/// A communicator of our own, with the books that closing it needs.
pub(super) struct Context {
    pub comm: ffi::MPI_Comm,
    pub rank: usize,
    pub size: usize,
    /// Messages sent less messages received, on this rank.
    pub balance: AtomicI64,
    /// When each rank's notice came.
    pub notices: Vec<OnceLock<Instant>>,
    pub announced: AtomicBool,
}

// SAFETY: the handle is used only on threads that MPI's thread level allows.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// Sends every other rank a notice, once.
    pub fn announce(&self) {
        if self.announced.swap(true, Ordering::Relaxed) {
            return;
        }
        for to in (0..self.size).filter(|&to| to != self.rank) {
            self.balance.fetch_add(1, Ordering::Relaxed);
            // SAFETY: an empty message uses no memory, so its request can be freed at once.
            unsafe {
                let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
                ffi::MPI_Isend(
                    ptr::null(),
                    0,
                    byte,
                    to as c_int,
                    NOTICE_TAG,
                    self.comm,
                    &mut request,
                );
                ffi::MPI_Request_free(&mut request);
            }
        }
    }

    pub fn read_notices(&self) {
        while let Some(from) = self.discard(NOTICE_TAG) {
            self.notices[from].get_or_init(Instant::now);
        }
    }

    /// Receives and drops one message with `tag`, if there is one, and returns who sent it.
    fn discard(&self, tag: c_int) -> Option<usize> {
        // SAFETY: a matched probe hands the message to us alone, and the buffer has its length.
        unsafe {
            let (mut found, mut len, mut status) = (0, 0, mem::zeroed::<ffi::MPI_Status>());
            let (mut message, byte) = (ffi::RSMPI_MESSAGE_NULL, ffi::RSMPI_UINT8_T);
            let any = ffi::RSMPI_ANY_SOURCE;
            ffi::MPI_Improbe(any, tag, self.comm, &mut found, &mut message, &mut status);
            if found == 0 {
                return None;
            }
            ffi::MPI_Get_count(&status, byte, &mut len);
            let mut space = Vec::<u8>::with_capacity(len as usize);
            let ignore = ffi::RSMPI_STATUS_IGNORE;
            ffi::MPI_Mrecv(space.as_mut_ptr().cast(), len, byte, &mut message, ignore);
            self.balance.fetch_sub(1, Ordering::Relaxed);
            Some(status.MPI_SOURCE as usize)
        }
    }
}

struct Closing {
    context: Arc<Context>,
    since: Instant,
    /// The sums that have completed. Only the first may miss a notice.
    sums: usize,
    /// This rank's balance and whether it is ending, and their totals, at a fixed address for MPI.
    cells: *mut [[i64; 2]; 2],
    request: ffi::MPI_Request,
}

// SAFETY: it owns `cells`, and uses its handles as `Context` does.
unsafe impl Send for Closing {}

impl Closing {
    fn new(context: Arc<Context>) -> Self {
        let cells = Box::into_raw(Box::default());
        // SAFETY: a constant of MPI's.
        let request = unsafe { ffi::RSMPI_REQUEST_NULL };
        let mut closing = Self {
            context,
            since: Instant::now(),
            sums: 0,
            cells,
            request,
        };
        closing.start_sum();
        closing
    }

    fn start_sum(&mut self) {
        let Context { comm, balance, .. } = &*self.context;
        // SAFETY: no sum is in flight, and the cells are freed only after the last one.
        unsafe {
            let (mine, total) = (&raw mut (*self.cells)[0], &raw mut (*self.cells)[1]);
            *mine = [
                balance.load(Ordering::Relaxed),
                ENDING.load(Ordering::Relaxed).into(),
            ];
            let (int, sum) = (ffi::RSMPI_INT64_T, ffi::RSMPI_SUM);
            ffi::MPI_Iallreduce(
                mine.cast(),
                total.cast(),
                2,
                int,
                sum,
                *comm,
                &mut self.request,
            );
        }
    }

    /// Takes a step, and returns whether the communicator is freed.
    fn advance(&mut self) -> bool {
        // SAFETY: the request is ours, and the cells are read once it is complete.
        unsafe {
            while self.context.discard(ffi::RSMPI_ANY_TAG).is_some() {}
            let mut done = 0;
            ffi::MPI_Test(&mut self.request, &mut done, ffi::RSMPI_STATUS_IGNORE);
            if done == 0 {
                if self.sums == 0 && self.since.elapsed() > PATIENCE {
                    self.context.announce();
                }
                return false;
            }
            self.sums += 1;
            // A receive that was abandoned takes its message without being counted.
            let [unreceived, ending] = (*self.cells)[1];
            if self.sums == 1 || (unreceived != 0 && ending != self.context.size as i64) {
                self.start_sum();
                return false;
            }
            drop(Box::from_raw(self.cells));
            ffi::MPI_Comm_free(&mut { self.context.comm });
            true
        }
    }
}

struct Contexts {
    open: Vec<Arc<Context>>,
    closing: Vec<Closing>,
}

static CONTEXTS: Mutex<Contexts> = Mutex::new(Contexts {
    open: Vec::new(),
    closing: Vec::new(),
});

pub(super) fn opened(context: &Arc<Context>) {
    CONTEXTS.lock().open.push(context.clone());
}

pub(super) fn close(context: &Arc<Context>) {
    let mut contexts = CONTEXTS.lock();
    contexts.open.retain(|open| !Arc::ptr_eq(open, context));
    contexts.closing.push(Closing::new(context.clone()));
}

/// Lets every communicator that is closing take a step, and returns whether any is left.
pub(super) fn sweep() -> bool {
    CONTEXTS.try_lock().is_none_or(|mut contexts| {
        contexts.closing.retain_mut(|closing| !closing.advance());
        !contexts.closing.is_empty()
    })
}

/// Closes what the program left open, and waits for the other ranks, as `MPI_Finalize` will.
pub(super) fn close_all(_exclusive: &bool) {
    ENDING.store(true, Ordering::Relaxed);
    let open = CONTEXTS.lock().open.clone();
    open.iter().for_each(close);
    while sweep() {
        thread::sleep(Duration::from_micros(100));
    }
}
