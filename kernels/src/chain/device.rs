//! The chain on a device: each block looks back over the tiles before its own.
//!
//! A block publishes its tile's total, finds the nearest tile whose running total is known, and folds the
//! totals in between from left to right. Wherever it starts, it evaluates the same expression, so floats
//! get the same bits. It waits only briefly for a total, and then works it out from the input. So no block
//! depends on another's progress.
//!
//! Each 32 bits of a published value share an atomic word with their tag, so reading one takes no fence.

use alpaka::{Acc, Element, Operator, device, raw};

use super::blocks::{for_each_tile, tile_threads};

/// How often a block polls for an earlier tile's total before it does that tile's work itself.
pub(crate) const PATIENCE: usize = 512;
/// The totals that a fold loads together.
const FOLDED_AT_ONCE: usize = 16;

/// The tag of a word that nobody has written.
const MISSING: u32 = 0;
/// The tag of a tile's own total.
const TOTAL: u32 = 1;
/// The tag of the running total at a tile's end, which replaces that.
const RUNNING: u32 = 3;

/// `op.combine`, from which a failed check cannot carry the thread past a barrier.
#[device(unsafe faces)]
pub(crate) unsafe fn join<A: Element, O: Operator<A>>(op: O, left: A, right: A) -> A {
    let mut both = left;
    // SAFETY: an operator holds no barrier.
    unsafe { raw::guard(|| both = op.combine(left, right)) };
    both
}

/// A block's tile, and what it knows of the others.
pub(crate) struct Link<A, O> {
    pub(crate) tile: usize,
    op: O,
    /// The running total before the first tile.
    initial: A,
    /// Each tile's tagged words.
    states: *mut u64,
    /// The blocks that are done with those.
    finished: *mut u64,
    /// In shared memory: how many were done before this one.
    place: *mut u64,
}

/// Runs `work` for each tile on a block of [`tile_threads`]. It calls [`Link::carry`] once.
#[device(unsafe faces)]
pub(crate) unsafe fn for_each_link<A: Element, O: Operator<A>>(
    acc: &Acc,
    op: O,
    initial: A,
    tiles: usize,
    work: impl Fn(&Link<A, O>),
) {
    // SAFETY: all threads reach the barrier, and the last block clears what no other will touch again.
    unsafe {
        let words = tiles * raw::word_count(initial);
        let (states, place) = (raw::zeroed_scratch::<u64>(words + 1), raw::shared::<u64>(1));
        for_each_tile(acc, tiles, |tile| {
            let finished = states.add(words);
            work(&Link {
                tile,
                op,
                initial,
                states,
                finished,
                place,
            });
            raw::barrier();
            if *place as usize + 1 == tiles {
                raw::fence_device();
                for word in (raw::thread()..words + 1).step_by(tile_threads()) {
                    *states.add(word) = 0;
                }
            }
        });
    }
}

#[device(unsafe faces)]
impl<A: Element, O: Operator<A>> Link<A, O> {
    /// Publishes the tile's `total`, and returns the running total before it. All threads call this.
    ///
    /// Thread 0 may be asked to call `total_of(earlier)`. If it says that it `overwrites`, the block may
    /// then overwrite its own input: a block that was reading it meanwhile discards what it made of it.
    pub(crate) unsafe fn carry(
        &self,
        total: A,
        overwrites: bool,
        total_of: impl Fn(usize) -> A,
    ) -> A {
        // SAFETY: the barrier lies between the write and the reads.
        unsafe {
            let (result, leads) = (raw::shared::<A>(1), raw::thread() == 0);
            if leads {
                self.publish(total, TOTAL);
                if overwrites {
                    raw::fence_device();
                }
            }
            let carry = self.look_back(total_of);
            if leads {
                self.publish(join(self.op, carry, total), RUNNING);
                *result = carry;
            }
            raw::barrier();
            if leads {
                raw::fence_device();
                *self.place = raw::atomic_add(self.finished, 1);
            }
            *result
        }
    }

    /// The running total before the tile, in thread 0. All threads call this.
    ///
    /// A window with a tile for each thread moves back until it holds a running total, and then forward.
    unsafe fn look_back(&self, total_of: impl Fn(usize) -> A) -> A {
        // SAFETY: barriers part the writes of shared memory from the reads, and every condition round a barrier
        // is the same for all threads.
        unsafe {
            let (width, thread) = (tile_threads(), raw::thread());
            let window = raw::shared::<A>(width);
            // The window's totals from `start` up to `end` follow its last running total, with none missing.
            let (shared_start, shared_end) = (raw::shared::<u32>(1), raw::shared::<u32>(1));
            let (mut carry, mut has_start) = (self.initial, false);
            let mut first = self.tile.saturating_sub(width);
            while first < self.tile {
                let len = (self.tile - first).min(width);
                if thread == 0 {
                    (*shared_start, *shared_end) = (0, len as u32);
                }
                let mut tag = TOTAL;
                if thread < len {
                    (tag, *window.add(thread)) = self.poll(first + thread, PATIENCE);
                }
                raw::barrier();
                if tag == RUNNING {
                    raw::atomic_max(shared_start, thread as u32 + 1);
                }
                raw::barrier();
                let start = *shared_start;
                if (tag == MISSING) & (thread as u32 >= start) {
                    raw::atomic_min(shared_end, thread as u32);
                }
                raw::barrier();
                let end = *shared_end;
                has_start |= (start > 0) | (first == 0);
                if has_start {
                    if thread == 0 {
                        if start > 0 {
                            carry = *window.add(start as usize - 1);
                        }
                        carry = self.fold(carry, window.add(start as usize), end - start);
                    }
                    first += end as usize;
                    if (end as usize) < len {
                        if thread == 0 {
                            carry = self.pass_late(carry, first, total_of(first));
                        }
                        first += 1;
                    }
                } else {
                    first = first.saturating_sub(width);
                }
                if first < self.tile {
                    raw::barrier();
                }
            }
            carry
        }
    }

    /// Combines `carry` with each of `count` totals in turn.
    unsafe fn fold(&self, mut carry: A, totals: *mut A, count: u32) -> A {
        // SAFETY: the caller has that many.
        unsafe {
            let batched = count - count % FOLDED_AT_ONCE as u32;
            for batch in 0..count / FOLDED_AT_ONCE as u32 {
                for step in 0..FOLDED_AT_ONCE {
                    carry = join(
                        self.op,
                        carry,
                        *totals.add(batch as usize * FOLDED_AT_ONCE + step),
                    );
                }
            }
            for step in batched..count {
                carry = join(self.op, carry, *totals.add(step as usize));
            }
        }
        carry
    }

    /// The running total after `tile`, whose `total` this block made from input that may have been changing.
    unsafe fn pass_late(&self, carry: A, tile: usize, total: A) -> A {
        // SAFETY: a tile's owner publishes and fences before it overwrites.
        unsafe {
            raw::fence_device();
            let (tag, value) = self.poll(tile, 1);
            if tag == RUNNING {
                value
            } else {
                join(self.op, carry, if tag == TOTAL { value } else { total })
            }
        }
    }

    unsafe fn publish(&self, value: A, tag: u32) {
        // SAFETY: the tile has these words.
        unsafe {
            let words = self.states.add(self.tile * raw::word_count(value));
            raw::map_words(value, |at: usize, word: u32| {
                raw::atomic_store(words.add(at), (tag as u64) << 32 | word as u64);
                word
            });
        }
    }

    /// What `tile` has published within `polls` looks, and its tag.
    unsafe fn poll(&self, tile: usize, polls: usize) -> (u32, A) {
        // SAFETY: the tile has these words.
        unsafe {
            let (words, mut looks) = (self.states.add(tile * raw::word_count(self.initial)), 0u32);
            loop {
                let (mut least, mut most) = (RUNNING, MISSING);
                let value = raw::map_words(self.initial, |at: usize, _: u32| {
                    let word = raw::atomic_load(words.add(at));
                    let tag = (word >> 32) as u32;
                    (least, most) = (least & tag, most | tag);
                    word as u32
                });
                looks += 1;
                // A total that is half replaced is soon whole.
                let is_torn = (least == TOTAL) & (most == RUNNING);
                if !is_torn & ((least != MISSING) | (looks as usize >= polls)) {
                    return (least, value);
                }
            }
        }
    }
}
