//! The few calls of the C library that are needed, since this crate is built without Cargo.

use std::ffi::{c_char, c_int, c_void};

pub const PAGE: usize = 4096;

unsafe extern "C" {
    fn mmap(
        at: usize,
        bytes: usize,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> isize;
    fn mprotect(at: usize, bytes: usize, protection: c_int) -> c_int;
    pub fn munmap(at: usize, bytes: usize) -> c_int;
    pub fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// Maps `closed` inaccessible bytes, then `open` usable ones, then an inaccessible page.
/// Both sizes are whole pages. Returns the start.
pub fn map_guarded(closed: usize, open: usize) -> Option<usize> {
    const PRIVATE_ANONYMOUS_NORESERVE: c_int = 0x4022;
    const READ_WRITE: c_int = 3;
    // SAFETY: the mapping is new, so nothing else is affected.
    unsafe {
        let start = usize::try_from(mmap(
            0,
            closed + open + PAGE,
            0,
            PRIVATE_ANONYMOUS_NORESERVE,
            -1,
            0,
        ))
        .ok()?;
        (mprotect(start + closed, open, READ_WRITE) == 0).then_some(start)
    }
}
