//! The loop over rows, and what it shares out.

use super::few::FEW;
use super::parts::Single;
use super::row::{ALONE, BLOCK, SERIAL, WARP};
use super::{Parts, PieceMut, Row, unshared};
use crate::{Acc, Element, View, ViewMut, cpu, device, raw};

/// The threads in a block of a loop over rows.
const THREADS: usize = 256;
/// From this mean length on, a row has work for every warp of a block.
const LONG: usize = 16 << 10;

#[device(unsafe)]
impl Acc {
    /// Calls `work` once for each row, in parallel, with the row, its index and its part of `parts`.
    ///
    /// | Member of `parts` | What `work` gets |
    /// | --- | --- |
    /// | [`view.rows()`](View::rows) | that row, as a [`View`] or a [`PieceMut`] |
    /// | [`segments(offsets, views)`](crate::segments) | that segment of each view |
    /// | [`rows(shape)`](rows) | the row's length |
    /// | a [`ViewMut`] or a [`View`] with one element a row | `&mut T` or `&T` |
    ///
    /// `work` makes any number of passes with [`Row::for_each`] and [`Row::reduce`]. A GPU gives a row
    /// to a thread, a warp or a block, by its length; the results are the same.
    ///
    /// ```
    /// use alpaka::prelude::*;
    ///
    /// #[kernel]
    /// fn centre(acc: &Acc, x: ViewMut<f32, 2>, means: ViewMut<f32>) {
    ///     acc.for_each_row((x.rows(), means), |row, _, (mut x, mean)| {
    ///         *mean = row.reduce(&mut x, Mean, |_, x| *x);
    ///         row.for_each(x, |_, x| *x -= *mean);
    ///     });
    /// }
    ///
    /// let (mut x, mut means) = ([1.0, 3.0, 10.0, 20.0], [0.0; 2]);
    /// Queue::cpu()?.launch(centre(SpanMut::from(&mut x).reshape([2, 2])?, &mut means))?;
    /// assert_eq!((x, means), ([-1.0, 1.0, -5.0, 5.0], [2.0, 15.0]));
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_row<P, F>(&self, parts: P, work: F)
    where
        P: Parts<Row, 1>,
        F: for<'t> Fn(&'t Row, usize, P::Item<'t>) + Sync,
    {
        let [count] = parts.whole();
        parts.check([count]);
        let typical = parts.elements() / count.max(1);
        if on_host!() {
            cpu::for_each_range_weighted(count, 1, typical + 1, move |range| {
                for index in range {
                    // SAFETY: the ranges are disjoint, and the parts passed the check.
                    unsafe { visit(&parts, &work, index, ALONE) }
                }
            });
        } else if unsafe { raw::prefers_contiguous() } {
            let per_block = (LONG / typical.max(1))
                .max(1)
                .min(count.div_ceil(THREADS).max(1));
            // SAFETY: blocks take disjoint rows, and one thread of each works.
            unsafe {
                raw::for_each_block(self, count.div_ceil(per_block), 1, |block| {
                    if raw::thread() == 0 {
                        for index in block * per_block..count.min((block + 1) * per_block) {
                            raw::guard(|| visit(&parts, &work, index, SERIAL));
                        }
                    }
                });
            }
        } else {
            // SAFETY: blocks and their warps take disjoint rows, and `typical` is the same in all threads.
            unsafe {
                let (is_long, is_short) =
                    (raw::settled(typical >= LONG), raw::settled(typical <= FEW));
                let per_warp = if is_short { raw::warp_size() } else { 1 };
                let per_block = if is_long {
                    1
                } else {
                    per_warp * (THREADS / raw::warp_size())
                };
                raw::for_each_block(self, count.div_ceil(per_block), THREADS, |block| {
                    if is_long {
                        return visit(&parts, &work, block, BLOCK);
                    }
                    let start = block * per_block;
                    let end = count.min(start + per_block);
                    let first = start + raw::thread() / raw::warp_size() * per_warp;
                    let step = raw::threads() / raw::warp_size() * per_warp;
                    for first in (first..end).step_by(step.max(1)) {
                        if is_short {
                            visit_in_warp(&parts, &work, first, end.min(first + per_warp));
                        } else {
                            raw::guard(|| visit(&parts, &work, first, WARP));
                        }
                        // This is known when the kernel is compiled, which then has no loop here.
                        if raw::threads() >= THREADS {
                            break;
                        }
                    }
                });
            }
        }
    }
}

/// Works on the rows `first..end`, at most one a lane: each lane on its own if that is short, and then
/// all lanes on each of the others.
///
/// # Safety
///
/// The whole warp calls this, for rows that passed the check and that no other warp has.
#[device(unsafe faces)]
unsafe fn visit_in_warp<P, F>(parts: &P, work: &F, first: usize, end: usize)
where
    P: Parts<Row, 1>,
    F: for<'t> Fn(&'t Row, usize, P::Item<'t>),
{
    let own = first + raw::lane();
    let is_long = own < end && parts.row_len(own) > FEW;
    if own < end && !is_long {
        raw::guard(|| visit(parts, work, own, ALONE));
    }
    let mut waiting = raw::ballot(is_long);
    while waiting != 0 {
        let index = first + waiting.trailing_zeros() as usize;
        waiting &= waiting - 1;
        raw::guard(|| visit(parts, work, index, WARP));
    }
}

/// Works on one row.
///
/// # Safety
///
/// The whole team calls this, for a row that passed the check and that no other team has.
#[device]
unsafe fn visit<P, F>(parts: &P, work: &F, index: usize, team: u8)
where
    P: Parts<Row, 1>,
    F: for<'t> Fn(&'t Row, usize, P::Item<'t>),
{
    // SAFETY: the caller's promise.
    unsafe {
        let row = Row {
            index,
            len: parts.row_len(index),
            team,
            unshared: unshared(),
        };
        let mut held = parts.take(&row);
        work(&row, index, P::lend(&mut held));
        if P::COPIED {
            row.meet();
            if row.rank() == 0 {
                P::store(&held);
            }
        }
    }
}

/// The rows of a view or a shape of two dimensions, for [`Acc::for_each_row`].
#[derive(Clone, Copy, Debug)]
pub struct Rows<V>(V);

/// `shape[0]` rows of the length `shape[1]`, for [`Acc::for_each_row`], with no view behind them.
#[device]
pub fn rows(shape: [usize; 2]) -> Rows<[usize; 2]> {
    Rows(shape)
}

#[device]
#[track_caller]
pub(super) fn require_same_rows(first: usize, other: usize) {
    assert!(
        first == other,
        "the parts of a loop over rows have unequal numbers of rows, {first} and {other}"
    );
}

macro_rules! row_parts {
    ($(
        impl[$($generics:tt)*] for $whole:ty, shape: |$a:ident| $shape:expr,
        $held:ty = |$b:ident, $index:ident| $take:expr, $item:ty = |$c:ident| $lend:expr;
    )*) => {$(
        #[device]
        // SAFETY: different rows are different elements.
        unsafe impl<$($generics)*> Parts<Row, 1> for Rows<$whole> {
            type Held = $held;
            type Item<'t> = $item;

            fn whole(&self) -> [usize; 1] {
                [self.shape()[0]]
            }

            #[track_caller]
            fn check(&self, whole: [usize; 1]) {
                require_same_rows(whole[0], self.shape()[0]);
            }

            fn elements(&self) -> usize {
                self.shape()[0].wrapping_mul(self.shape()[1])
            }

            unsafe fn row_len(&self, _: usize) -> usize {
                self.shape()[1]
            }

            unsafe fn take(&self, row: &Row) -> $held {
                let ($b, $index) = (&self.0, row.index);
                $take
            }

            unsafe fn lend($c: &mut Self::Held) -> Self::Item<'_> {
                $lend
            }
        }

        #[device]
        impl<$($generics)*> Rows<$whole> {
            fn shape(&self) -> [usize; 2] {
                let $a = &self.0;
                $shape
            }
        }
    )*};
}
row_parts! {
    impl['a, T: Element] for View<'a, T, 2>, shape: |view| view.shape,
    // SAFETY: the row exists.
    View<'a, T> = |view, index| unsafe { view.row_unchecked(index) }, View<'a, T> = |row| *row;

    impl['a, T: Element] for ViewMut<'a, T, 2>, shape: |view| view.shape,
    // SAFETY: the row exists, and one team takes it.
    ViewMut<'a, T> = |view, index| unsafe { view.row_unchecked(index) },
    PieceMut<'t, T> = |row| PieceMut::new(row);

    impl[] for [usize; 2], shape: |shape| *shape,
    usize = |shape, _index| shape[1], usize = |len| *len;
}

macro_rules! views {
    ($($view:ident)*) => {$(
        #[device]
        impl<T: Element> $view<'_, T, 2> {
            /// Its rows, for [`Acc::for_each_row`].
            pub fn rows(self) -> Rows<Self> {
                Rows(self)
            }
        }
    )*};
}
views!(View ViewMut);

#[device]
// SAFETY: it only reads.
unsafe impl<'a, T: Element> Parts<Row, 1> for View<'a, T> {
    type Held = &'a T;
    type Item<'t> = &'a T;

    fn whole(&self) -> [usize; 1] {
        self.shape
    }

    #[track_caller]
    fn check(&self, whole: [usize; 1]) {
        require_same_rows(whole[0], self.shape[0]);
    }

    unsafe fn take(&self, row: &Row) -> &'a T {
        // SAFETY: the row exists.
        unsafe { self.get_unchecked(row.index) }
    }

    unsafe fn lend(held: &mut Self::Held) -> Self::Item<'_> {
        *held
    }
}

#[device]
// SAFETY: different rows are different elements, and uniform code writes only its own copy.
unsafe impl<T: Element> Parts<Row, 1> for ViewMut<'_, T> {
    type Held = Single<T>;
    type Item<'t> = &'t mut T;
    const COPIED: bool = true;

    fn whole(&self) -> [usize; 1] {
        self.shape
    }

    #[track_caller]
    fn check(&self, whole: [usize; 1]) {
        require_same_rows(whole[0], self.shape[0]);
    }

    unsafe fn take(&self, row: &Row) -> Single<T> {
        // SAFETY: the row exists, and one team takes it.
        unsafe { Single::read(self, [row.index]) }
    }

    unsafe fn lend(held: &mut Single<T>) -> &mut T {
        held.copy()
    }

    unsafe fn store(held: &Single<T>) {
        // SAFETY: the caller's promise.
        unsafe { held.write() }
    }
}
