//! A strided copy or fill as rows of bytes, and how the host and a driver carry one out.

use std::ops::Range;

use crate::driver::Rows;
use crate::memory::Layout;
use crate::queue::Timeline;
use crate::{Result, cpu};

/// Work is divided at about this many bytes, so that no page is shared between threads.
const PAGE: usize = 4096;
/// CUDA's and HIP's pitched copies take no wider pitch.
const MAX_PITCH: usize = i32::MAX as usize;

/// `count` repeats, `to` and `from` bytes apart.
#[derive(Clone, Copy)]
struct Axis {
    count: usize,
    to: usize,
    from: usize,
}

/// A transfer that is not empty, with the axes that are dense on both sides merged.
pub(super) struct Plan {
    to: *mut u8,
    from: *const u8,
    /// The bytes in a row.
    width: usize,
    /// Innermost first.
    axes: [Axis; 3],
}

// SAFETY: threads that share a plan write disjoint bytes of memory that its maker has borrowed.
unsafe impl Sync for Plan {}

impl Plan {
    /// A copy between two layouts of one shape.
    #[inline]
    pub fn copy<T, const D: usize>(
        (to, to_layout): (*mut T, &Layout<D>),
        (from, from_layout): (*const T, &Layout<D>),
    ) -> Self {
        let mut plan = Self {
            to: to.cast(),
            from: from.cast(),
            width: to_layout.shape[D - 1] * size_of::<T>(),
            axes: [Axis {
                count: 1,
                to: 0,
                from: 0,
            }; 3],
        };
        let mut used = 0;
        for axis in (0..D - 1).rev().filter(|&axis| to_layout.shape[axis] > 1) {
            let next = Axis {
                count: to_layout.shape[axis],
                to: to_layout.strides[axis] * size_of::<T>(),
                from: from_layout.strides[axis] * size_of::<T>(),
            };
            match plan.axes[..used].last_mut() {
                None if (next.to, next.from) == (plan.width, plan.width) => {
                    plan.width *= next.count;
                }
                Some(last)
                    if (next.to, next.from) == (last.to * last.count, last.from * last.count) =>
                {
                    last.count *= next.count;
                }
                _ => {
                    plan.axes[used] = next;
                    used += 1;
                }
            }
        }
        plan
    }

    /// A fill, which reads only what it has written.
    #[inline]
    pub fn fill<T, const D: usize>(to: *mut T, layout: &Layout<D>) -> Self {
        Self::copy((to, layout), (to, layout))
    }

    fn rows(&self) -> usize {
        self.axes.iter().map(|axis| axis.count).product()
    }

    /// Where row number `row` starts on each side.
    #[inline(always)]
    fn row(&self, mut row: usize) -> (*mut u8, *const u8) {
        let (mut to, mut from) = (self.to, self.from);
        for axis in &self.axes {
            if row == 0 {
                break;
            }
            to = to.wrapping_add(row % axis.count * axis.to);
            from = from.wrapping_add(row % axis.count * axis.from);
            row /= axis.count;
        }
        (to, from)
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

    /// Copies with the host's threads.
    ///
    /// # Safety
    ///
    /// Both sides are valid host memory, and nothing else touches the destination.
    pub unsafe fn copy_on_host(&self) {
        cpu::for_each_range(self.rows() * self.width, PAGE, |bytes| {
            // SAFETY: each run lies in one row of both sides, and no two tasks get the same.
            self.runs(bytes, |to, from, len| unsafe {
                to.copy_from_nonoverlapping(from, len)
            });
        });
    }

    /// Fills with the host's threads.
    ///
    /// # Safety
    ///
    /// The destination is valid host memory for `T`s, which nothing else touches.
    pub unsafe fn fill_on_host<T: Copy + Sync>(&self, value: T) {
        let size = size_of::<T>();
        cpu::for_each_range(
            self.rows() * self.width / size,
            PAGE.div_ceil(size),
            #[inline(always)]
            |items| {
                self.runs(
                    items.start * size..items.end * size,
                    #[inline(always)]
                    |to, _, len| {
                        // SAFETY: each run is whole elements of one row, and no two tasks get the same.
                        let run = unsafe { std::slice::from_raw_parts_mut(to.cast(), len / size) };
                        run.fill(std::mem::MaybeUninit::new(value));
                    },
                );
            },
        );
    }

    /// Queues the copy.
    ///
    /// # Safety
    ///
    /// The queue is held, and both sides stay valid, and are left alone, until the copy has run.
    pub unsafe fn copy_on(&self, timeline: &Timeline) -> Result<()> {
        let count = self.axes[0].count;
        (0..self.rows()).step_by(count).try_for_each(|first| {
            let (to, from) = self.row(first);
            // SAFETY: these are the rows of one plane.
            unsafe { self.copy_rows(timeline, to, from, count) }
        })
    }

    /// Queues the fill: one row, which is doubled into a plane, which is copied to the others.
    ///
    /// # Safety
    ///
    /// As for [`copy_on`](Self::copy_on), in memory that the device reaches.
    pub unsafe fn fill_on(&self, timeline: &Timeline, pattern: &[u8]) -> Result<()> {
        let count = self.axes[0].count;
        // SAFETY: every call writes rows of the destination, from other rows that are filled.
        unsafe {
            let repeats = self.width / pattern.len();
            (timeline.driver).fill(timeline.stream, self.to, pattern, repeats)?;
            let mut done = 1;
            while done < self.rows() {
                let rows = if done < count {
                    done.min(count - done)
                } else {
                    count
                };
                self.copy_rows(timeline, self.row(done).0, self.to, rows)?;
                done += rows;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`copy_on`](Self::copy_on), for `rows` rows along the innermost axis.
    unsafe fn copy_rows(
        &self,
        timeline: &Timeline,
        to: *mut u8,
        from: *const u8,
        rows: usize,
    ) -> Result<()> {
        let (driver, stream) = (timeline.driver, timeline.stream);
        let (width, to_pitch, from_pitch) = (self.width, self.axes[0].to, self.axes[0].from);
        let pitches = width..=MAX_PITCH;
        // SAFETY: the caller's promise.
        unsafe {
            if rows > 1 && pitches.contains(&to_pitch) && pitches.contains(&from_pitch) {
                let rows = Rows {
                    width,
                    rows,
                    to_pitch,
                    from_pitch,
                };
                return driver.copy_rows(stream, to, from, rows);
            }
            (0..rows).try_for_each(|row| {
                let (to, from) = (
                    to.wrapping_add(row * to_pitch),
                    from.wrapping_add(row * from_pitch),
                );
                driver.copy(stream, to, from, width)
            })
        }
    }
}
