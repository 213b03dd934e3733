//! Setting a variable for the length of a call, in a program that may have threads.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

/// Runs `call` with the entry `NAME=value` added to the environment.
///
/// `setenv` may free the array that another thread's `getenv` is reading. This instead swaps in a
/// copy, and frees neither.
pub(crate) fn with_entry<R>(entry: CString, call: impl FnOnce() -> R) -> R {
    // SAFETY: `environ` is aligned, and is null or points to an array that ends in null. Changing it
    // while other threads run is what the callers of `set_var` promise not to do.
    let (variable, old, mut entries) = unsafe {
        let variable = AtomicPtr::from_ptr(&raw mut environ);
        let old = variable.load(Ordering::Acquire);
        let all = (0..).map_while(|index| (!old.is_null()).then(|| *old.add(index)));
        (
            variable,
            old,
            Vec::from_iter(all.take_while(|entry| !entry.is_null())),
        )
    };
    entries.extend([entry.into_raw(), null_mut()]);
    let new = entries.leak().as_mut_ptr();
    variable.store(new, Ordering::Release);
    let result = call();
    // If the call changed the environment itself, that stays.
    _ = variable.compare_exchange(new, old, Ordering::Release, Ordering::Relaxed);
    result
}
