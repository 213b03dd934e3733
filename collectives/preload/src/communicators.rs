//! Our communicator for each of the program's, made at the first call that could be served.
//!
//! It hangs on the program's as an attribute, which MPI deletes with it and never copies. Asking
//! MPI for an attribute takes as long as a short allreduce, so each thread remembers its last few.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::{panic, ptr};

use alpaka::Result;
use alpaka_collectives::mpi::{self, ffi};
use alpaka_collectives::{Communicator, Options, raw};

use crate::predefined::key;

/// The most communicators of ours in a process. Each takes shared memory, and one of MPI's
/// contexts, of which MPICH has 2048 for the program and us together.
const MOST: usize = 128;

const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

/// What becomes of the calls on a communicator: `None` if all go to MPI, and an error if all fail.
type Twin = Option<Result<Communicator>>;

/// Changes whenever what a thread remembers may have become wrong.
static EPOCH: AtomicU64 = AtomicU64::new(1);
static ALIVE: AtomicUsize = AtomicUsize::new(0);
static FINALIZING: AtomicBool = AtomicBool::new(false);

static KEY: LazyLock<c_int> = LazyLock::new(|| {
    crate::family::refuse_the_other();
    let (mut key, none) = (0, ptr::null_mut());
    // SAFETY: MPI runs, and the callbacks have the signatures that it expects.
    unsafe { ffi::PMPI_Comm_create_keyval(Some(raw::never_copy), Some(delete), &mut key, none) };
    key
});

#[derive(Clone, Copy)]
struct Remembered {
    handle: usize,
    epoch: u64,
    twin: *const Twin,
}

thread_local! {
    static RECENT: [Cell<Remembered>; 4] = const {
        [const { Cell::new(Remembered { handle: 0, epoch: 0, twin: ptr::null() }) }; 4]
    };
    /// The communicators that this thread is in the middle of freeing.
    static FREEING: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// Our communicator for `comm`, or `None` if its calls go to MPI. All its ranks call this.
///
/// # Safety
///
/// `comm` is live or null, and the result is not used after the program's call has returned.
#[inline]
pub(crate) unsafe fn find<'a>(comm: ffi::MPI_Comm) -> Option<&'a Result<Communicator>> {
    let (handle, epoch) = (key!(comm), EPOCH.load(Ordering::Acquire));
    let current = |entry: &Remembered| entry.handle == handle && entry.epoch == epoch;
    let remembered = RECENT.with(|recent| recent.iter().map(Cell::get).find(current));
    // SAFETY: a twin lives as long as its communicator, whose end would have changed the epoch.
    unsafe {
        let twin = match remembered {
            Some(entry) => entry.twin,
            None => look_up(comm, epoch)?,
        };
        (*twin).as_ref()
    }
}

#[cold]
unsafe fn look_up(comm: ffi::MPI_Comm, epoch: u64) -> Option<*const Twin> {
    let handle = key!(comm);
    let (mut twin, mut found) = (ptr::null_mut::<Twin>(), 0);
    // SAFETY: MPI runs, `comm` is live, and our attribute is a pointer to a twin.
    unsafe {
        if FINALIZING.load(Ordering::Acquire)
            || comm == ffi::RSMPI_COMM_NULL
            || !mpi::is_initialized()
            || FREEING.try_with(|all| all.borrow().contains(&handle)) == Ok(true)
            || ffi::PMPI_Comm_get_attr(comm, *KEY, (&raw mut twin).cast(), &mut found) != SUCCESS
        {
            return None;
        }
        if found == 0 {
            twin = Box::into_raw(Box::new(make(comm)));
            ffi::PMPI_Comm_set_attr(comm, *KEY, twin.cast());
        }
    }
    let newest = Remembered {
        handle,
        epoch,
        twin,
    };
    RECENT.with(|recent| recent.iter().fold(newest, |new, entry| entry.replace(new)));
    Some(twin)
}

unsafe fn make(comm: ffi::MPI_Comm) -> Twin {
    let (mut between_groups, mut size) = (0, 0);
    // SAFETY: `comm` is live, all its ranks are here, and the program keeps to its thread level.
    unsafe {
        ffi::PMPI_Comm_test_inter(comm, &mut between_groups);
        ffi::PMPI_Comm_size(comm, &mut size);
        if between_groups != 0 || size < 2 {
            return None;
        }
        let mut full = i32::from(ALIVE.fetch_add(1, Ordering::Relaxed) >= MOST);
        let (vote, int) = ((&raw mut full).cast(), ffi::RSMPI_INT32_T);
        let code = ffi::PMPI_Allreduce(raw::IN_PLACE, vote, 1, int, ffi::RSMPI_MAX, comm);
        if code != SUCCESS || full != 0 {
            ALIVE.fetch_sub(1, Ordering::Relaxed);
            return None;
        }
        Some(raw::communicator(comm, Options::from_env()))
    }
}

unsafe extern "C" fn delete(
    _: ffi::MPI_Comm,
    _: c_int,
    twin: *mut c_void,
    _: *mut c_void,
) -> c_int {
    EPOCH.fetch_add(1, Ordering::Release);
    let dropped = panic::catch_unwind(|| {
        // SAFETY: `look_up` made the box, and MPI deletes an attribute once.
        if unsafe { Box::from_raw(twin.cast::<Twin>()) }.is_some() {
            ALIVE.fetch_sub(1, Ordering::Relaxed);
        }
    });
    dropped.map_or(ffi::MPI_ERR_INTERN as c_int, |()| SUCCESS)
}

/// Runs `free`, which frees `comm`, with ours for it already gone.
///
/// The program's own attribute callbacks may still call collectives on `comm`. Left to MPI, ours
/// would go at some point among them, and could be made again on a handle about to be reused.
///
/// # Safety
///
/// `comm` is live or null.
pub(crate) unsafe fn while_freeing(comm: ffi::MPI_Comm, free: impl FnOnce() -> c_int) -> c_int {
    struct Mark;
    impl Drop for Mark {
        fn drop(&mut self) {
            _ = FREEING.try_with(|all| all.borrow_mut().pop());
        }
    }
    let (mut twin, mut found) = (ptr::null_mut::<Twin>(), 0);
    // SAFETY: MPI runs, or there would be no key. Freeing a predefined communicator is an error,
    // which leaves it as it was.
    unsafe {
        if let Some(&key) = LazyLock::get(&KEY)
            && !FINALIZING.load(Ordering::Acquire)
            && ![ffi::RSMPI_COMM_NULL, ffi::RSMPI_COMM_WORLD].contains(&comm)
            && ffi::PMPI_Comm_get_attr(comm, key, (&raw mut twin).cast(), &mut found) == SUCCESS
            && found != 0
        {
            ffi::PMPI_Comm_delete_attr(comm, key);
        }
    }
    _ = FREEING.try_with(|all| all.borrow_mut().push(key!(comm)));
    let _mark = Mark;
    free()
}

/// From now on every call goes to MPI, such as those of the callbacks that `MPI_Finalize` runs.
pub(crate) fn stop_serving() {
    FINALIZING.store(true, Ordering::Release);
    EPOCH.fetch_add(1, Ordering::Release);
}
