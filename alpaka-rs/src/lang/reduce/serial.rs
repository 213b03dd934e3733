//! The order on a device whose threads are a CPU's: a block is one thread, which keeps
//! a whole row of lanes.
#![allow(clippy::missing_safety_doc, reason = "as in `raw`")]

use super::order::{LEVELS, Order, pair_up, paired_total};
use crate::{Acc, Element, Operator, device, raw};

/// The tiles that a block works out before it takes a ticket.
const TILES: usize = 4;
/// The lanes that move together.
const WIDTH: usize = 16;

/// As [`fold_grid`](super::grid::fold_grid). The block that finishes last pairs the totals of all.
#[device(unsafe faces)]
pub(super) unsafe fn fold_units<A: Element, O: Operator<A>>(
    acc: &Acc,
    op: O,
    len: usize,
    value: impl Fn(usize) -> A + Sync,
    done: impl Fn(A) + Sync,
) {
    let units = len.div_ceil(TILES * A::TILE).max(1);
    let memory = Memory {
        totals: raw::scratch::<A>(units),
        ticket: raw::zeroed_scratch::<u32>(1),
        pending: raw::shared::<A>(LEVELS),
    };
    raw::for_each_block(acc, units, 1, |unit| {
        let memory = &memory;
        // Another loop of the kernel may have asked for more threads.
        if raw::thread() != 0 {
            return;
        }
        let first = unit * TILES * A::TILE;
        let (end, total) = (len.min(first + TILES * A::TILE), memory.totals.add(unit));
        total.write(op.identity());
        raw::guard(|| total.write(fold_alone(op, first, end, &value)));
        raw::fence_device();
        let before: u32 = intrinsic!(atomic_add::<u32>(memory.ticket, 1u32));
        if before as usize + 1 == units {
            memory.ticket.write(0);
            raw::fence_device();
            for unit in 0..units {
                pair_up(op, memory.pending, unit, 0, memory.totals.add(unit).read());
            }
            done(paired_total(op, memory.pending, units));
        }
    });
}

/// Combines `value(first)` to `value(end - 1)` in the fixed order, on the only thread of its block that calls
/// this. It is for devices that prefer contiguous ranges. `first` is 0 or the start of a subtree.
#[device(unsafe faces)]
pub unsafe fn fold_alone<A: Element, O: Operator<A>>(
    op: O,
    first: usize,
    end: usize,
    value: &impl Fn(usize) -> A,
) -> A {
    let (lanes, pending) = (raw::shared::<A>(A::LANES), raw::shared::<A>(LEVELS));
    let leaf_len = if O::COMMUTATIVE { A::TILE } else { 1 };
    let leaves = (end - first).div_ceil(leaf_len);
    for leaf in 0..leaves {
        let start = first + leaf * leaf_len;
        let total = if O::COMMUTATIVE {
            tile_total(op, lanes, start, end.min(start + leaf_len), value)
        } else {
            value(start)
        };
        pair_up(op, pending, leaf, 0, total);
    }
    if leaves == 0 {
        op.identity()
    } else {
        paired_total(op, pending, leaves)
    }
}

/// The total of the tile from `start` to `end`. `lanes` has a place for each lane.
#[device]
unsafe fn tile_total<A: Element, O: Operator<A>>(
    op: O,
    lanes: *mut A,
    start: usize,
    end: usize,
    value: &impl Fn(usize) -> A,
) -> A {
    let width = WIDTH.min(A::LANES);
    // SAFETY: every index is that of a lane, and each sweep reaches each lane in one way.
    unsafe {
        for lane in 0..A::LANES.min(end - start) {
            lanes.add(lane).write(op.identity());
        }
        for row in (start..end).step_by(A::LANES) {
            // The lanes as an array with the input's indices, so that the sweep moves them whole too.
            let shifted = lanes.sub(row);
            raw::sweep(row, A::LANES / width, width, width, end, |_, index| {
                let lane = raw::element(shifted, index, end);
                *lane = op.combine(*lane, value(index));
            });
        }
        let mut left = (end - start).min(A::LANES);
        while left > 1 {
            let half = 1usize << (left - 1).ilog2();
            let (upper, pairs) = (lanes.add(half), left - half);
            for first in (0..pairs).step_by(width) {
                raw::sweep(first, 1, 0, width, pairs, |_, index| {
                    let lane = raw::element(lanes, index, pairs);
                    *lane = op.combine(*lane, *raw::element(upper, index, pairs));
                });
            }
            left = half;
        }
        lanes.read()
    }
}

/// What [`fold_units`] works in.
struct Memory<A> {
    totals: *mut A,
    /// How many units are done.
    ticket: *mut u32,
    pending: *mut A,
}

// SAFETY: a unit's total is read only after its ticket, and the rest is one thread's.
unsafe impl<A> Sync for Memory<A> {}
