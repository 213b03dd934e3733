//! A stretch of keys and values in host memory, and the simple loops over one.

use std::ops::Range;

use alpaka::{Element, Number, Scalar};

use super::ordered;
use crate::vectors::prefetch;

/// The neighbours that are compared at once, with no branch.
const BATCH: usize = 32;

/// `len` keys and values that their holder may read and write.
///
/// Parts of one may be used by different threads, as long as none reaches an element that another writes.
#[derive(Clone, Copy)]
pub(super) struct Pairs<K, V> {
    keys: *mut K,
    values: *mut V,
    pub(super) len: usize,
}

// SAFETY: it stands for slices of elements, which threads share as its documentation says.
unsafe impl<K: Element, V: Element> Sync for Pairs<K, V> {}

impl<K: Scalar, V: Element> Pairs<K, V> {
    /// # Safety
    ///
    /// Both have `len` elements, and all copies of the result are used as the type's documentation says.
    pub(super) unsafe fn new(keys: *mut K, values: *mut V, len: usize) -> Self {
        Self { keys, values, len }
    }

    #[inline(always)]
    pub(super) fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self {
            keys: self.keys.wrapping_add(range.start),
            values: self.values.wrapping_add(range.start),
            len: range.len(),
        }
    }

    /// The keys. Nothing may write them while the slice is in use.
    #[inline(always)]
    pub(super) fn keys(&self) -> &[K] {
        // SAFETY: the promise of `new`.
        unsafe { std::slice::from_raw_parts(self.keys, self.len) }
    }

    /// # Safety
    ///
    /// `at` is below the length.
    #[inline(always)]
    pub(super) unsafe fn get(self, at: usize) -> (K, V) {
        // SAFETY: the caller's promise.
        unsafe { (*self.keys.add(at), *self.values.add(at)) }
    }

    /// # Safety
    ///
    /// `at` is below the length.
    #[inline(always)]
    pub(super) unsafe fn set(self, at: usize, pair: (K, V)) {
        // SAFETY: the caller's promise.
        unsafe { (*self.keys.add(at), *self.values.add(at)) = pair };
    }

    /// Starts to load what lies `bytes` beyond pair `at`.
    #[inline(always)]
    pub(super) fn prefetch(self, at: usize, bytes: usize) {
        prefetch(self.keys.wrapping_add(at).wrapping_byte_add(bytes));
        if size_of::<V>() > 0 {
            prefetch(self.values.wrapping_add(at).wrapping_byte_add(bytes));
        }
    }

    #[inline(always)]
    pub(super) fn fill_keys(self, key: K) {
        // SAFETY: the promise of `new`.
        unsafe { std::slice::from_raw_parts_mut(self.keys, self.len) }.fill(key);
    }

    pub(super) fn copy_to(self, target: Self) {
        assert_eq!(self.len, target.len);
        // SAFETY: both have that many.
        unsafe {
            self.keys.copy_to(target.keys, self.len);
            self.values.copy_to(target.values, self.len);
        }
    }

    /// Swaps the pairs in `range`, which lies in the first half, with their mirror images.
    #[inline(always)]
    pub(super) fn mirror(self, range: Range<usize>) {
        #[inline(always)]
        fn swap_reversed<T: Copy>(front: &mut [T], back: &mut [T]) {
            let ((fronts, front), (back, backs)) =
                (front.as_chunks_mut::<8>(), back.as_rchunks_mut::<8>());
            for (a, b) in fronts.iter_mut().zip(backs.iter_mut().rev()) {
                let (old_a, old_b) = (*a, *b);
                for lane in 0..8 {
                    a[lane] = old_b[7 - lane];
                }
                for lane in 0..8 {
                    b[lane] = old_a[7 - lane];
                }
            }
            for (a, b) in front.iter_mut().zip(back.iter_mut().rev()) {
                std::mem::swap(a, b);
            }
        }
        use std::slice::from_raw_parts_mut as slice;
        assert!(range.end <= self.len / 2);
        let (back, len) = (
            self.part(self.len - range.end..self.len - range.start),
            range.len(),
        );
        let front = self.part(range);
        // SAFETY: the two parts lie in different halves.
        unsafe {
            swap_reversed(slice(front.keys, len), slice(back.keys, len));
            swap_reversed(slice(front.values, len), slice(back.values, len));
        }
    }

    /// The least and the greatest key's [`ordered`] bits.
    #[inline(always)]
    pub(super) fn extremes(self) -> (K::Bits, K::Bits) {
        let (mut least, mut greatest) = (K::Bits::HIGHEST, K::Bits::ZERO);
        for key in self.keys() {
            (least, greatest) = (least.min(ordered(*key)), greatest.max(ordered(*key)));
        }
        (least, greatest)
    }

    /// The first position after `from` whose key is less than the one before it, if `DESCENT`, or else not less.
    #[inline(always)]
    pub(super) fn find_step<const DESCENT: bool>(self, mut from: usize) -> Option<usize> {
        let keys = self.keys();
        let is_step =
            |keys: &[K], at: usize| (ordered(keys[at + 1]) < ordered(keys[at])) == DESCENT;
        while let Some(batch) = keys.get(from..)?.first_chunk::<{ BATCH + 1 }>() {
            let mut steps = 0u32;
            for at in 0..BATCH {
                steps |= u32::from(is_step(batch, at)) << at;
            }
            if steps != 0 {
                return Some(from + steps.trailing_zeros() as usize + 1);
            }
            from += BATCH;
        }
        (from + 1..keys.len()).find(|at| is_step(keys, at - 1))
    }

    /// Moves pair `at` down past greater keys, but no further than `most` places. Says whether that was enough.
    #[inline(always)]
    pub(super) fn insert(self, at: usize, most: usize) -> bool {
        assert!(at < self.len);
        // SAFETY: every position is from 0 to `at`.
        unsafe {
            let (pair, mut hole) = (self.get(at), at);
            let is_greater = |at| ordered(self.get(at).0) > ordered(pair.0);
            if at > most && is_greater(at - most - 1) {
                return false;
            }
            while hole > 0 && is_greater(hole - 1) {
                self.set(hole, self.get(hole - 1));
                hole -= 1;
            }
            self.set(hole, pair);
        }
        true
    }
}
