//! The order for a run that is no longer than a row, in one thread's registers.

use super::order::Order;
use crate::{Element, Operator, device, raw};

/// Whether [`fold_short`] takes `len` values, given that it is to be compiled for at most `MOST`, a power of two
/// up to 128.
#[device]
pub fn is_short<A: Element, O: Operator<A>, const MOST: usize>(len: usize) -> bool {
    O::COMMUTATIVE & (len.wrapping_sub(1) < MOST.min(A::LANES))
}

/// Combines `value(0)` to `value(len - 1)` in the fixed order, on one thread and with no loop, where `len`
/// [`is_short`].
///
/// It also asks for the values up to the next power of two, and drops them.
#[device]
pub fn fold_short<A: Element, O: Operator<A>, const MOST: usize>(
    op: O,
    len: usize,
    value: impl Fn(usize) -> A,
) -> A {
    if len <= 4 {
        if len > 2 {
            halves::<A, O, 2>(op, len, &value)
        } else if len == 2 {
            halves::<A, O, 1>(op, len, &value)
        } else {
            op.combine(op.identity(), value(0))
        }
    } else if const { MOST <= 8 || A::LANES <= 8 } || len <= 8 {
        halves::<A, O, 4>(op, len, &value)
    } else if const { MOST <= 16 || A::LANES <= 16 } || len <= 16 {
        halves::<A, O, 8>(op, len, &value)
    } else if const { MOST <= 32 || A::LANES <= 32 } || len <= 32 {
        halves::<A, O, 16>(op, len, &value)
    } else if const { MOST <= 64 || A::LANES <= 64 } || len <= 64 {
        halves::<A, O, 32>(op, len, &value)
    } else {
        halves::<A, O, 64>(op, len, &value)
    }
}

/// The halving tree of more than `HALF` values and at most twice as many, whose first level alone has gaps.
#[device]
fn halves<A: Element, O: Operator<A>, const HALF: usize>(
    op: O,
    len: usize,
    value: &impl Fn(usize) -> A,
) -> A {
    // As integers, the compiler would compare 64 bits for each lane.
    let (identity, pairs) = (op.identity(), (len - HALF) as i32 as f32);
    let mut lanes = [identity; HALF];
    raw::unrolled(HALF, (), |_, lane| {
        let (low, high) = (op.combine(identity, value(lane)), value(lane + HALF));
        let paired = (lane as f32) < pairs;
        let high = op.combine(identity, raw::select(paired, high, identity));
        let both = op.combine(low, high);
        lanes[lane] = raw::select(paired, both, low);
    });
    let mut level = |half: usize| {
        raw::unrolled(if half < HALF { half } else { 0 }, (), |_, lane| {
            lanes[lane] = op.combine(lanes[lane], lanes[lane + half]);
        });
    };
    // Spelled out, since only a loop of a constant length stays in registers.
    level(32);
    level(16);
    level(8);
    level(4);
    level(2);
    level(1);
    lanes[0]
}
