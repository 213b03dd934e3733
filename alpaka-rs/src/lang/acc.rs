//! The accelerator that a kernel runs on, and its element loop.

use std::marker::PhantomData;

use super::index::{row_count, row_start, with};
use super::sweep::{self, Overwrites};
use super::{Coordinates, Dim, Domain, IndexOf, Rank, unflatten};
use crate::{device, raw};

/// The threads in a block of an element loop.
const BLOCK: usize = 256;
/// The rows that a GPU's thread takes of a stencil. They share their neighbours' loads and the index arithmetic.
const STENCIL_ROWS: usize = 4;

/// A kernel's first parameter, through which it starts its ownership loops.
///
/// It is not `Sync`, so a loop's closure cannot capture it: loops do not nest.
#[derive(Debug)]
pub struct Acc(PhantomData<*const ()>);

impl Acc {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    /// What the macros make of [`for_each`](Self::for_each) on the host, where its closure only overwrites.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn for_each_overwriting<const D: usize, O, F>(&self, domain: O, _: Overwrites, work: F)
    where
        Dim<D>: Rank<D>,
        O: Domain<D>,
        F: Fn(IndexOf<D>, O::Item) + Sync,
    {
        let shape = domain.extents();
        domain.check(shape);
        // SAFETY: the shape passed the check, and the caller holds the proof.
        unsafe { sweep::run::<true, D, O, F>(domain, shape, position_count(shape), work) };
    }
}

#[device(unsafe)]
impl Acc {
    /// Calls `work` once for each position of `domain`, in parallel, with the index and what `domain`
    /// holds there.
    ///
    /// The domain is a [`ViewMut`](crate::ViewMut), which gives `&mut T`; a [`View`](crate::View),
    /// which gives `&T`; a length or a shape, which gives `()`; or a tuple of those with one shape.
    ///
    /// ```
    /// use alpaka::prelude::*;
    ///
    /// #[kernel]
    /// fn sort_pairs(acc: &Acc, low: ViewMut<i32>, high: ViewMut<i32>) {
    ///     acc.for_each((low, high), |_, (low, high)| {
    ///         if *high < *low {
    ///             std::mem::swap(low, high);
    ///         }
    ///     });
    /// }
    ///
    /// let (mut low, mut high) = ([1, 8], [5, 2]);
    /// Queue::cpu()?.launch(sort_pairs(&mut low, &mut high))?;
    /// assert_eq!((low, high), ([1, 2], [5, 8]));
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each<const D: usize, O, F>(&self, domain: O, work: F)
    where
        Dim<D>: Rank<D>,
        O: Domain<D>,
        F: Fn(IndexOf<D>, O::Item) + Sync,
    {
        let shape = domain.extents();
        domain.check(shape);
        let len = position_count(shape);
        if on_host!() {
            // SAFETY: the shape passed the check.
            unsafe { sweep::run::<false, D, O, F>(domain, shape, len, work) };
        } else {
            let visit = move |row: [usize; D], column: usize| {
                let at = with(row, D - 1, column);
                // SAFETY: the shape passed the check, and the loop below visits each position once.
                work(IndexOf::<D>::from_array(at), unsafe { domain.item(at) });
            };
            // SAFETY: the sweeps cover each row once, and hold no barrier.
            unsafe {
                if O::ONE_BY_ONE && D > 1 && !raw::prefers_contiguous() {
                    return self.down_columns(shape, visit);
                }
                let width = super::domain::sweep_width::<D, O>();
                let (columns, chunks) = (shape[D - 1], shape[D - 1].div_ceil(width.max(1)));
                raw::spread(self, row_count(shape) * chunks, BLOCK, |chunk| {
                    let row = if D == 1 { 0 } else { chunk / chunks.max(1) };
                    let (start, first) = (row_start(shape, row), (chunk - row * chunks) * width);
                    raw::sweep(first, 1, 0, width, columns, |_, column| {
                        visit(start, column)
                    });
                });
            }
        }
    }

    /// Calls `visit(row, column)` for each position in `shape`, with a few rows of one column on each thread.
    #[allow(dead_code, reason = "only device code calls it")]
    unsafe fn down_columns<const D: usize>(
        &self,
        shape: [usize; D],
        visit: impl Fn([usize; D], usize) + Sync,
    ) {
        let (axis, rows) = (D.max(2) - 2, shape[D.max(2) - 2]);
        let strips = with(shape, axis, rows.div_ceil(STENCIL_ROWS));
        // SAFETY: the caller's promise.
        unsafe {
            raw::spread(self, row_count(strips) * strips[D - 1], BLOCK, |strip| {
                let at = unflatten(strips, strip);
                let first = at[axis] * STENCIL_ROWS;
                if rows - first >= STENCIL_ROWS {
                    for step in 0..STENCIL_ROWS {
                        visit(with(at, axis, first + step), at[D - 1]);
                    }
                } else {
                    for row in first..rows {
                        visit(with(at, axis, row), at[D - 1]);
                    }
                }
            });
        }
    }
}

/// The number of positions in `shape`, which may have come from a user's arithmetic.
#[device]
#[track_caller]
pub(crate) fn position_count<const D: usize>(shape: [usize; D]) -> usize {
    let (count, fits) = raw::unrolled(D - 1, (shape[0], true), |(count, fits), axis| {
        let extent = shape[axis + 1];
        let fits = (fits & (count <= usize::MAX / extent.max(1))) | (extent == 0);
        (count.wrapping_mul(extent), fits)
    });
    let (first, last) = (shape[0], shape[D - 1]);
    assert!(
        fits,
        "the extents of a loop, from {first} to {last}, overflow when multiplied"
    );
    // The host sizes a device's launch from this with no regard to the check, which one block can report.
    if fits { count } else { 0 }
}

/// Cuts a range of positions, in row-major order, into rows: `visit(the row's start, its columns)`.
#[inline(always)]
pub(crate) fn for_each_row<const D: usize>(
    shape: [usize; D],
    range: std::ops::Range<usize>,
    mut visit: impl FnMut([usize; D], std::ops::Range<usize>),
) {
    if D == 1 {
        return visit([0; D], range);
    }
    let columns = shape[D - 1];
    let mut row = row_start(shape, range.start / columns);
    let (mut first, mut left) = (range.start % columns, range.len());
    while left > 0 {
        let count = left.min(columns - first);
        visit(row, first..first + count);
        (first, left) = (0, left - count);
        for axis in (0..D - 1).rev() {
            row[axis] += 1;
            if row[axis] < shape[axis] {
                break;
            }
            row[axis] = 0;
        }
    }
}
