//! The chain on a device: each block looks back over the tiles before its own.
//!
//! A block publishes its tile's total, finds the nearest tile whose running total is known, and folds the
//! totals in between from left to right. Wherever it starts, it evaluates the same expression, so floats
//! get the same bits. It waits only briefly for a total, and then works it out from the input. So no block
//! depends on another's progress.

use alpaka::{Acc, Element, Operator, device, raw};

use super::blocks::{for_each_block, tile_threads};

/// How often a block polls for an earlier tile's total before it does that tile's work itself.
pub(crate) const PATIENCE: usize = 512;
/// Debug builds take tiles in swapped pairs, so that every test meets tiles that are late.
const SWAPS_TILES: bool = cfg!(debug_assertions);

/// A tile's state once its own total can be read. It starts at 0.
const HAS_TOTAL: u32 = 1;
/// A tile's state once the running total at its end can be read too.
const HAS_RUNNING: u32 = 2;

/// Runs `work(tile, states)` for each tile on a block of [`tile_threads`]. Tiles start nearly in order.
///
/// `states` has a word per tile, which is zero at the start. Thread 0 must fence after it last writes one.
#[device(unsafe faces)]
pub(crate) unsafe fn for_each_tile(acc: &Acc, tiles: usize, work: impl Fn(usize, *mut u32)) {
    // SAFETY: all threads reach each barrier, and only atomics touch the counters.
    unsafe {
        let counters = raw::zeroed_scratch::<u32>(tiles + 2);
        let (started, finished, states) = (counters, counters.add(1), counters.add(2));
        for_each_block(acc, tiles, tile_threads(), |_| {
            let ticket = take_ticket(started);
            let swapped = SWAPS_TILES & ((ticket ^ 1) < tiles);
            work(if swapped { ticket ^ 1 } else { ticket }, states);
            if take_ticket(finished) + 1 == tiles {
                raw::fence_device();
                for word in (raw::thread()..tiles + 2).step_by(tile_threads()) {
                    *counters.add(word) = 0;
                }
            }
        });
    }
}

/// Adds one to `counter` for the block, and gives all its threads the old value.
#[device(unsafe faces)]
unsafe fn take_ticket(counter: *mut u32) -> usize {
    // SAFETY: the barrier lies between the write and the reads.
    unsafe {
        let ticket = raw::shared::<u32>(1);
        if raw::thread() == 0 {
            *ticket = raw::atomic_add(counter, 1);
        }
        raw::barrier();
        *ticket as usize
    }
}

/// `op.combine`, from which a failed check cannot carry the thread past a barrier.
#[device(unsafe faces)]
pub(crate) unsafe fn join<A: Element, O: Operator<A>>(op: O, left: A, right: A) -> A {
    let mut both = left;
    // SAFETY: an operator holds no barrier.
    unsafe { raw::guard(|| both = op.combine(left, right)) };
    both
}

/// What the blocks of a launch know of each other's tiles.
pub(crate) struct Chain<A, O> {
    pub(crate) op: O,
    /// The running total before the first tile.
    pub(crate) initial: A,
    pub(crate) tiles: usize,
    /// From [`for_each_tile`].
    pub(crate) states: *mut u32,
}

#[device(unsafe faces)]
impl<A: Element, O: Operator<A>> Chain<A, O> {
    /// Publishes `total` for `tile`, and returns the running total before it. All threads call this.
    ///
    /// All threads may be asked to call `total_of(earlier)`. Once this has returned, the block may overwrite
    /// its own input: a block that was reading it meanwhile discards what it made of it.
    pub(crate) unsafe fn carry(&self, tile: usize, total: A, total_of: impl Fn(usize) -> A) -> A {
        // SAFETY: a value is written before its state and read after it, with fences in between. Barriers
        // part the writes of shared memory from the reads, and every loop's condition is the same for all threads.
        unsafe {
            let (totals, running) = (raw::scratch::<A>(self.tiles), raw::scratch::<A>(self.tiles));
            let (window, result) = (raw::shared::<A>(tile_threads()), raw::shared::<A>(1));
            let (ready, thread) = (raw::shared::<u32>(1), raw::thread());
            if thread == 0 {
                *totals.add(tile) = total;
                self.announce(tile, HAS_TOTAL);
                *ready = tile_threads() as u32;
            }
            let mut next = self.known_tiles(tile);
            // Only thread 0 keeps this up to date.
            let mut carry = self.initial;
            if (thread == 0) & (next > 0) {
                raw::fence_device();
                carry = *running.add(next - 1);
            }
            while next < tile {
                let wanted = (tile - next).min(tile_threads());
                if thread < wanted {
                    if self.has_total(next + thread, PATIENCE) {
                        *window.add(thread) = *totals.add(next + thread);
                    } else {
                        raw::atomic_min(ready, thread as u32);
                    }
                }
                raw::barrier();
                let found = wanted.min(*ready as usize);
                if thread == 0 {
                    for step in 0..found {
                        carry = join(self.op, carry, *window.add(step));
                    }
                }
                next += found;
                if found < wanted {
                    let mut late = total_of(next);
                    if thread == 0 {
                        raw::fence_device();
                        if self.has_total(next, 1) {
                            late = *totals.add(next);
                        }
                        carry = join(self.op, carry, late);
                    }
                    next += 1;
                }
                raw::barrier();
                if thread == 0 {
                    *ready = tile_threads() as u32;
                }
                raw::barrier();
            }
            if thread == 0 {
                *result = carry;
                *running.add(tile) = join(self.op, carry, total);
                self.announce(tile, HAS_RUNNING);
                raw::fence_device();
            }
            raw::barrier();
            *result
        }
    }

    unsafe fn announce(&self, tile: usize, state: u32) {
        // SAFETY: the tile exists.
        unsafe {
            raw::fence_device();
            raw::atomic_store(self.states.add(tile), state);
        }
    }

    /// Whether `tile`'s total can be read, now or within `polls` looks.
    unsafe fn has_total(&self, tile: usize, polls: usize) -> bool {
        for _ in 0..polls {
            // SAFETY: the tile exists.
            unsafe {
                if raw::atomic_load(self.states.add(tile)) >= HAS_TOTAL {
                    raw::fence_device();
                    return true;
                }
            }
        }
        false
    }

    /// The most tiles before `tile` whose running total can be read. All threads call this.
    unsafe fn known_tiles(&self, tile: usize) -> usize {
        // SAFETY: barriers part the writes from the reads, and all threads see the same `known`.
        unsafe {
            let (nearest, thread) = (raw::shared::<u32>(1), raw::thread());
            if thread == 0 {
                *nearest = 0;
            }
            let (mut end, mut known) = (tile, 0);
            while (known == 0) & (end > 0) {
                raw::barrier();
                if thread < end
                    && raw::atomic_load(self.states.add(end - thread - 1)) == HAS_RUNNING
                {
                    raw::atomic_max(nearest, (end - thread) as u32);
                }
                raw::barrier();
                known = *nearest as usize;
                end = end.saturating_sub(tile_threads());
            }
            known
        }
    }
}
