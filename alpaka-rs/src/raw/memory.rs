//! Memory that a launch provides. But for [`with_shared`], these functions exist only in the device arm of
//! `on_host!`: the host arm uses the stack or a `Vec`.
//!
//! A length here is a constant, or arithmetic on the kernel's arguments, without `mut` variables, that the
//! host can repeat.

use crate::{Element, device};

/// The most bytes in a shared array on `Cpu`, where it is on the heap.
const HOST_BYTES: usize = 16 << 20;

/// On `Cpu`, fails unless a shared array can have `len` elements. Elsewhere the launch checks that.
#[device(unsafe)]
#[track_caller]
pub(crate) fn require_shared_room<T: Element>(len: usize) {
    if on_host!() {
        let bytes = len as u128 * size_of::<T>() as u128;
        assert!(
            bytes <= HOST_BYTES as u128,
            "a block needs {bytes} bytes of shared memory, but the device has {HOST_BYTES}"
        );
    }
}

/// Calls `work` with an uninitialised array of `len` elements that the threads of a block share, aligned to 16
/// bytes, on any device. Each place that calls this has its own.
#[device(unsafe)]
#[track_caller]
pub unsafe fn with_shared<T: Element, R>(len: usize, work: impl FnOnce(*mut T) -> R) -> R {
    require_shared_room::<T>(len);
    if on_host!() {
        #[repr(C, align(16))]
        struct Aligned<T>(T);
        let count = (len * size_of::<T>()).div_ceil(size_of::<Aligned<T>>().max(1));
        let mut heap = Vec::<Aligned<T>>::with_capacity(count);
        work(heap.as_mut_ptr().cast())
    } else {
        work(shared::<T>(len))
    }
}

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
