//! Carrying out a plan with the host's threads.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Plan;
use crate::cpu;

/// Threads divide the work at multiples of about this many bytes.
const PAGE: usize = 4096;
const LINE: usize = 64;

impl Plan {
    /// Copies with the host's threads.
    ///
    /// # Safety
    ///
    /// Both sides are valid host memory, and nothing else touches the destination.
    pub unsafe fn copy_on_host(&self) {
        // A closure for each case, because the thread pool learns the cost of each closure.
        // SAFETY: each run lies in one row of both sides, and no two tasks get the same.
        unsafe {
            if self.outgrows_cache(2) {
                cpu::for_each_range(self.bytes(), PAGE, |bytes| {
                    self.runs(bytes, |to, from, len| cpu::stream_bytes(from, to, len));
                    cpu::stream_fence();
                });
            } else if self.width >= LINE {
                cpu::for_each_range(self.bytes(), PAGE, |bytes| {
                    self.runs(bytes, |to, from, len| {
                        to.copy_from_nonoverlapping(from, len)
                    });
                });
            } else {
                cpu::for_each_range(self.bytes(), PAGE, |bytes| {
                    // A column, such as a halo, would otherwise call `memcpy` for each element.
                    self.runs(bytes, |to, from, len| match len {
                        4 => to.copy_from_nonoverlapping(from, 4),
                        8 => to.copy_from_nonoverlapping(from, 8),
                        16 => to.copy_from_nonoverlapping(from, 16),
                        _ => to.copy_from_nonoverlapping(from, len),
                    });
                });
            }
        }
    }

    /// Fills with the host's threads.
    ///
    /// # Safety
    ///
    /// The destination is valid host memory for `T`s, which nothing else touches.
    pub unsafe fn fill_on_host<T: Copy + Sync>(&self, value: T) {
        let (size, streams) = (size_of::<T>(), self.outgrows_cache(1));
        cpu::for_each_range(
            self.bytes() / size,
            PAGE.div_ceil(size),
            #[inline(always)]
            move |items| {
                let size = size_of::<T>();
                self.runs(
                    items.start * size..items.end * size,
                    #[inline(always)]
                    move |to, _, len| {
                        // SAFETY: each run is whole elements of one row, for this task alone.
                        let run = unsafe { std::slice::from_raw_parts_mut(to.cast(), len / size) };
                        match streams {
                            true => fill_streaming(run, MaybeUninit::new(value)),
                            false => run.fill(MaybeUninit::new(value)),
                        }
                    },
                );
            },
        );
    }

    fn bytes(&self) -> usize {
        self.rows() * self.width
    }

    /// Whether to write past the caches, when `sides` arrays of this size are touched.
    fn outgrows_cache(&self, sides: usize) -> bool {
        self.width >= PAGE && self.bytes() > cpu::streaming_threshold() / sides
    }

    /// Calls `run` with both addresses and the length of each unbroken run of these `bytes`,
    /// which are counted as if the rows had no gaps.
    #[inline(always)]
    fn runs(&self, bytes: Range<usize>, mut run: impl FnMut(*mut u8, *const u8, usize)) {
        let rows = self.axes[0];
        if rows.count == 1 {
            let (to, from) = (
                self.to.wrapping_add(bytes.start),
                self.from.wrapping_add(bytes.start),
            );
            return run(to, from, bytes.len());
        }
        let (mut row, mut skip) = (bytes.start / self.width, bytes.start % self.width);
        let mut left = bytes.len();
        while left > 0 {
            let (mut to, mut from) = self.row(row);
            for _ in row % rows.count..rows.count {
                let len = left.min(self.width - skip);
                run(to.wrapping_add(skip), from.wrapping_add(skip), len);
                (to, from) = (to.wrapping_add(rows.to), from.wrapping_add(rows.from));
                (row, skip, left) = (row + 1, 0, left - len);
                if left == 0 {
                    break;
                }
            }
        }
    }
}

/// Fills up to a line boundary and one block of whole lines, then streams that block over the rest.
fn fill_streaming<T: Copy>(run: &mut [T], value: T) {
    let block = LINE * (PAGE / LINE).div_ceil(size_of::<T>());
    let head = run.as_ptr().align_offset(LINE).saturating_add(block);
    let (head, rest) = run.split_at_mut(head.min(run.len()));
    head.fill(value);
    let pattern = head[head.len().saturating_sub(block)..].as_ptr().cast();
    for part in rest.chunks_mut(block) {
        // SAFETY: the pattern is a whole block if there is a rest, and the fence follows.
        unsafe { cpu::stream_bytes(pattern, part.as_mut_ptr().cast(), size_of_val(part)) };
    }
    cpu::stream_fence();
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_streaming_fill_covers_its_run_at_any_offset() {
        for (start, len) in [(0, 0), (1, 5), (2, 1408), (7, 1500), (21, 9000)] {
            let mut values = vec![[0u8; 3]; 9100];
            let mut expected = values.clone();
            super::fill_streaming(&mut values[start..start + len], [1, 2, 3]);
            expected[start..start + len].fill([1, 2, 3]);
            assert_eq!(values, expected);
        }
    }
}
