//! Carrying out a plan on a stream.

use super::Plan;
use crate::Result;
use crate::driver::Rows;
use crate::queue::Timeline;

/// CUDA's and HIP's pitched copies take no wider pitch.
const MAX_PITCH: usize = i32::MAX as usize;

impl Plan {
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
