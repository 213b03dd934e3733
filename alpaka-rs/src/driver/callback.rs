//! Handing a [`HostTask`] to a C interface.

use super::HostTask;
use crate::Result;
use std::ffi::c_void;

/// Gives `queue` a function and its argument. If `queue` succeeds, it has arranged for one call.
pub(super) fn hand_over(
    task: HostTask,
    queue: impl FnOnce(Option<unsafe extern "C" fn(*mut c_void)>, *mut c_void) -> Result<()>,
) -> Result<()> {
    unsafe extern "C" fn run(task: *mut c_void) {
        // SAFETY: this is the one call, with the box made below.
        unsafe { Box::from_raw(task.cast::<HostTask>())() };
    }
    let task = Box::into_raw(Box::new(task));
    // SAFETY: after a failure `run` is never called, so the box is still ours.
    queue(Some(run), task.cast()).inspect_err(|_| drop(unsafe { Box::from_raw(task) }))
}
