//! Counting heap allocations, to show that a steady state makes none.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

/// The system's allocator, counting. Make it a test binary's `#[global_allocator]`.
pub struct CountingAllocator;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How many heap allocations this thread makes in `work`.
///
/// # Panics
///
/// Unless [`CountingAllocator`] is the global allocator.
pub fn allocations_in(work: impl FnOnce()) -> usize {
    drop(std::hint::black_box(Box::new(0u8)));
    let before = COUNT.get();
    assert_ne!(before, 0, "CountingAllocator is not the global allocator");
    work();
    COUNT.get() - before
}
