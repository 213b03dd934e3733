//! The host's inner loop, which fills one set of lanes.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::lanes::Lanes;
use super::order::{Order, ROW_BYTES};
use crate::lang::acc::for_each_row;
use crate::number::halves;
use crate::{Element, Operator};

/// The rows that half of the lanes take before the other half does. More would confuse the prefetchers.
const ROWS_AT_ONCE: usize = 4;
/// Half a row of `f32`.
const HALF_ROW: usize = ROW_BYTES / 8;

/// The total of `range`, which fits one set of lanes.
#[inline(always)]
pub(super) fn leaf<V: Element, O: Operator<V::Accumulator>, const D: usize>(
    op: O,
    shape: [usize; D],
    range: Range<usize>,
    value: &impl Fn([usize; D], usize) -> V,
) -> V::Accumulator {
    let (width, count) = (V::Accumulator::LANES, range.len());
    let mut lanes = Lanes::filled(op.identity());
    let mut lane = 0;
    for_each_row(
        shape,
        range,
        #[inline(always)]
        |row, columns| {
            let mut column = columns.start;
            loop {
                while (D == 1 || lane == 0) && columns.end - column >= width {
                    let rows = ((columns.end - column) / width).min(ROWS_AT_ONCE);
                    add_rows(
                        op,
                        &mut lanes,
                        rows,
                        #[inline(always)]
                        |step| value(row, column + step),
                    );
                    column += rows * width;
                }
                let first = if D == 1 { 0 } else { lane % width };
                let part = (columns.end - column).min(width - first);
                add(
                    op,
                    &mut lanes,
                    first,
                    part,
                    #[inline(always)]
                    |step| value(row, column + step).widen(),
                );
                (lane, column) = ((first + part) % width, column + part);
                if D == 1 || column == columns.end {
                    break;
                }
            }
        },
    );
    lanes.join(op, count)
}

/// Gives the lanes `rows` whole rows of values.
///
/// A row of accumulators would take all of AVX2's registers, so its halves take turns.
#[inline(always)]
fn add_rows<V: Element, O: Operator<V::Accumulator>>(
    op: O,
    lanes: &mut Lanes<V::Accumulator>,
    rows: usize,
    value: impl Fn(usize) -> V,
) {
    let width = V::Accumulator::LANES;
    let splits = width >= 32 && width * size_of::<V::Accumulator>() > ROW_BYTES * 3 / 4;
    // The count is hidden, so that the loop is not unrolled into two copies of `value`.
    let (parts, part) = if splits {
        (black_box(2).min(2), width / 2)
    } else {
        (1, width)
    };
    for index in 0..parts {
        let first = index * part;
        // A copy that nothing else sees can stay in registers.
        let mut own = Lanes::filled(op.identity());
        for lane in 0..part {
            own.set(lane, lanes.get(first + lane));
        }
        for row in 0..rows {
            add_part(
                op,
                &mut own,
                part,
                #[inline(always)]
                |lane| value(row * width + first + lane),
            );
        }
        for lane in 0..part {
            lanes.set(first + lane, own.get(lane));
        }
    }
}

/// Gives the first `count` lanes, a constant, their values.
#[inline(always)]
fn add_part<V: Element, O: Operator<V::Accumulator>>(
    op: O,
    lanes: &mut Lanes<V::Accumulator>,
    count: usize,
    value: impl Fn(usize) -> V,
) {
    if const { size_of::<V>() < size_of::<V::Accumulator>() } && count == HALF_ROW {
        let mut narrow = [MaybeUninit::uninit(); HALF_ROW];
        for (lane, place) in narrow.iter_mut().enumerate() {
            place.write(value(lane));
        }
        let mut wide = [op.identity(); HALF_ROW];
        // SAFETY: all were just written.
        halves::widen_all(unsafe { narrow.assume_init_ref() }, &mut wide);
        add(
            op,
            lanes,
            0,
            count,
            #[inline(always)]
            |lane| wide[lane],
        );
    } else {
        add(
            op,
            lanes,
            0,
            count,
            #[inline(always)]
            |lane| value(lane).widen(),
        );
    }
}

/// Gives `count` lanes, from `first` on, the values from 0 on.
#[inline(always)]
fn add<A: Element, O: Operator<A>>(
    op: O,
    lanes: &mut Lanes<A>,
    first: usize,
    count: usize,
    value: impl Fn(usize) -> A,
) {
    for step in 0..count {
        let (lane, mut next) = (first + step, value(step));
        if const { O::COMMUTATIVE } {
            next = op.combine(lanes.get(lane), next);
        }
        lanes.set(lane, next);
    }
}
