//! Prefix scans within a tile.
//!
//! Every device evaluates one tree. Groups of [`RADIX`] neighbours are scanned left to right in place,
//! then groups of their last entries, and so on. A prefix is then one entry for each nonzero digit of its
//! length in base `RADIX`, combined from the right.

use super::tile::flatten;
use super::{Local, Tile, TileSize};
use crate::{Dim, Element, Operator, Rank, device, raw};

/// Odd, so that the groups of a warp's lanes start in different banks of shared memory.
const RADIX: usize = 9;

#[device(unsafe)]
impl<S: TileSize<D>, const D: usize> Tile<S, D>
where
    Dim<D>: Rank<D>,
{
    /// Replaces each of `values` with the combination of those up to and including it, in row-major
    /// order, and returns the combination of all. The bits are the same on every device.
    pub fn scan<T, R>(&self, values: &mut Local<'_, T, S, D>, op: R) -> T
    where
        T: Element,
        R: Operator<T::Accumulator>,
    {
        self.prefixes(values, op, 1)
    }

    /// As [`scan`](Self::scan), but each value is left out of its own result.
    pub fn exclusive_scan<T, R>(&self, values: &mut Local<'_, T, S, D>, op: R) -> T
    where
        T: Element,
        R: Operator<T::Accumulator>,
    {
        self.prefixes(values, op, 0)
    }

    /// `own` is 1 if a value counts in its own result, and else 0.
    fn prefixes<T, R>(&self, values: &mut Local<'_, T, S, D>, op: R, own: usize) -> T
    where
        T: Element,
        R: Operator<T::Accumulator>,
    {
        let (shape, len) = (self.shape, self.len());
        // One thread needs no tree for an operator that any order suits.
        let radix = if on_host!() {
            if R::EXACT { S::LEN + 1 } else { RADIX }
        } else {
            RADIX
        };
        let widen = |_: [usize; D], value: &mut T| (*value).widen();
        // SAFETY: the whole block is here, `staged` has `len` values, and the two loops do not overlap.
        unsafe {
            self.stage(&values, op.identity(), widen, |staged| {
                build_tree(op, staged, len, radix);
                let result =
                    |count: usize| T::narrow(op.finish(prefix(op, staged, count, radix), count));
                self.cover(&values, |at, value| {
                    *value = result(flatten(shape, at) + own)
                });
                result(len)
            })
        }
    }
}

/// # Safety
///
/// The whole block calls this, with `len` values that it shares.
#[device]
unsafe fn build_tree<A: Element, R: Operator<A>>(op: R, values: *mut A, len: usize, radix: usize) {
    let mut stride = 1;
    while 2 * stride <= len {
        let span = stride * radix;
        // SAFETY: groups are disjoint and end at `len`, and a barrier follows each level.
        unsafe {
            raw::guard(|| {
                let firsts = raw::thread() * span + stride - 1..len;
                for first in firsts.step_by((raw::threads() * span).max(1)) {
                    let mut total = *values.add(first);
                    for at in (first + stride..len.min(first + span)).step_by(stride.max(1)) {
                        total = op.combine(total, *values.add(at));
                        *values.add(at) = total;
                    }
                }
            });
            raw::barrier();
        }
        stride = span;
    }
}

/// The combination of the first `count` values.
///
/// # Safety
///
/// [`build_tree`] has run on at least so many.
#[device]
unsafe fn prefix<A: Element, R: Operator<A>>(op: R, tree: *mut A, count: usize, radix: usize) -> A {
    let (mut total, mut digits, mut place) = (op.identity(), count, 1);
    while digits != 0 {
        if digits % radix != 0 {
            // SAFETY: `digits * place` is between 1 and `count`.
            total = op.combine(unsafe { *tree.add(digits * place - 1) }, total);
        }
        (digits, place) = (digits / radix, place * radix);
    }
    total
}
