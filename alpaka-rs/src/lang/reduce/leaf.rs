//! The host's inner loop, which fills one set of lanes.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::lanes::Lanes;
use super::order::Order;
use crate::lang::acc::for_each_row;
use crate::number::halves;
use crate::{Element, Operator};

/// The lanes in a row of `f32`.
const F32_LANES: usize = <f32 as Order>::LANES;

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
                if (D == 1 || lane == 0) && columns.end - column >= width {
                    let rows = (columns.end - column) / width;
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
#[inline(always)]
fn add_rows<V: Element, O: Operator<V::Accumulator>>(
    op: O,
    lanes: &mut Lanes<V::Accumulator>,
    rows: usize,
    value: impl Fn(usize) -> V,
) {
    let width = V::Accumulator::LANES;
    // A copy that nothing else sees can stay in registers.
    let mut own = *lanes;
    for row in 0..rows {
        add_row(
            op,
            &mut own,
            #[inline(always)]
            |lane| value(row * width + lane),
        );
    }
    *lanes = own;
}

/// Gives each lane its value.
#[inline(always)]
fn add_row<V: Element, O: Operator<V::Accumulator>>(
    op: O,
    lanes: &mut Lanes<V::Accumulator>,
    value: impl Fn(usize) -> V,
) {
    let count = V::Accumulator::LANES;
    if const { size_of::<V>() < size_of::<V::Accumulator>() && V::Accumulator::LANES == F32_LANES }
    {
        let mut narrow = [MaybeUninit::uninit(); F32_LANES];
        for (lane, place) in narrow.iter_mut().enumerate() {
            place.write(value(lane));
        }
        let mut wide = [op.identity(); F32_LANES];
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
