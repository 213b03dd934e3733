//! A failed check in a kernel that runs natively.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

use crate::{Error, ErrorKind, Result};

/// What [`fail`] unwinds with.
struct Failure(String, &'static Location<'static>);

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

/// `panic!` in device code. Inside a launch it prints nothing, since the launch returns an error.
#[cold]
#[inline(never)]
#[track_caller]
pub fn fail(message: impl FnOnce() -> String) -> ! {
    raise(message())
}

#[track_caller]
fn raise(message: String) -> ! {
    if cfg!(panic = "unwind") && IN_KERNEL.get() {
        resume_unwind(Box::new(Failure(message, Location::caller())))
    }
    panic!("{message}")
}

/// Notes that this thread only runs parts of launches, whose callers report its failures.
pub(crate) fn become_worker() {
    IN_KERNEL.set(true);
}

/// Runs the kernel `name` on this thread, and turns a panic into an error.
#[inline(always)]
pub(super) fn run(name: &str, kernel: impl FnOnce()) -> Result<()> {
    let outer = IN_KERNEL.replace(true);
    // The outputs are plain data, which a failure leaves unspecified but valid.
    let outcome = catch_unwind(AssertUnwindSafe(kernel));
    IN_KERNEL.set(outer);
    outcome.map_err(|payload| from_panic(name, &*payload))
}

#[cold]
fn from_panic(name: &str, payload: &(dyn Any + Send)) -> Error {
    let message = match payload.downcast_ref() {
        Some(Failure(text, at)) => describe(name, at.file(), at.line(), text),
        None => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            format!("kernel `{name}` failed: {}", text.unwrap_or("it panicked"))
        }
    };
    Error::new(ErrorKind::Kernel, message)
}

/// The message of a failure on any device.
pub(super) fn describe(kernel: &str, file: &str, line: u32, text: &str) -> String {
    format!("kernel `{kernel}` failed at {file}:{line}: {text}")
}
