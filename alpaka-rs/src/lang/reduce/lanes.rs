//! A row of accumulators on the host.

use std::mem::MaybeUninit;

use super::order::{Order, ROW_BYTES};
use crate::{Element, Operator};

/// A struct of more words than this is kept whole.
const MOST_PLANES: usize = 8;

/// Room for `BYTES` of values of `A`, or for one if that is more.
#[repr(C, align(64))]
pub(super) union Room<A: Copy, const BYTES: usize> {
    bytes: [u8; BYTES],
    one: A,
}

/// [`Order::LANES`] values. Small structs are split into one plane per word, so that a loop over the
/// lanes vectorises with no shuffles.
pub(super) struct Lanes<A: Element>(MaybeUninit<Room<A, ROW_BYTES>>);

impl<A: Element> Lanes<A> {
    const WORD: usize = if size_of::<A>() / align_of::<A>() > MOST_PLANES {
        size_of::<A>()
    } else {
        align_of::<A>()
    };
    const PLANES: usize = size_of::<A>() / Self::WORD;

    #[inline(always)]
    pub(super) fn filled(value: A) -> Self {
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
    pub(super) fn get(&self, lane: usize) -> A {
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
    pub(super) fn set(&mut self, lane: usize, value: A) {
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

    /// Joins the first `count` lanes in the halving tree.
    #[inline(always)]
    pub(super) fn halve(&mut self, op: impl Operator<A>, count: usize) -> A {
        macro_rules! levels {
            ($($half:literal)*) => {$(
                if const { $half < A::LANES } {
                    self.fold_onto(op, $half, $half);
                }
            )*};
        }
        if count >= A::LANES {
            // Spelled out, since only a loop of a constant length stays in registers.
            levels!(256 128 64 32 16 8 4 2 1);
        } else {
            let mut left = count;
            while left > 1 {
                let half = left.next_power_of_two() / 2;
                self.fold_onto(op, half, left - half);
                left = half;
            }
        }
        self.get(0)
    }

    /// Combines each of the first `count` lanes with the one `distance` above it.
    #[inline(always)]
    fn fold_onto(&mut self, op: impl Operator<A>, distance: usize, count: usize) {
        for lane in 0..count {
            self.set(lane, op.combine(self.get(lane), self.get(lane + distance)));
        }
    }

    /// Joins the first `count` lanes by pairing neighbours.
    #[inline(always)]
    pub(super) fn pair(&mut self, op: impl Operator<A>, count: usize) -> A {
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
