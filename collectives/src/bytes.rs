//! The untyped memory that every algorithm works on.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use alpaka::{Element, Error, ErrorKind, Result, cpu};

/// A bounds-checked stretch of memory.
///
/// It is never seen as `&[u8]`: elements may have padding, a send buffer may be the receive
/// buffer, and other ranks write to shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bytes {
    start: *mut u8,
    len: usize,
}

// SAFETY: whoever makes a `Bytes` vouches for the memory, whichever thread uses it.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

/// Starts to take the cache line at `address` from its owner, so that a write need not ask again after a read.
#[inline(always)]
fn claim(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accesses nothing. Processors that lack this one ignore it, and the intrinsic would
    // need a feature that stable Rust cannot enable.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    let _ = address;
}

impl Bytes {
    pub const EMPTY: Self = Self {
        start: ptr::dangling_mut(),
        len: 0,
    };

    /// # Safety
    ///
    /// The memory stays valid while this value, or one cut from it, is in use. It is writable if
    /// it is used as a destination, and only the protocols of this crate touch it meanwhile.
    #[inline]
    pub unsafe fn new(start: *const u8, len: usize) -> Self {
        Self {
            start: start.cast_mut(),
            len,
        }
    }

    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        self.start
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Exactly `len` bytes from `offset`.
    #[inline]
    pub fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset);
        Self {
            start: self.start.wrapping_add(offset),
            len,
        }
    }

    #[inline]
    pub fn range(self, range: Range<usize>) -> Self {
        self.part(range.start, range.len())
    }

    /// As much of the `limit` bytes from `offset` as there is.
    #[inline]
    pub fn window(self, offset: usize, limit: usize) -> Self {
        let offset = offset.min(self.len);
        self.part(offset, limit.min(self.len - offset))
    }

    #[inline]
    pub fn skip(self, offset: usize) -> Self {
        self.part(offset, self.len.saturating_sub(offset))
    }

    /// Copies all of `source` to the start of `self`, unless it is there already.
    #[inline]
    pub fn copy_from(self, source: Self) {
        assert!(source.len <= self.len);
        if source.len != 0 && self.start != source.start {
            // SAFETY: both are valid by the contract of `new`, and the length was checked.
            unsafe { ptr::copy(source.start, self.start, source.len) }
        }
    }

    /// As [`copy_from`](Self::copy_from), with no call if `source` is one or two words.
    #[inline(always)]
    pub fn copy_short(self, source: Self) {
        match source.len {
            4 => self.copy_from(source.part(0, 4)),
            8 => self.copy_from(source.part(0, 8)),
            16 => self.copy_from(source.part(0, 16)),
            _ => self.copy_from(source),
        }
    }

    /// As [`copy_from`](Self::copy_from), for memory that another core wrote last. The string
    /// instruction that `memcpy` picks for long copies fetches such lines at half the speed.
    #[inline]
    pub fn pull_from(self, source: Self) {
        self.pull(source, |_| {});
    }

    /// As [`pull_from`](Self::pull_from), and asks to own as many bytes at `next`, so that they travel from
    /// another core while this one is busy copying. Those need not exist.
    #[inline]
    pub fn pull_and_claim(self, source: Self, next: Self) {
        self.pull(
            source,
            #[inline(always)]
            move |at| claim(next.start.wrapping_add(at)),
        );
    }

    #[inline(always)]
    fn pull(self, source: Self, each_line: impl Fn(usize)) {
        const LINE: usize = size_of::<Line>();
        if source.len < 1024 || self.start == source.start {
            return self.copy_from(source);
        }
        assert!(source.len <= self.len);
        let (from, to, last) = (source.start, self.start, source.len - LINE);
        cpu::vectorized(
            #[inline(always)]
            move || {
                // SAFETY: each line is within both, and the last one may overlap the one before.
                let copy = |at: usize| unsafe {
                    let line = from.add(at).cast::<MaybeUninit<[u8; LINE]>>().read();
                    to.add(at).cast::<MaybeUninit<[u8; LINE]>>().write(line);
                };
                copy(0);
                each_line(0);
                let mut at = LINE - to.addr() % LINE;
                while at < last {
                    copy(at);
                    each_line(at);
                    at += LINE;
                }
                copy(last);
            },
        );
    }

    /// As [`copy_from`](Self::copy_from), past the caches, for memory that this core will not read.
    pub fn stream_from(self, source: Self) {
        assert!(source.len <= self.len && self.start != source.start);
        // SAFETY: two different buffers do not overlap, and the fence follows at once.
        unsafe { cpu::stream_bytes(source.start, self.start, source.len) };
        cpu::stream_fence();
    }

    /// Asks for these cache lines, where the processor can be asked.
    #[inline]
    pub fn prefetch(self) {
        #[cfg(target_arch = "x86_64")]
        for line in 0..self.len.div_ceil(size_of::<Line>()) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch accesses nothing, and every x86-64 processor has it.
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(self.start.cast::<Line>().wrapping_add(line).cast())
            }
        }
    }

    /// Asks to own these cache lines, for reading and then writing them.
    #[inline]
    pub fn claim(self) {
        for at in (0..self.len).step_by(size_of::<Line>()) {
            claim(self.start.wrapping_add(at));
        }
    }

    /// Stores `record` at the start.
    #[inline]
    pub fn write<R: Record>(self, record: R) {
        assert!(size_of::<R>() <= self.len);
        // SAFETY: valid by the contract of `new`, and long enough.
        unsafe { self.start.cast::<R>().write_unaligned(record) }
    }

    /// Loads the record that some rank's [`Bytes::write`] stored at the start.
    #[inline]
    pub fn read<R: Record>(self) -> R {
        assert!(size_of::<R>() <= self.len);
        // SAFETY: valid and long enough, and any bits make a `Record`.
        unsafe { self.start.cast::<R>().read_unaligned() }
    }
}

/// A part of a protocol that ranks send each other as it lies in memory.
///
/// # Safety
///
/// Any bits are a valid value.
pub(crate) unsafe trait Record: Copy {}

// SAFETY: any bits make an integer.
unsafe impl Record for u8 {}
// SAFETY: any bits make an integer.
unsafe impl Record for u32 {}
// SAFETY: any bits make an integer.
unsafe impl Record for u64 {}
// SAFETY: an array is its elements.
unsafe impl<R: Record, const N: usize> Record for [R; N] {}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Heap memory that is lent out as [`Bytes`]. Its pages are not touched until they are used.
pub(crate) struct Scratch(NonNull<[MaybeUninit<Line>]>);

// SAFETY: it owns its allocation, as a `Box` does.
unsafe impl Send for Scratch {}

impl Scratch {
    pub fn new(len: usize) -> Result<Self> {
        let count = len.div_ceil(size_of::<Line>());
        let mut lines = Vec::new();
        lines.try_reserve_exact(count).map_err(|_| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot allocate {len} bytes for messages"),
            )
        })?;
        // SAFETY: the capacity is there, and `MaybeUninit` needs no value.
        unsafe { lines.set_len(count) };
        Ok(Self(NonNull::from(Vec::leak(lines))))
    }

    /// The memory, which the caller stops using before `self` is dropped.
    pub fn bytes(&self) -> Bytes {
        Bytes {
            start: self.0.as_ptr().cast(),
            len: self.0.len() * size_of::<Line>(),
        }
    }

    /// The start of the memory as `len` zeros.
    pub fn zeroed<T: Element>(&mut self, len: usize) -> &mut [T] {
        let start = self.typed::<T>(len);
        // SAFETY: aligned and long enough, and all-zero bytes are a valid element.
        unsafe {
            start.write_bytes(0, len);
            slice::from_raw_parts_mut(start, len)
        }
    }

    /// The first `len` elements.
    ///
    /// # Safety
    ///
    /// Elements of this type were written there.
    pub unsafe fn as_slice<T: Element>(&self, len: usize) -> &[T] {
        // SAFETY: aligned and long enough, and the caller vouches for the values.
        unsafe { slice::from_raw_parts(self.typed(len), len) }
    }

    fn typed<T>(&self, len: usize) -> *mut T {
        let start = self
            .bytes()
            .part(0, len * size_of::<T>())
            .as_ptr()
            .cast::<T>();
        if len * size_of::<T>() == 0 {
            return ptr::dangling_mut();
        }
        assert!(
            start.is_aligned(),
            "elements in messages are aligned to at most 64 bytes"
        );
        start
    }

    /// Gives the memory up for good, because the network may still use it.
    pub fn leak(&mut self) {
        self.0 = NonNull::slice_from_raw_parts(NonNull::dangling(), 0);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: it is empty, or came from a vector whose length was its capacity.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
