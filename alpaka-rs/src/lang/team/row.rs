//! The team that works on one row, and its element loops.

use super::Unshared;
use super::few::{FEW, STAGED, fold_few, fold_staged};
use crate::lang::reduce::{fold_block, fold_serial, fold_steps};
use crate::{Domain, Element, Operator, device, raw};

/// One thread has the row. On a device, the row is then no longer than [`FEW`].
pub(super) const ALONE: u8 = 0;
/// The lanes of a warp share the row.
pub(super) const WARP: u8 = 1;
/// The threads of a block share the row.
pub(super) const BLOCK: u8 = 2;
/// One thread, for a row of any length, and the only one at work in its block.
pub(super) const SERIAL: u8 = 3;

/// One row or segment of [`Acc::for_each_row`](crate::Acc::for_each_row), through which its element
/// loops start.
///
/// It is not `Sync`, so an element loop's closure cannot capture it: element loops do not nest.
#[derive(Debug)]
pub struct Row {
    pub(super) index: usize,
    /// That of the longest of its parts.
    pub(super) len: usize,
    /// [`ALONE`], [`WARP`] or [`BLOCK`]. A constant.
    pub(super) team: u8,
    pub(super) unshared: Unshared,
}

#[device(unsafe)]
impl Row {
    /// Calls `work` once for each position of `domain`, in parallel, as
    /// [`Acc::for_each`](crate::Acc::for_each) does. The next loop sees what it wrote.
    #[track_caller]
    pub fn for_each<O, F>(&self, domain: O, work: F)
    where
        O: Domain<1>,
        F: Fn(usize, O::Item) + Sync,
    {
        let [len] = domain.extents();
        domain.check([len]);
        // SAFETY: the length passed the check, and each loop below visits each position once.
        let visit = |index: usize| work(index, unsafe { domain.item([index]) });
        if on_host!() {
            for index in 0..len {
                visit(index);
            }
        } else if self.is_alone() {
            for index in 0..len {
                visit(index);
            }
        } else {
            // SAFETY: the sweeps cover the row once, and hold no barrier. The whole team is here.
            unsafe {
                let width = crate::lang::domain::sweep_width::<1, O>();
                raw::guard(|| {
                    for first in (self.rank() * width..len).step_by(self.threads() * width) {
                        raw::sweep(first, 1, 0, width, len, |_, index| visit(index));
                    }
                });
                if O::OWNED_BY_TEAM {
                    self.meet();
                }
            }
        }
    }

    /// Combines what `value` returns for each position of `domain`, in the fixed order: the bits are
    /// those of a flat reduction of the same values, on any device. `value` may write its items too.
    ///
    /// Fails if `domain` is longer than the row, which is as long as the longest of its parts.
    #[track_caller]
    pub fn reduce<O, T, R, F>(&self, domain: O, op: R, value: F) -> T
    where
        O: Domain<1>,
        T: Element,
        R: Operator<T::Accumulator>,
        F: Fn(usize, O::Item) -> T + Sync,
    {
        let ([len], longest) = (domain.extents(), self.len);
        domain.check([len]);
        assert!(
            len <= longest,
            "a reduction over {len} elements is longer than its row, which has {longest}"
        );
        // SAFETY: the length passed the check, and each fold asks for each position once.
        let value = |index: usize| value(index, unsafe { domain.item([index]) }).widen();
        let total = if on_host!() {
            if len <= FEW / 2 {
                fold_few::<{ FEW / 2 }, _, _, _>(op, len, value)
            } else if raw::is_short::<T::Accumulator, R, STAGED>(len) {
                fold_staged(op, len, value)
            } else {
                fold_serial(op, len, value)
            }
        } else if self.team == SERIAL {
            // SAFETY: no other thread of the block is here.
            unsafe { raw::fold_alone(op, 0, len, &value) }
        } else if self.team == ALONE {
            fold_few::<FEW, _, _, _>(op, len, value)
        } else {
            // SAFETY: the whole team is here.
            unsafe {
                let smallest = O::SMALLEST.min(size_of::<T>());
                let total = if self.team == WARP {
                    fold_steps(op, (len, longest), smallest, value)
                } else {
                    fold_block(op, len, smallest, value)
                };
                if O::OWNED_BY_TEAM {
                    self.meet();
                }
                total
            }
        };
        T::narrow(op.finish(total, len))
    }

    /// This thread's position in the team.
    pub(super) fn rank(&self) -> usize {
        // SAFETY: a row exists only in a kernel.
        unsafe {
            if self.is_alone() {
                0
            } else if self.team == WARP {
                raw::lane()
            } else {
                raw::thread()
            }
        }
    }

    fn is_alone(&self) -> bool {
        (self.team == ALONE) | (self.team == SERIAL)
    }

    /// The threads in a team that is not [`ALONE`].
    #[allow(dead_code, reason = "only device code calls it")]
    fn threads(&self) -> usize {
        // SAFETY: a row exists only in a kernel.
        unsafe {
            if self.team == WARP {
                raw::warp_size()
            } else {
                raw::threads()
            }
        }
    }

    /// Waits for the team, and makes its writes visible to all of it.
    ///
    /// # Safety
    ///
    /// The whole team calls this.
    pub(super) unsafe fn meet(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.team == WARP {
                raw::warp_barrier();
            } else if self.team == BLOCK {
                raw::barrier();
            }
        }
    }
}
