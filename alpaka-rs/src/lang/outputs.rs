//! Tells the compiler that a loop's outputs overlap nothing else.
//!
//! LLVM learns that only from a function's `&mut` parameters. Without it, it compares the addresses of all
//! views before each loop, and leaves scalar a loop that reads at computed indices. So a thread's share of
//! each output goes in as such a parameter, and the views are made again from those.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;

use super::Zip;
use crate::cpu::{self, APART};

/// One thread's share of each of the first outputs of a loop over one dimension.
#[doc(hidden)]
pub struct Outputs {
    shares: [*mut [MaybeUninit<u8>]; APART],
    seen: usize,
    range: Range<usize>,
    /// Whether views take their addresses from the shares, not the other way round.
    rebuilding: bool,
}

impl Outputs {
    #[inline(always)]
    fn new(shares: [*mut [MaybeUninit<u8>]; APART], range: Range<usize>, rebuilding: bool) -> Self {
        Self {
            shares,
            seen: 0,
            range,
            rebuilding,
        }
    }

    /// Meets the next output, whose first element is at `start`.
    #[inline(always)]
    pub(super) fn meet<T>(&mut self, start: &mut *mut T) {
        let Some(share) = self.shares.get_mut(self.seen) else {
            return;
        };
        self.seen += 1;
        if self.rebuilding {
            *start = share.cast::<T>().wrapping_sub(self.range.start);
        } else {
            let (first, len) = (start.wrapping_add(self.range.start), self.range.len());
            *share = std::ptr::slice_from_raw_parts_mut(first.cast(), len * size_of::<T>());
        }
    }

    /// A copy of `domain` that has met these.
    #[inline(always)]
    fn visit<const D: usize, O: Zip<D>>(&mut self, domain: &O) -> ManuallyDrop<O> {
        // SAFETY: `Zip` allows a copy that is never dropped.
        let mut copy = ManuallyDrop::new(unsafe { std::ptr::read(domain) });
        O::MEET_OUTPUTS(&mut copy, self);
        copy
    }
}

/// Calls `task` with `domain`, and then a twin to take the items in `range` from.
///
/// The compiler forgets what it knows of a pointer whose address is looked at, so that is what `domain` is for.
/// With `but_first`, the first output is written through `domain` and never through the twin.
///
/// # Safety
///
/// The range is inside a shape that passed the domain's check, and no other thread visits it. `task` asks for
/// no item outside it.
#[inline(always)]
pub(super) unsafe fn apart<const D: usize, O: Zip<D>, F>(
    domain: &O,
    work: &F,
    range: Range<usize>,
    but_first: bool,
    task: impl FnOnce(&O, &O, &F),
) {
    // A share of several rows may enclose the elements of another view.
    if const { D > 1 } {
        return task(domain, domain, work);
    }
    let mut found = Outputs::new([&mut [] as *mut [_]; APART], range.clone(), false);
    found.visit(domain);
    if but_first {
        found.shares[0] = &mut [];
    }
    // SAFETY: each is part of a different mutable view, and is this thread's alone.
    let shares = found.shares.map(|share| unsafe { &mut *share });
    cpu::vectorized_apart(
        (domain, work),
        shares,
        #[inline(always)]
        move |(domain, work), shares| {
            task(
                domain,
                &Outputs::new(shares, range, true).visit(domain),
                work,
            );
        },
    );
}
