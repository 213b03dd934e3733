//! Memory that a launch provides. These functions exist only in the device arm of `on_host!`: the
//! host arm uses the stack or a `Vec`.
//!
//! A length here is a constant, or arithmetic on the kernel's arguments, without `mut` variables, that the
//! host can repeat.

use crate::{Element, device};

/// An uninitialised array of `len` elements that the threads of a block share, aligned to 16 bytes.
/// Each place that calls this has its own.
#[device(unsafe faces)]
pub unsafe fn shared<T: Element>(len: usize) -> *mut T {
    intrinsic!(shared::<T>(len))
}

/// An array of `len` elements in device memory that all blocks share, aligned to 16 bytes, with unspecified
/// bytes in it. Each place that calls this has its own.
#[device(unsafe faces)]
pub unsafe fn scratch<T: Element>(len: usize) -> *mut T {
    intrinsic!(scratch::<T>(len))
}

/// As [`scratch`], but all zero when the launch starts. The kernel must leave it all zero.
#[device(unsafe faces)]
pub unsafe fn zeroed_scratch<T: Element>(len: usize) -> *mut T {
    intrinsic!(zeroed_scratch::<T>(len))
}
