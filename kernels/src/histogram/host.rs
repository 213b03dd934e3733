//! The histogram on `Cpu`: a batch's bins are worked out in vectors, and then counted in a private table.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use alpaka::{Element, Function, Int, cpu};

use super::slot;
use crate::vectors::top_bits;

/// The values whose bins are worked out at once.
const BATCH: usize = 64;
/// The values that are counted in one way, which a sample of them decides.
const STRETCH: usize = 2048;
/// Neighbouring values go to different copies of the table, so that increments of one bin overlap.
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
        let (start, bins) = (self.counters.as_mut_ptr(), self.bins as u32);
        let copies: [_; MOST_COPIES] = std::array::from_fn(|copy| {
            start.wrapping_add((copy & (self.copies - 1)) * self.stride)
        });
        // SAFETY: every slot below comes from `slot`, so it is at most `bins`.
        let add =
            |copy: *mut u32, slot: u32, count: u32| unsafe { *copy.add(slot as usize) += count };
        let (batches, rest) = input.as_chunks::<BATCH>();
        let mut room = [0; 8 * BATCH];
        for stretch in batches.chunks(STRETCH / BATCH) {
            let Some(hot) = hot_slot(&slots_of(&stretch[0], bin_of, bins)) else {
                for batches in stretch.chunks(room.len() / BATCH) {
                    let values = batches.as_flattened();
                    fill_slots(&mut room, values, bin_of, bins);
                    // SAFETY: as for `add`.
                    unsafe { increment(copies, &room[..values.len()]) };
                }
                continue;
            };
            // Increments of one counter would wait for each other, so its values are counted as bits.
            let mut others = 0;
            for batch in stretch {
                let (slots, mut flags) = (slots_of(batch, bin_of, bins), [0; BATCH]);
                for (flag, slot) in flags.iter_mut().zip(&slots) {
                    *flag = if *slot == hot { u8::MAX } else { 0 };
                }
                let mut cold = !top_bits(&flags);
                others += cold.count_ones();
                while cold != 0 {
                    let at = cold.trailing_zeros() as usize;
                    add(
                        start.wrapping_add((at & (self.copies - 1)) * self.stride),
                        slots[at],
                        1,
                    );
                    cold &= cold - 1;
                }
            }
            add(start, hot, (stretch.len() * BATCH) as u32 - others);
        }
        for value in rest {
            add(start, slot(bin_of.call(*value), bins), 1);
        }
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

#[inline(always)]
fn slots_of<T: Element>(
    batch: &[T; BATCH],
    bin_of: impl Function<T, Output: Int>,
    bins: u32,
) -> [u32; BATCH] {
    let mut slots = [0; BATCH];
    fill_slots(&mut slots, batch, bin_of, bins);
    slots
}

#[inline(always)]
fn fill_slots<T: Element>(
    slots: &mut [u32],
    values: &[T],
    bin_of: impl Function<T, Output: Int>,
    bins: u32,
) {
    for (place, value) in slots.iter_mut().zip(values) {
        *place = slot(bin_of.call(*value), bins);
    }
}

/// Counts whole rows of `slots`. Out of line, the copies' addresses stay in registers.
///
/// # Safety
///
/// Each copy has a counter for each slot.
#[inline(never)]
unsafe fn increment(copies: [*mut u32; MOST_COPIES], slots: &[u32]) {
    for row in slots.as_chunks::<MOST_COPIES>().0 {
        for (copy, slot) in copies.iter().zip(row) {
            // SAFETY: the caller's promise.
            unsafe { *copy.add(*slot as usize) += 1 };
        }
    }
}

/// A slot that most of the batch has, if three samples find it.
#[inline(always)]
fn hot_slot(slots: &[u32; BATCH]) -> Option<u32> {
    let [first, middle, last] = [slots[0], slots[BATCH / 2], slots[BATCH - 1]];
    let likely = if first == middle { first } else { last };
    let mut count = 0;
    for slot in slots {
        count += u32::from(*slot == likely);
    }
    (count as usize > BATCH * 5 / 8).then_some(likely)
}
