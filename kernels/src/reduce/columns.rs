//! Reducing along an outer axis on the host, for many neighbouring lines at once.
//!
//! Each step of the order is one pass over a *strip*: some kilobytes that hold one accumulator for each of
//! some neighbouring columns. Where the rows are short and have no gaps, a strip holds several lanes.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use alpaka::prelude::*;
use alpaka::{cpu, raw::Order};

use super::axis::Plan;
use super::lines::{Sink, Source};

const STRIP_BYTES: usize = 16384;
/// Threads that share the columns take at least this much of each row.
const NARROWEST_BYTES: usize = 512;

#[repr(C, align(64))]
union Room<A: Copy> {
    bytes: [u8; STRIP_BYTES],
    one: A,
}

/// The accumulators that fit in `bytes`, and at least one.
fn fitting<A>(bytes: usize) -> usize {
    (bytes / size_of::<A>().max(1)).max(1)
}

/// The columns that lie side by side.
fn neighbours(plan: &Plan) -> usize {
    let inner = plan.axes[0];
    if inner.input_stride == 1 {
        inner.extent.max(1)
    } else {
        1
    }
}

/// The length of the pieces that give each thread a few strips.
pub(super) fn piece_len<A: Element>(plan: &Plan) -> usize {
    let columns = neighbours(plan);
    let strips = plan.lines / columns * columns.div_ceil(fitting::<A>(STRIP_BYTES));
    let share = plan.len.saturating_mul(strips) / (4 * cpu::threads());
    let least = (8 * A::TILE / columns).max(A::TILE);
    share
        .max(least)
        .min(isize::MAX as usize)
        .next_power_of_two()
}

/// Reduces every piece of every line.
///
/// # Safety
///
/// The plan fits the source and the sink.
pub(super) unsafe fn fold_all<T: Element, O: Operator<T::Accumulator>>(
    source: Source<T>,
    plan: &Plan,
    op: O,
    sink: Sink<T>,
) {
    let columns = neighbours(plan);
    let groups = plan.lines / columns;
    let wanted = cpu::threads().div_ceil((groups * plan.pieces).max(1));
    let most = (columns / fitting::<T::Accumulator>(NARROWEST_BYTES)).max(1);
    let rows = plan.len.min(plan.piece);
    // Narrower strips are slower, so they are for work that other threads would not get otherwise.
    let shares = if rows * columns * size_of::<T>() > 4 * STRIP_BYTES {
        wanted.min(most)
    } else {
        1
    };
    let strips = columns
        .div_ceil(fitting::<T::Accumulator>(STRIP_BYTES))
        .next_multiple_of(shares);
    let width = columns
        .div_ceil(strips)
        .next_multiple_of(fitting::<T::Accumulator>(64));
    let width = width.min(fitting::<T::Accumulator>(STRIP_BYTES));
    let strips = columns.div_ceil(width);
    let task = |task: usize| {
        let (column, rest) = (task % strips * width, task / strips);
        let (number, index) = (rest / plan.pieces * columns + column, rest % plan.pieces);
        let line = plan.line(number, index);
        let mut room = MaybeUninit::uninit();
        let strip = Strip::new(source, op, line.start, width.min(columns - column));
        // SAFETY: these columns of this piece are inside the input.
        let totals = unsafe { strip.subtree(&mut room, 0..line.len) };
        let is_cut = plan.pieces > 1;
        let spacing = if is_cut {
            plan.pieces
        } else {
            plan.axes[0].output_stride
        };
        cpu::vectorized(
            #[inline(always)]
            || {
                let (sink, op, line) = (sink, op, line);
                for (column, total) in totals.iter().enumerate() {
                    // SAFETY: each task has its own places.
                    unsafe {
                        sink.put(
                            op,
                            is_cut,
                            (line.place + column * spacing, line.count),
                            *total,
                        )
                    };
                }
            },
        );
    };
    let task: &(dyn Fn(usize) + Sync) = &task;
    let tasks = groups * plan.pieces * strips;
    cpu::for_each_range_weighted(tasks, 1, (rows + 1) * (width + 32), |range| {
        range.for_each(task)
    });
}

/// Some neighbouring columns of the input.
struct Strip<T, O> {
    first: *const T,
    step: usize,
    columns: usize,
    /// The rows that are taken side by side: a power of two.
    lanes: usize,
    op: O,
}

impl<T: Element, O: Operator<T::Accumulator>> Strip<T, O> {
    fn new(source: Source<T>, op: O, start: usize, columns: usize) -> Self {
        let fit = fitting::<T::Accumulator>(STRIP_BYTES) / columns;
        let side_by_side = O::COMMUTATIVE && source.step == columns;
        Self {
            first: source.first.wrapping_add(start),
            step: source.step,
            columns,
            lanes: if side_by_side {
                T::Accumulator::LANES.min(1 << fit.ilog2())
            } else {
                1
            },
            op,
        }
    }

    /// Each column's total over `rows`, which exist and are a subtree of the order.
    unsafe fn subtree<'a>(
        &self,
        room: &'a mut MaybeUninit<Room<T::Accumulator>>,
        rows: Range<usize>,
    ) -> &'a mut [T::Accumulator] {
        let leaf = if O::COMMUTATIVE {
            T::Accumulator::TILE
        } else {
            1
        };
        // SAFETY: the caller's promise.
        unsafe {
            if rows.len() > leaf && !(O::EXACT && O::COMMUTATIVE) {
                let middle = rows.start + rows.len().next_power_of_two() / 2;
                let left = self.subtree(room, rows.start..middle);
                self.join(
                    left,
                    self.subtree(&mut MaybeUninit::uninit(), middle..rows.end),
                );
                return left;
            }
            if rows.is_empty() {
                let totals = &mut slots(room)[..self.columns];
                totals.fill(MaybeUninit::new(self.op.identity()));
                return totals.assume_init_mut();
            }
            let mut totals = self.halving(room, rows, self.lanes);
            while totals.len() > self.columns {
                let half = (totals.len() / self.columns).next_power_of_two() / 2;
                let (low, high) = totals.split_at_mut(half * self.columns);
                self.join(low, high);
                totals = low;
            }
            totals
        }
    }

    /// The part of a tile's halving tree that joins the lanes at `rows.start` with those at multiples of `spacing`
    /// from there.
    unsafe fn halving<'a>(
        &self,
        room: &'a mut MaybeUninit<Room<T::Accumulator>>,
        rows: Range<usize>,
        spacing: usize,
    ) -> &'a mut [T::Accumulator] {
        // SAFETY: the caller's promise that the rows exist.
        unsafe {
            if O::EXACT || spacing >= T::Accumulator::LANES || rows.len() <= spacing {
                return self.fold(room, rows, spacing);
            }
            let low = self.halving(room, rows.clone(), 2 * spacing);
            let high = rows.start + spacing..rows.end;
            self.join(
                low,
                self.halving(&mut MaybeUninit::uninit(), high, 2 * spacing),
            );
            low
        }
    }

    /// Folds every `spacing`th of `rows`, which exist and are not empty.
    unsafe fn fold<'a>(
        &self,
        room: &'a mut MaybeUninit<Room<T::Accumulator>>,
        rows: Range<usize>,
        spacing: usize,
    ) -> &'a mut [T::Accumulator] {
        cpu::vectorized(
            #[inline(always)]
            move || {
                let (op, mut row) = (self.op, rows.start);
                let len = |row: usize| self.lanes.min(rows.end - row) * self.columns;
                let totals = &mut slots(room)[..len(row)];
                let first = |row: usize| self.first.wrapping_add(row * self.step);
                let is_whole = |row: usize| row + self.lanes <= rows.end;
                let gap = spacing * self.step;
                // Several rows a pass keep several streams of memory going, and spare stores.
                // SAFETY: rows that are taken side by side have no gaps between them, and the first pass
                // writes all totals.
                unsafe {
                    row += spacing
                        * if const { !O::COMMUTATIVE } || !is_whole(row + spacing) {
                            pass::<T, O, 1, true>(op, totals, first(row), gap)
                        } else if is_whole(row + 3 * spacing) {
                            pass::<T, O, 4, true>(op, totals, first(row), gap)
                        } else if is_whole(row + 2 * spacing) {
                            pass::<T, O, 3, true>(op, totals, first(row), gap)
                        } else {
                            pass::<T, O, 2, true>(op, totals, first(row), gap)
                        };
                    while const { O::COMMUTATIVE } && row < rows.end {
                        row += spacing
                            * if is_whole(row + 3 * spacing) {
                                pass::<T, O, 4, false>(op, totals, first(row), gap)
                            } else {
                                pass::<T, O, 1, false>(op, &mut totals[..len(row)], first(row), gap)
                            };
                    }
                    totals.assume_init_mut()
                }
            },
        )
    }

    fn join(&self, left: &mut [T::Accumulator], right: &[T::Accumulator]) {
        let op = self.op;
        cpu::vectorized(
            #[inline(always)]
            move || {
                for (left, right) in left.iter_mut().zip(right) {
                    *left = op.combine(*left, *right);
                }
            },
        );
    }
}

/// Gives each of `totals` its value from each of `ROWS` rows, which are `gap` apart, and returns `ROWS`.
///
/// # Safety
///
/// The rows exist, and the totals are initialised unless they are `FRESH`.
#[inline(always)]
unsafe fn pass<T: Element, O: Operator<T::Accumulator>, const ROWS: usize, const FRESH: bool>(
    op: O,
    totals: &mut [MaybeUninit<T::Accumulator>],
    first: *const T,
    gap: usize,
) -> usize {
    for (column, place) in totals.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            let mut total = if FRESH {
                op.identity()
            } else {
                place.assume_init()
            };
            for row in 0..ROWS {
                let value = first.add(row * gap + column).read().widen();
                total = if O::COMMUTATIVE {
                    op.combine(total, value)
                } else {
                    value
                };
            }
            place.write(total);
        }
    }
    ROWS
}

#[inline(always)]
fn slots<A: Element>(room: &mut MaybeUninit<Room<A>>) -> &mut [MaybeUninit<A>] {
    // SAFETY: so many fit, and the room is aligned for them.
    unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), fitting::<A>(STRIP_BYTES)) }
}
