//! The order within a warp.
//!
//! A *team* of neighbouring lanes of the warp works out one *leaf*: a tile, or for an operator that is not
//! commutative a run of values. Each member takes `width` neighbouring values from each row.
#![allow(clippy::missing_safety_doc, reason = "as in `raw`")]

use super::order::{LEVELS, Order, ROWS, fitting};
use crate::{Element, Operator, device, raw};

/// The rows whose loads are in flight together.
const ROWS_AT_ONCE: usize = 8;
/// The most neighbours that a thread pairs, and the most bytes of them.
const MOST_PAIRED: (usize, usize) = (16, 256);

/// How the threads of a warp share out a leaf. All fields are constants.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub(super) members: usize,
    width: usize,
    rows: usize,
}

#[device]
impl Team {
    /// The team for inputs whose smallest has elements of `smallest` bytes.
    pub(super) unsafe fn new<A: Element, O: Operator<A>>(smallest: usize) -> Team {
        if !O::COMMUTATIVE {
            // SAFETY: the caller's promise.
            return unsafe { Team::pairing::<A>() };
        }
        // SAFETY: the caller's promise.
        let (warp, vector) = unsafe { (raw::warp_size(), raw::vector_bytes().min(16)) };
        let fits = 1usize << (vector / smallest.max(1)).max(1).ilog2();
        let width = if O::EXACT {
            fits
        } else {
            fits.max(A::LANES / warp).min(A::LANES)
        };
        let members = if O::EXACT { warp } else { A::LANES / width };
        Team {
            members,
            width,
            rows: ROWS,
        }
    }

    /// The team that pairs neighbours.
    pub(super) unsafe fn pairing<A: Element>() -> Team {
        Team {
            // SAFETY: the caller's promise.
            members: unsafe { raw::warp_size() },
            width: const { fitting(MOST_PAIRED.1, size_of::<A>()) }.min(MOST_PAIRED.0),
            rows: 1,
        }
    }

    /// The values that a whole warp takes at once.
    pub(super) unsafe fn warp_len(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { raw::warp_size() * self.width * self.rows }
    }

    /// The total of the values from `first` on, at most [`warp_len`](Self::warp_len) and all below
    /// `limit`, in lane 0. It is the identity if there are none.
    pub(super) unsafe fn warp_total<A: Element, O: Operator<A>>(
        self,
        op: O,
        first: usize,
        limit: usize,
        value: &impl Fn(usize) -> A,
    ) -> A {
        // SAFETY: the caller's promise, and the conditions are constants.
        unsafe {
            let leaf_len = self.members * self.width * self.rows;
            let start = first + raw::lane() / self.members * leaf_len;
            // Only arrays of a few values stay cheap to compile for large structs.
            let total = if self.width <= 4 || (O::EXACT && self.rows > 1) {
                self.leaf::<A, O, 4>(op, start, limit, value)
            } else {
                self.leaf::<A, O, 64>(op, start, limit, value)
            };
            let leaves = limit.saturating_sub(first).div_ceil(leaf_len);
            pair_lanes(op, total, self.members, leaves)
        }
    }

    /// The total of the leaf at `start`, in the team's first member, which has room for `N` lanes.
    unsafe fn leaf<A: Element, O: Operator<A>, const N: usize>(
        self,
        op: O,
        start: usize,
        limit: usize,
        value: &impl Fn(usize) -> A,
    ) -> A {
        let Team {
            members,
            width,
            rows,
        } = self;
        let (stride, at_once) = (members * width, rows.min(ROWS_AT_ONCE));
        let (pairs, exact) = (rows == 1, O::EXACT && rows > 1);
        let mut lanes = [op.identity(); N];
        // SAFETY: all that can fail is guarded, and all lanes reach the shuffles.
        unsafe {
            let own = raw::lane() % members * width;
            let filled = limit.saturating_sub(start).min(stride);
            raw::guard(|| {
                let steps = limit.saturating_sub(start + own).div_ceil(at_once * stride);
                raw::rolled(steps.min(rows / at_once), |step| {
                    let first = start + own + step * at_once * stride;
                    raw::sweep(first, at_once, stride, width, limit, |lane, index| {
                        let (lane, next) = (if exact { 0 } else { lane }, value(index));
                        lanes[lane] = if pairs {
                            next
                        } else {
                            op.combine(lanes[lane], next)
                        };
                    });
                });
            });
            let kept = if exact { 1 } else { width };
            let (across, within) = (members.ilog2() as usize, kept.ilog2() as usize);
            if pairs {
                raw::unrolled(within, (), |_, level| {
                    raw::unrolled(width >> (level + 1), (), |_, pair| {
                        let (left, right) = ((2 * pair) << level, (2 * pair + 1) << level);
                        lanes[left] = join(op, lanes[left], lanes[right], own + right < filled);
                    });
                });
                return pair_lanes(op, lanes[0], 1, filled.div_ceil(width));
            }
            raw::unrolled(across, (), |_, level| {
                let half = members >> (level + 1);
                raw::unrolled(kept, (), |_, lane| {
                    let other = raw::shuffle_xor(lanes[lane], half);
                    let wanted = (own < half * width) & (own + half * width + lane < filled);
                    lanes[lane] = join(op, lanes[lane], other, wanted);
                });
            });
            raw::unrolled(within, (), |_, level| {
                let half = width >> (level + 1);
                raw::unrolled(half, (), |_, lane| {
                    let wanted = (own == 0) & (lane + half < filled);
                    lanes[lane] = join(op, lanes[lane], lanes[lane + half], wanted);
                });
            });
            lanes[0]
        }
    }
}

/// `left` combined with `right` if that is `wanted`, so that an operator never sees a pair that the order lacks.
#[device]
unsafe fn join<A: Element, O: Operator<A>>(op: O, left: A, right: A, wanted: bool) -> A {
    let mut total = left;
    if wanted {
        // SAFETY: an operator holds no barrier or warp operation.
        unsafe { raw::guard(|| total = op.combine(left, right)) };
    }
    total
}

/// Pairs the values of the first `count` lanes that are multiples of `spacing`, a constant, into lane 0.
#[device]
pub(super) unsafe fn pair_lanes<A: Element, O: Operator<A>>(
    op: O,
    value: A,
    spacing: usize,
    count: usize,
) -> A {
    // SAFETY: all lanes reach the shuffles.
    unsafe {
        let levels = (raw::warp_size() / spacing).ilog2() as usize;
        raw::unrolled(levels, value, |total, level| {
            let distance = spacing << level;
            let (lane, other) = (raw::lane(), raw::shuffle_xor(total, distance));
            let wanted = (lane & (2 * distance - 1) == 0) & ((lane + distance) / spacing < count);
            join(op, total, other, wanted)
        })
    }
}

/// Combines `value(0)` to `value(len - 1)` in the fixed order, in a warp. All its lanes call this with one `len`,
/// and get the total, which is not yet [finished](Operator::finish).
///
/// `value` and `op` may fail. `value` loads elements of at least `smallest` bytes, a constant.
#[device(unsafe)]
pub unsafe fn fold_warp<A: Element<Accumulator = A>, O: Operator<A>>(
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
        unsafe { fold_steps(op, (len, len), smallest, value) }
    }
}

/// [`fold_warp`] on a device, where `len` is at most `longest`, which the host may know.
#[device]
pub(crate) unsafe fn fold_steps<A: Element, O: Operator<A>>(
    op: O,
    (len, longest): (usize, usize),
    smallest: usize,
    value: impl Fn(usize) -> A,
) -> A {
    // SAFETY: the caller's promise; every condition that holds a shuffle is the same in all lanes.
    unsafe {
        let team = Team::new::<A, O>(smallest);
        let step = team.warp_len();
        if !raw::settled(longest > step) {
            return raw::shuffle(team.warp_total(op, 0, len, &value), 0);
        }
        // The subtree that waits at each level is kept by a lane, which spares the memory for a stack.
        let (warp, lane) = (raw::warp_size(), raw::lane());
        let mut pending = [op.identity(); LEVELS / 8];
        let (steps, mut total) = (len.div_ceil(step), op.identity());
        for done in 0..steps {
            total = raw::shuffle(team.warp_total(op, done * step, len, &value), 0);
            let free = done.trailing_ones() as usize;
            // The last step gathers all that waits.
            let mut waiting = if done + 1 == steps {
                done
            } else {
                done & !(done + 1)
            };
            while waiting != 0 {
                let level = waiting.trailing_zeros() as usize;
                let held = raw::unrolled(LEVELS / warp, total, |held, slot| {
                    if slot == level / warp {
                        pending[slot]
                    } else {
                        held
                    }
                });
                total = join(op, raw::shuffle(held, level % warp), total, true);
                waiting &= waiting - 1;
            }
            raw::unrolled(LEVELS / warp, (), |_, slot| {
                if slot * warp + lane == free {
                    pending[slot] = total;
                }
            });
        }
        total
    }
}
