//! The order on the host's threads.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::lanes::Room;
use super::leaf::leaf;
use super::order::{LEVELS, Order, fitting, pair_up, paired_total};
use crate::{Element, Operator, cpu};

/// The stack memory in which threads leave their subtrees.
const SHARED_BYTES: usize = 16 << 10;
/// So many subtrees have room there, however large they are.
const FEWEST_SLOTS: usize = 16;

/// The values that are joined in one set of lanes.
const fn leaf_len<A: Element, O: Operator<A>>() -> usize {
    if O::COMMUTATIVE { A::TILE } else { A::LANES }
}

/// Combines `value(0)` to `value(len - 1)` on this thread.
#[inline(always)]
pub(crate) fn fold_serial<A: Element<Accumulator = A>, O: Operator<A>>(
    op: O,
    len: usize,
    value: impl Fn(usize) -> A,
) -> A {
    let value = std::convert::identity(
        #[inline(always)]
        |_, index| value(index),
    );
    subtree(op, [len], 0..len, &value)
}

/// Combines `value(the row's start, column)` over the `len` positions of `shape`, on as many threads as pay.
#[inline(always)]
pub(super) fn fold_parallel<
    A: Element,
    V: Element<Accumulator = A>,
    O: Operator<A>,
    const D: usize,
>(
    op: O,
    shape: [usize; D],
    len: usize,
    value: impl Fn([usize; D], usize) -> V + Sync,
) -> A {
    if len == 0 {
        return op.identity();
    }
    let mut room = MaybeUninit::<Room<[Subtree<A>; FEWEST_SLOTS], SHARED_BYTES>>::uninit();
    let count = const { fitting(SHARED_BYTES, size_of::<Subtree<A>>()) }.max(FEWEST_SLOTS);
    let granule = len.div_ceil(count).next_power_of_two();
    let slots = Slots {
        first: room.as_mut_ptr().cast(),
        shift: granule.max(leaf_len::<A, O>()).trailing_zeros(),
    };
    cpu::for_each_range(
        len,
        1 << slots.shift,
        #[inline(always)]
        move |range| {
            let mut start = range.start;
            while start < range.end {
                let end = subtree_end(start..range.end, len);
                let total = subtree(op, shape, start..end, &value);
                // SAFETY: it starts at a granule of this thread's range.
                unsafe { slots.at(start).write(Subtree { total, end }) };
                start = end;
            }
        },
    );
    // SAFETY: the subtrees cover `0..len`, and all threads have finished.
    unsafe { slots.total(op, len) }
}

/// The end of the largest subtree of `0..len` at the start of `range`.
#[inline(always)]
fn subtree_end(range: Range<usize>, len: usize) -> usize {
    let whole = if range.end == len {
        range.len()
    } else {
        1 << range.len().ilog2()
    };
    let aligned = 1usize.checked_shl(range.start.trailing_zeros());
    range.start + whole.min(aligned.unwrap_or(usize::MAX))
}

#[derive(Clone, Copy)]
struct Subtree<A> {
    total: A,
    end: usize,
}

/// A place for the subtree that starts at each granule of `1 << shift` positions.
#[derive(Clone, Copy)]
struct Slots<A> {
    first: *mut Subtree<A>,
    shift: u32,
}

// SAFETY: threads write different places.
unsafe impl<A: Element> Sync for Slots<A> {}

impl<A: Element> Slots<A> {
    #[inline(always)]
    fn at(self, start: usize) -> *mut Subtree<A> {
        self.first.wrapping_add(start >> self.shift)
    }

    /// # Safety
    ///
    /// The subtrees that were written cover `0..len`, which is not empty.
    #[inline]
    unsafe fn total(self, op: impl Operator<A>, len: usize) -> A {
        let mut pending = MaybeUninit::<[A; LEVELS]>::uninit();
        let pending = pending.as_mut_ptr().cast::<A>();
        let (mut start, mut granules) = (0, 0);
        // SAFETY: the caller's promise, and each subtree starts at a multiple of its size.
        unsafe {
            while start < len {
                let Subtree { total, end } = self.at(start).read();
                if end - start == len {
                    return total;
                }
                let size = (((end - start - 1) >> self.shift) + 1).next_power_of_two();
                pair_up(op, pending, granules, size.ilog2() as usize, total);
                (start, granules) = (end, granules + size);
            }
            paired_total(op, pending, granules)
        }
    }
}

/// The total of `range`, which is a subtree.
#[inline(always)]
fn subtree<A: Element, V: Element<Accumulator = A>, O: Operator<A>, const D: usize>(
    op: O,
    shape: [usize; D],
    range: Range<usize>,
    value: &impl Fn([usize; D], usize) -> V,
) -> A {
    let mut pending = MaybeUninit::<[A; LEVELS]>::uninit();
    let pending = pending.as_mut_ptr().cast::<A>();
    let (mut start, mut leaves) = (range.start, 0);
    loop {
        let left = range.end - start;
        let count = if O::EXACT && O::COMMUTATIVE {
            left
        } else {
            left.min(leaf_len::<A, O>())
        };
        let total = leaf(op, shape, start..start + count, value);
        if count == range.len() {
            return total;
        }
        // SAFETY: `pending` has had every earlier leaf.
        unsafe {
            pair_up(op, pending, leaves, 0, total);
            (start, leaves) = (start + count, leaves + 1);
            if start == range.end {
                return paired_total(op, pending, leaves);
            }
        }
    }
}
