//! The histogram on `Cpu`: a batch's bins are worked out in vectors, and then counted in a private table.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use alpaka::{Element, Function, Int, cpu};

use super::slot;

/// The values whose bins are worked out at once.
const BATCH: usize = 256;
/// Neighbouring values go to different copies of the table, so that increments of a hot bin overlap.
const MOST_COPIES: usize = 8;
/// The most counters in a table of several copies, which should stay in the first-level cache.
const MOST_COUNTERS: usize = 4608;
/// A table is worth clearing and merging for this many values per counter.
const VALUES_PER_COUNTER: usize = 2;

thread_local! {
    /// This thread's last table, kept for its memory.
    static TABLE: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

/// Adds to `counts`, whose length fits a `u32`.
pub(super) fn count<T: Element, F: Function<T, Output: Int>>(
    input: &[T],
    counts: &mut [u64],
    bin_of: F,
) {
    let bins = counts.len();
    if input.len() < VALUES_PER_COUNTER * bins {
        for value in input {
            if let Some(count) = counts.get_mut(slot(bin_of.call(*value), bins as u32) as usize) {
                *count += 1;
            }
        }
        return;
    }
    let counts = &Mutex::new(counts);
    cpu::for_each_range(
        input.len(),
        (VALUES_PER_COUNTER * bins).next_multiple_of(BATCH),
        #[inline(always)]
        move |range| {
            let mut room = TABLE.try_with(Cell::take).unwrap_or_default();
            for piece in input[range].chunks(u32::MAX as usize) {
                let mut table = Table::new(&mut room, bins, piece.len());
                table.count(piece, bin_of);
                table.merge_into(counts);
            }
            // It fails only while the thread ends, and the table is then not wanted.
            let _ = TABLE.try_with(|kept| kept.set(room));
        },
    );
}

/// Copies of a counter for each bin, and of one more for values that have none.
struct Table<'a> {
    counters: &'a mut [u32],
    bins: usize,
    /// The distance between copies.
    stride: usize,
    /// A power of two.
    copies: usize,
}

impl<'a> Table<'a> {
    fn new(room: &'a mut Vec<u32>, bins: usize, values: usize) -> Self {
        let stride = (bins + 1).next_multiple_of(16);
        let affordable = MOST_COUNTERS.min(values / VALUES_PER_COUNTER) / stride;
        let copies = 1 << affordable.clamp(1, MOST_COPIES).ilog2();
        room.clear();
        room.resize(copies * stride, 0);
        Self {
            counters: room,
            bins,
            stride,
            copies,
        }
    }

    #[inline(always)]
    fn count<T: Element>(&mut self, input: &[T], bin_of: impl Function<T, Output: Int>) {
        let (mut room, bins) = ([0; BATCH], self.bins as u32);
        for batch in input.chunks(BATCH) {
            let (slots, mut in_all, mut in_any) = (&mut room[..batch.len()], u32::MAX, 0);
            for (place, value) in slots.iter_mut().zip(batch) {
                *place = slot(bin_of.call(*value), bins);
                (in_all, in_any) = (in_all & *place, in_any | *place);
            }
            if in_all == in_any {
                self.counters[in_all as usize] += batch.len() as u32;
            } else {
                // SAFETY: `slot` gives at most `bins`.
                unsafe { self.increment(slots) };
            }
        }
    }

    /// # Safety
    ///
    /// No slot is above the number of bins.
    #[inline(never)]
    unsafe fn increment(&mut self, slots: &[u32]) {
        let start = self.counters.as_mut_ptr();
        let copies: [_; MOST_COPIES] = std::array::from_fn(|copy| {
            start.wrapping_add((copy & (self.copies - 1)) * self.stride)
        });
        let count = |slots: &[u32]| {
            for (copy, slot) in copies.iter().zip(slots) {
                // SAFETY: the caller's promise.
                unsafe { *copy.add(*slot as usize) += 1 };
            }
        };
        let (rows, rest) = slots.as_chunks::<MOST_COPIES>();
        rows.iter().for_each(|row| count(row));
        count(rest);
    }

    #[inline(always)]
    fn merge_into(self, counts: &Mutex<&mut [u64]>) {
        let (first, others) = self.counters.split_at_mut(self.stride);
        for other in others.chunks_exact(self.stride) {
            for (sum, part) in first.iter_mut().zip(other) {
                *sum += part;
            }
        }
        let mut counts = counts.lock().unwrap_or_else(PoisonError::into_inner);
        for (count, part) in counts.iter_mut().zip(first) {
            *count += u64::from(*part);
        }
    }
}
