//! Value-index pairs with a gap in them, such as `MPI_DOUBLE_INT`.
//!
//! The gap is not MPI's to touch: a program may keep a field of its own there, and after the last
//! pair it need not be memory at all. So such pairs are reduced in a copy.

use std::ffi::c_int;
use std::mem::{MaybeUninit, offset_of};

use alpaka::ops::Loc;

/// The layout of a pair whose value starts at offset 0.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub extent: usize,
    /// Copies the fields of `count` pairs `(from, to, count)`, which need no alignment.
    pub copy: unsafe fn(*const u8, *mut u8, usize),
}

impl Pair {
    /// The layout of a `T` with an `int`, unless they fill their struct.
    pub fn with_gap<T>() -> Option<Self> {
        let extent = size_of::<Loc<T, c_int>>();
        (extent > size_of::<T>() + size_of::<c_int>()).then_some(Self {
            extent,
            copy: copy_fields::<T>,
        })
    }
}

unsafe fn copy_fields<T>(from: *const u8, to: *mut u8, count: usize) {
    let index = offset_of!(Loc<T, c_int>, index);
    for start in (0..count).map(|pair| pair * size_of::<Loc<T, c_int>>()) {
        for (at, len) in [(start, size_of::<T>()), (start + index, size_of::<c_int>())] {
            // SAFETY: the caller has `count` pairs at each of two pointers that do not overlap.
            unsafe { from.add(at).copy_to_nonoverlapping(to.add(at), len) };
        }
    }
}

/// Working memory, which is on the stack if little is needed.
pub(crate) struct Room {
    stack: MaybeUninit<[u64; 128]>,
    heap: Vec<u8>,
}

impl Room {
    pub fn new() -> Self {
        Self {
            stack: MaybeUninit::uninit(),
            heap: Vec::new(),
        }
    }

    /// The start of `len` bytes, if there are that many to be had.
    pub fn take(&mut self, len: usize) -> Option<*mut u8> {
        if len <= size_of_val(&self.stack) {
            return Some(self.stack.as_mut_ptr().cast());
        }
        self.heap.try_reserve_exact(len).ok()?;
        Some(self.heap.as_mut_ptr())
    }
}
