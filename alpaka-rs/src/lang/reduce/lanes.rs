//! A row of accumulators on the host.

use std::hint::{black_box, select_unpredictable};
use std::mem::MaybeUninit;

use super::order::{Order, ROW_BYTES};
use crate::{Element, Operator, cpu};

/// A struct of more words than this is kept whole.
const MOST_PLANES: usize = 8;

/// Room for `BYTES` of values of `A`, or for one if that is more.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) union Room<A: Copy, const BYTES: usize> {
    bytes: [u8; BYTES],
    one: A,
}

/// [`Order::LANES`] values. Small structs are split into one plane per word, so that a loop over the
/// lanes vectorises with no shuffles.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<A: Element>(MaybeUninit<Room<A, ROW_BYTES>>);

impl<A: Element> Lanes<A> {
    const WORD: usize = if size_of::<A>() / align_of::<A>() > MOST_PLANES {
        size_of::<A>()
    } else {
        align_of::<A>()
    };
    const PLANES: usize = size_of::<A>() / Self::WORD;

    #[inline(always)]
    pub(crate) fn filled(value: A) -> Self {
        let mut lanes = Self(MaybeUninit::uninit());
        for lane in 0..A::LANES {
            lanes.set(lane, value);
        }
        lanes
    }

    #[inline(always)]
    fn offset(lane: usize, plane: usize) -> usize {
        assert!(lane < A::LANES);
        (plane * A::LANES + lane) * Self::WORD
    }

    #[inline(always)]
    pub(crate) fn get(&self, lane: usize) -> A {
        let mut value = MaybeUninit::<A>::uninit();
        // SAFETY: the lane's words lie inside the room, and `set` wrote them all from one value.
        unsafe {
            if Self::PLANES == 1 {
                let at = self.0.as_ptr().byte_add(Self::offset(lane, 0));
                return at.cast::<A>().read();
            }
            for plane in 0..Self::PLANES {
                let from = self.0.as_ptr().cast::<u8>().add(Self::offset(lane, plane));
                let to = value.as_mut_ptr().cast::<u8>().add(plane * Self::WORD);
                to.copy_from_nonoverlapping(from, Self::WORD);
            }
            value.assume_init()
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, lane: usize, value: A) {
        let room = self.0.as_mut_ptr().cast::<u8>();
        // SAFETY: the lane's words lie inside the room.
        unsafe {
            if Self::PLANES == 1 {
                return room.add(Self::offset(lane, 0)).cast::<A>().write(value);
            }
            for plane in 0..Self::PLANES {
                let from = (&raw const value).cast::<u8>().add(plane * Self::WORD);
                from.copy_to_nonoverlapping(room.add(Self::offset(lane, plane)), Self::WORD);
            }
        }
    }

    /// Joins the first `count` lanes as `op` asks. It is out of line, so that all loops with one operator share it.
    #[inline(never)]
    pub(super) fn join<O: Operator<A>>(&mut self, op: O, count: usize) -> A {
        cpu::vectorized(
            #[inline(always)]
            move || {
                if const { O::COMMUTATIVE } {
                    self.halve(op, count)
                } else {
                    self.pair(op, count)
                }
            },
        )
    }

    /// Joins the first `count` lanes in the halving tree. The others hold the identity.
    #[inline(always)]
    fn halve(&mut self, op: impl Operator<A>, count: usize) -> A {
        // Spelled out, since only loops of a constant length become straight vector code.
        macro_rules! levels {
            ($($half:literal)*) => {
                if count >= A::LANES {$(
                    if const { $half < A::LANES } {
                        self.fold_in_half(op, $half, $half);
                    }
                    // The compiler would else scatter the last, scalar levels over the vector ones.
                    if const { $half * Self::WORD == 32 } {
                        black_box(&mut *self);
                    }
                )*} else {$(
                    if const { $half < A::LANES } && count > $half {
                        self.fold_in_half(op, $half, count as i32 - $half);
                    }
                )*}
            };
        }
        levels!(256 128 64 32 16 8 4 2 1);
        self.get(0)
    }

    /// Combines each of the first `pairs` lanes with the one `half` above it.
    #[inline(always)]
    fn fold_in_half(&mut self, op: impl Operator<A>, half: usize, pairs: i32) {
        for lane in 0..half {
            let low = self.get(lane);
            let both = op.combine(low, self.get(lane + half));
            self.set(lane, select_unpredictable((lane as i32) < pairs, both, low));
        }
    }

    /// Joins the first `count` lanes by pairing neighbours.
    #[inline(always)]
    fn pair(&mut self, op: impl Operator<A>, count: usize) -> A {
        let mut left = count.min(A::LANES);
        while left > 1 {
            for lane in 0..left / 2 {
                self.set(lane, op.combine(self.get(2 * lane), self.get(2 * lane + 1)));
            }
            if left % 2 == 1 {
                self.set(left / 2, self.get(left - 1));
            }
            left = left.div_ceil(2);
        }
        self.get(0)
    }
}
