//! The histogram on a device: each block counts in shared memory where the bins fit there.

use alpaka::{Acc, Element, Function, Int, View, ViewMut, device, raw};

use super::slot;
use crate::chain::blocks::{BLOCK, for_each_block};

/// The counters in shared memory. Few bins get several copies, so that warps collide less.
const TABLE: usize = 4096;
/// The most copies of each bin.
const MOST_COPIES: usize = 16;
/// Enough blocks to fill any device. More would only add tables to merge.
const MOST_BLOCKS: usize = 1024;
/// The most elements for one block, which its 32-bit counters can hold with room to spare.
const LARGEST_SHARE: usize = 1 << 30;
/// The loads that a thread has in flight.
const ROWS: usize = 4;

#[device(unsafe faces)]
pub(super) unsafe fn count<T: Element, F: Function<T, Output: Int>>(
    acc: &Acc,
    input: View<T>,
    counts: ViewMut<u64>,
    bin_of: F,
) {
    // SAFETY: a slot below `bins` is inside `counts`, and its copies inside the table. Barriers part the table's
    // phases, and the guard holds none.
    unsafe {
        let (len, bins, totals) = (input.len(), counts.len(), counts.as_mut_ptr());
        let width = 16 / size_of::<T>().max(1).min(16);
        let tile = ROWS * BLOCK * width;
        let blocks = len.div_ceil(tile).min(MOST_BLOCKS.max(len / LARGEST_SHARE));
        let copies = (TABLE / bins.max(1)).min(MOST_COPIES);
        let has_table = raw::settled(copies > 0);
        let table = raw::shared::<u32>(TABLE);
        for_each_block(acc, blocks, BLOCK, |block| {
            let thread = raw::thread();
            for at in (thread..copies * bins).step_by(BLOCK) {
                *table.add(at) = 0;
            }
            raw::barrier();
            let own = thread as u32 % copies.max(1) as u32;
            let add = |bin: u32, count: u32| {
                if bin >= bins as u32 {
                    return;
                }
                if has_table {
                    raw::atomic_add(table.add((bin * copies as u32 + own) as usize), count);
                } else {
                    raw::atomic_add(totals.add(bin as usize), count as u64);
                }
            };
            raw::guard(|| {
                // A run of one bin costs one atomic addition.
                let (mut current, mut run) = (bins as u32, 0u32);
                for start in (block * tile..len).step_by(blocks.max(1) * tile) {
                    raw::sweep(
                        start + thread * width,
                        ROWS,
                        BLOCK * width,
                        width,
                        len,
                        |_, index| {
                            let bin = slot(
                                bin_of.call(*raw::element(input.as_ptr(), index, len)),
                                bins as u32,
                            );
                            if bin != current {
                                add(current, run);
                                (current, run) = (bin, 0);
                            }
                            run += 1;
                        },
                    );
                }
                add(current, run);
            });
            raw::barrier();
            for bin in (thread..if has_table { bins } else { 0 }).step_by(BLOCK) {
                let mut count = 0u32;
                for copy in 0..copies {
                    count += *table.add(bin * copies + copy);
                }
                if count > 0 {
                    raw::atomic_add(totals.add(bin), count as u64);
                }
            }
        });
    }
}
