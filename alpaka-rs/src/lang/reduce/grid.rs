//! The order within a block, and across the blocks of one launch.
#![allow(clippy::missing_safety_doc, reason = "as in `raw`")]

use super::order::{LEVELS, pair_up, paired_total};
use super::warp::{Team, pair_lanes};
use crate::{Acc, Element, Operator, device, raw};

/// A block works out a *unit* at a time: this many times what a warp takes at once. No warp is narrower.
const WARPS: usize = 8;

/// The total of the unit at `first`, up to `limit`, in thread 0. `totals` is shared, and has [`WARPS`] places.
#[device]
unsafe fn unit_total<A: Element, O: Operator<A>>(
    op: O,
    team: Team,
    totals: *mut A,
    (first, limit): (usize, usize),
    value: &impl Fn(usize) -> A,
) -> A {
    // SAFETY: whole warps take each turn of the loop, and the barriers keep the uses of `totals` apart.
    unsafe {
        let (step, warp, lane) = (team.warp_len(), raw::warp_size(), raw::lane());
        let count = (limit - first).div_ceil(step).min(WARPS);
        let (own, warps) = (raw::thread() / warp, raw::threads() / warp);
        for part in (own..count).step_by(warps.max(1)) {
            let total = team.warp_total(op, first + part * step, limit, value);
            if lane == 0 {
                totals.add(part).write(total);
            }
        }
        raw::barrier();
        let mut total = op.identity();
        if lane < count {
            total = totals.add(lane).read();
        }
        raw::barrier();
        if own == 0 {
            total = pair_lanes(op, total, 1, count);
        }
        total
    }
}

/// As [`fold_warp`](super::fold_warp), for all threads of a block. It holds barriers.
#[device(unsafe)]
pub unsafe fn fold_block<A: Element<Accumulator = A>, O: Operator<A>>(
    op: O,
    len: usize,
    smallest: usize,
    value: impl Fn(usize) -> A,
) -> A {
    if on_host!() {
        let _ = smallest;
        super::fold_serial(op, len, value)
    } else {
        // SAFETY: the caller's promise.
        unsafe { block_total(op, Team::new::<A, O>(smallest), len, &value) }
    }
}

#[device(unsafe faces)]
unsafe fn block_total<A: Element, O: Operator<A>>(
    op: O,
    team: Team,
    len: usize,
    value: &impl Fn(usize) -> A,
) -> A {
    let (totals, pending) = (raw::shared::<A>(WARPS + 1), raw::shared::<A>(LEVELS));
    let (unit, result) = (team.warp_len() * WARPS, totals.add(WARPS));
    let units = len.div_ceil(unit).max(1);
    for done in 0..units {
        let total = unit_total(op, team, totals, (done * unit, len), value);
        if raw::thread() == 0 {
            // What a failed operator leaves out must still be a value.
            result.write(total);
            pending.add(done.trailing_ones() as usize).write(total);
            raw::guard(|| pair_up(op, pending, done, 0, total));
        }
    }
    if (raw::thread() == 0) & (units > 1) {
        raw::guard(|| result.write(paired_total(op, pending, units)));
    }
    raw::barrier();
    result.read()
}

/// Combines `value(0)` to `value(len - 1)` in one launch, and gives the total to `done` on one thread.
///
/// Each block leaves its unit's total in scratch memory and takes a ticket. The last pairs the totals.
#[device(unsafe faces)]
pub(super) unsafe fn fold_grid<A: Element, O: Operator<A>>(
    acc: &Acc,
    op: O,
    len: usize,
    smallest: usize,
    value: impl Fn(usize) -> A + Sync,
    done: impl Fn(A) + Sync,
) {
    let team = Team::new::<A, O>(smallest);
    let unit = team.warp_len() * WARPS;
    let units = len.div_ceil(unit).max(1);
    let memory = Memory {
        partials: raw::scratch::<A>(units),
        tickets: raw::zeroed_scratch::<u64>(1),
        totals: raw::shared::<A>(WARPS),
        is_last: raw::shared::<u32>(1),
    };
    raw::for_each_block(acc, units, WARPS * raw::warp_size(), |block| {
        let memory = &memory;
        let mut total = unit_total(op, team, memory.totals, (block * unit, len), &value);
        if units > 1 {
            if raw::thread() == 0 {
                memory.partials.add(block).write(total);
                raw::fence_device();
                let is_last = raw::atomic_add(memory.tickets, 1) as usize + 1 == units;
                if is_last {
                    raw::atomic_store(memory.tickets, 0);
                }
                memory.is_last.write(is_last as u32);
            }
            raw::barrier();
            if memory.is_last.read() == 0 {
                return;
            }
            raw::fence_device();
            let partial = |index: usize| *raw::element(memory.partials, index, units);
            total = block_total(op, Team::pairing::<A>(), units, &partial);
        }
        if raw::thread() == 0 {
            raw::guard(|| done(total));
        }
    });
}

/// What [`fold_grid`] works in.
struct Memory<A> {
    /// Each unit's total.
    partials: *mut A,
    /// How many units are done.
    tickets: *mut u64,
    totals: *mut A,
    is_last: *mut u32,
}

// SAFETY: the barriers and tickets of `fold_grid` order all accesses.
unsafe impl<A> Sync for Memory<A> {}
