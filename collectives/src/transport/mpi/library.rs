//! Starting MPI, and keeping every call of ours away from its end.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use alpaka::{Error, ErrorKind, Result};
use mpi::ffi;
use parking_lot::{Mutex, RecursiveRwLock, RecursiveRwLockReadGuard};

use super::closing;

/// True once `MPI_Finalize` has begun. Each call holds it for reading.
static FINALIZED: RecursiveRwLock<bool> = RecursiveRwLock::new(false);

/// Whether a rank's own failure should end the job rather than wait for the others at exit.
static STUCK: AtomicBool = AtomicBool::new(false);

static STARTED_BY_US: AtomicBool = AtomicBool::new(false);

/// Proof that MPI is not finalised, and will not be while this lives.
pub(super) type Running = RecursiveRwLockReadGuard<'static, bool>;

fn finalized_error() -> Error {
    let message =
        "MPI has been finalised: drop communicators before the `Universe` that started it";
    Error::new(ErrorKind::Communication, message)
}

pub(super) fn running() -> Result<Running> {
    let finalized = FINALIZED.read();
    if *finalized {
        Err(finalized_error())
    } else {
        Ok(finalized)
    }
}

/// Turns the return code of the MPI function `name` into a `Result`.
pub(super) fn check(name: &str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let mut text = [0 as c_char; ffi::MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: the buffer has the size that MPI asks for, and its last byte stays 0.
    let text = unsafe {
        ffi::MPI_Error_string(code, text.as_mut_ptr(), &mut 0);
        CStr::from_ptr(text.as_ptr()).to_string_lossy()
    };
    Err(Error::new(
        ErrorKind::Communication,
        format!("{name} failed: {text}"),
    ))
}

/// Starts MPI unless the program has, and returns whether any thread may call it at any time.
///
/// Where not, it fails on all but MPI's main thread, unless it may `trust_threads`.
pub(super) fn start(trust_threads: bool) -> Result<bool> {
    static WATCHING: Mutex<bool> = Mutex::new(false);
    let mut watching = WATCHING.lock();
    if mpi::is_finalized() {
        return Err(finalized_error());
    }
    let mut level = 0;
    // SAFETY: MPI is started at most once, under the lock, and all pointers are valid or null
    // where null is allowed. The callback has the signature that MPI expects.
    unsafe {
        if !mpi::is_initialized() {
            // MPI's hwloc would load the system's OpenCL loader, in which SYCL then finds no device.
            // MPI_Init changes the environment too, so this asks nothing more of other threads.
            alpaka::if_oneapi! {
                libc::setenv(c"HWLOC_PLUGINS_BLACKLIST".as_ptr(), c"hwloc_opencl".as_ptr(), 0);
            }
            let (none, wanted) = (ptr::null_mut(), ffi::RSMPI_THREAD_MULTIPLE);
            check(
                "MPI_Init_thread",
                ffi::MPI_Init_thread(none, none.cast(), wanted, &mut level),
            )?;
            STARTED_BY_US.store(true, Ordering::Relaxed);
            libc::atexit(finalize_at_exit);
        }
        // Any thread may make these two calls.
        let mut is_main = 0;
        check("MPI_Query_thread", ffi::MPI_Query_thread(&mut level))?;
        check("MPI_Is_thread_main", ffi::MPI_Is_thread_main(&mut is_main))?;
        if level != ffi::RSMPI_THREAD_MULTIPLE && is_main == 0 && !trust_threads {
            return Err(super::wrong_thread());
        }
        if !mem::replace(&mut *watching, true) {
            // The attributes of MPI_COMM_SELF are deleted first thing in MPI_Finalize.
            let (mut key, none) = (0, ptr::null_mut());
            let made =
                ffi::MPI_Comm_create_keyval(Some(never_copy), Some(on_finalize), &mut key, none);
            check("MPI_Comm_create_keyval", made)?;
            check(
                "MPI_Comm_set_attr",
                ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, none),
            )?;
        }
        Ok(level == ffi::RSMPI_THREAD_MULTIPLE)
    }
}

/// Whether the program started MPI, and so probably has traffic of its own.
pub(super) fn is_the_programs() -> bool {
    !STARTED_BY_US.load(Ordering::Relaxed)
}

/// Notes that a rank was lost, so that `MPI_Finalize` might wait for ever.
pub(super) fn expect_no_clean_end() {
    STUCK.store(true, Ordering::Relaxed);
}

/// The copy callback of an attribute that a duplicate of its communicator does not get.
///
/// # Safety
///
/// Only MPI calls this.
pub unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes a valid flag.
    unsafe { *copied = 0 };
    ffi::MPI_SUCCESS as c_int
}

extern "C" fn on_finalize(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    let mut finalized = FINALIZED.write();
    *finalized = true;
    closing::close_all(&finalized);
    ffi::MPI_SUCCESS as c_int
}

extern "C" fn finalize_at_exit() {
    // Without MPI_Finalize the launcher ends the other ranks, which is what a lost job needs.
    if !mpi::is_finalized() && !STUCK.load(Ordering::Relaxed) {
        // SAFETY: we started MPI, and `on_finalize` waits for our calls on other threads.
        unsafe { ffi::MPI_Finalize() };
    }
}

/// Whether this MPI says that it takes pointers to the memory of `api`'s devices.
pub(super) fn takes_device_pointers(api: alpaka::AnyApi) -> bool {
    let query = match api {
        alpaka::AnyApi::Cuda => c"MPIX_Query_cuda_support",
        alpaka::AnyApi::Hip => c"MPIX_Query_rocm_support",
        _ => c"MPIX_Query_ze_support",
    };
    // Open MPI and MPICH name the query for AMD's devices differently.
    let alias = (api == alpaka::AnyApi::Hip).then_some(c"MPIX_Query_hip_support");
    let Ok(_running) = running() else {
        return false;
    };
    [query].into_iter().chain(alias).any(|name| {
        // SAFETY: where one of these extensions exists, it is `int (void)`.
        unsafe {
            let found = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            mem::transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(found)
                .is_some_and(|supported| supported() == 1)
        }
    })
}
