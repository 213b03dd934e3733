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

/// Combines `value(0)` to `value(len - 1)` in a block. All its threads call this with one `len`, and get the
/// total. `value` loads elements of at least `smallest` bytes, a constant.
#[device(unsafe)]
pub(crate) unsafe fn fold_block<A: Element, O: Operator<A>>(
    op: O,
    len: usize,
    smallest: usize,
    value: impl Fn(usize) -> A,
) -> A {
    if on_host!() {
        let _ = smallest;
        super::fold_serial(op, len, value)
    } else {
        let team = Team::new::<A, O>(smallest);
        let (totals, pending) = (raw::shared::<A>(WARPS + 1), raw::shared::<A>(LEVELS));
        let (unit, result) = (team.warp_len() * WARPS, totals.add(WARPS));
        let units = len.div_ceil(unit).max(1);
        for done in 0..units {
            let total = unit_total(op, team, totals, (done * unit, len), &value);
            if raw::thread() == 0 {
                // What a failed operator leaves out must still be a value.
                result.write(total);
                pending.add(done.trailing_ones() as usize).write(total);
                raw::guard(|| pair_up(op, pending, done, 0, total));
            }
        }
        if raw::thread() == 0 {
            raw::guard(|| result.write(paired_total(op, pending, units)));
        }
        raw::barrier();
        result.read()
    }
}

/// Combines `value(0)` to `value(len - 1)` in one launch, and gives the total to `done` on one thread.
///
/// Each block leaves its unit's total in scratch memory and takes a ticket. The last of a group pairs the
/// group's totals, and goes on in the same way one level up.
#[device(unsafe faces)]
pub(super) unsafe fn fold_grid<A: Element, O: Operator<A>>(
    acc: &Acc,
    op: O,
    len: usize,
    smallest: usize,
    value: impl Fn(usize) -> A + Sync,
    done: impl Fn(A) + Sync,
) {
    let (team, pairing) = (Team::new::<A, O>(smallest), Team::pairing::<A>());
    let (unit, group_len) = (team.warp_len() * WARPS, pairing.warp_len() * WARPS);
    let units = len.div_ceil(unit).max(1);
    let groups = 2 * (units / group_len) + LEVELS;
    let memory = Memory {
        partials: raw::scratch::<A>(units + groups),
        tickets: raw::zeroed_scratch::<u32>(groups),
        totals: raw::shared::<A>(WARPS),
        is_last: raw::shared::<u32>(1),
    };
    raw::for_each_block(acc, units, WARPS * raw::warp_size(), |block| {
        let memory = &memory;
        let mut total = unit_total(op, team, memory.totals, (block * unit, len), &value);
        let (mut at, mut count, mut level) = (block, units, 0);
        while count > 1 {
            let group = at / group_len;
            let members = (count - group * group_len).min(group_len);
            if raw::thread() == 0 {
                memory.partials.add(level + at).write(total);
                raw::fence_device();
                let ticket = memory.tickets.add(level + count + group - units);
                let before: u32 = intrinsic!(atomic_add::<u32>(ticket, 1u32));
                let is_last = before as usize + 1 == members;
                if is_last {
                    ticket.write(0);
                }
                memory.is_last.write(is_last as u32);
            }
            raw::barrier();
            if memory.is_last.read() == 0 {
                return;
            }
            raw::fence_device();
            let first = memory.partials.add(level + group * group_len);
            let partial = |index: usize| first.add(index).read();
            total = unit_total(op, pairing, memory.totals, (0, members), &partial);
            (at, level, count) = (group, level + count, count.div_ceil(group_len));
        }
        if raw::thread() == 0 {
            raw::guard(|| done(total));
        }
    });
}

/// What [`fold_grid`] works in.
struct Memory<A> {
    /// The totals of each level, one level after the other.
    partials: *mut A,
    /// How many members of each group have arrived, in the order of the groups' own totals.
    tickets: *mut u32,
    totals: *mut A,
    is_last: *mut u32,
}

// SAFETY: the barriers and tickets of `fold_grid` order all accesses.
unsafe impl<A> Sync for Memory<A> {}
