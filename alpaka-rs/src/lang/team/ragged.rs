//! Ragged rows, given by offsets.

use super::row_loop::require_same_rows;
use super::{Cut, Parts, Row};
use crate::{Int, View, device};

/// The segments of some views, which [`segments`] makes.
#[derive(Clone, Copy, Debug)]
pub struct Segments<'a, I, V> {
    offsets: View<'a, I>,
    data: V,
}

/// Cuts `data` into rows for [`Acc::for_each_row`](crate::Acc::for_each_row): row `i` is
/// `offsets[i]..offsets[i + 1]`.
///
/// `data` is a view, a length, or a tuple of those with one length. The loop fails if an offset is
/// negative, is less than the one before, or is past the end.
///
/// ```
/// use alpaka::prelude::*;
///
/// #[kernel]
/// fn csr(acc: &Acc, starts: View<u32>, columns: View<u32>, a: View<f32>, x: View<f32>, y: ViewMut<f32>) {
///     acc.for_each_row((segments(starts, (columns, a)), y), |row, _, (entries, y)| {
///         *y = row.reduce(entries, Sum, |_, (column, a)| *a * x[*column as usize]);
///     });
/// }
///
/// let mut y = [0.0; 2];
/// Queue::cpu()?.launch(csr(&[0, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0], &[10.0, 1.0], &mut y))?;
/// assert_eq!(y, [12.0, 3.0]);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[device]
pub fn segments<'a, I: Int, V: Cut<1>>(offsets: View<'a, I>, data: V) -> Segments<'a, I, V> {
    Segments { offsets, data }
}

#[device]
#[track_caller]
fn require_ascending<I: Int>(earlier: I, later: I) {
    assert!(
        earlier <= later,
        "segment offsets decrease, from {earlier} to {later}"
    );
}

#[device(unsafe)]
impl<I: Int, V: Cut<1>> Segments<'_, I, V> {
    fn count(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    /// # Safety
    ///
    /// There is a segment, and `index` is at most their number.
    unsafe fn offset(&self, index: usize) -> I {
        // SAFETY: the caller's promise.
        unsafe { *self.offsets.get_unchecked(index) }
    }

    /// Fails unless the segment `index`, which exists, overlaps no other that passes this test.
    ///
    /// A device cannot check all offsets before any block writes. So each segment checks itself against
    /// the offsets that a binary search for it would meet. The searches for two segments part at one
    /// offset, which then lies between them.
    #[allow(dead_code, reason = "only device code calls it")]
    #[track_caller]
    unsafe fn require_disjoint(&self, index: usize, start: I, end: I) {
        let (mut below, mut above) = (index, index + 1);
        // SAFETY: both stay between 0 and the number of segments.
        unsafe {
            while below != 0 {
                require_ascending(self.offset(below), start);
                below &= below - 1;
            }
            while above < self.count() {
                require_ascending(end, self.offset(above));
                above += above.isolate_lowest_one();
            }
        }
    }
}

#[device(unsafe)]
// SAFETY: segments that can be written are taken only once they are known to be disjoint.
unsafe impl<I: Int, V: Cut<1>> Parts<Row, 1> for Segments<'_, I, V> {
    type Held = V::Piece;
    type Item<'t> = V::Lent<'t>;

    fn whole(&self) -> [usize; 1] {
        [self.count()]
    }

    #[track_caller]
    fn check(&self, whole: [usize; 1]) {
        require_same_rows(whole[0], self.count());
        self.data.check_cuts(self.data.uncut());
        if on_host!() {
            if V::WRITES {
                let pairs = (0..self.count()).map(|at| {
                    // SAFETY: the segment exists.
                    unsafe { (self.offset(at), self.offset(at + 1)) }
                });
                // A loop with no early exit vectorises.
                if pairs.clone().fold(false, |bad, (a, b)| bad | (a > b)) {
                    for (earlier, later) in pairs {
                        require_ascending(earlier, later);
                    }
                }
            }
        }
    }

    fn elements(&self) -> usize {
        self.data.uncut()[0]
    }

    unsafe fn row_len(&self, row: usize) -> usize {
        // SAFETY: the segment exists.
        let (start, end) = unsafe { (self.offset(row), self.offset(row + 1)) };
        end.to::<usize>().wrapping_sub(start.to::<usize>())
    }

    #[track_caller]
    unsafe fn take(&self, row: &Row) -> V::Piece {
        // SAFETY: the segment exists. It is cut only if it is inside, and disjoint from any other
        // that is written: `check` has seen to that on the host.
        unsafe {
            let (start, end) = (self.offset(row.index), self.offset(row.index + 1));
            assert!(start >= I::ZERO, "segment offset {start} is negative");
            require_ascending(start, end);
            let ([len], first, last) = (self.data.uncut(), start.to::<usize>(), end.to::<usize>());
            assert!(
                end.to::<u64>() <= len as u64,
                "segment offset {end} is past the end of {len} elements"
            );
            if on_host!() {
            } else if V::WRITES {
                self.require_disjoint(row.index, start, end);
            }
            self.data.cut([first], [last - first])
        }
    }

    unsafe fn lend(held: &mut V::Piece) -> V::Lent<'_> {
        // SAFETY: the caller's promise.
        unsafe { V::lend_piece(held) }
    }
}
