//! The fixed order, for short rows, whose values are each asked for exactly once.

use crate::lang::reduce::{Lanes, Order};
use crate::{Element, Operator, device, raw};

/// The longest row that one thread of a GPU works on alone.
pub(super) const FEW: usize = 16;
/// The longest row that [`fold_staged`] takes.
pub(super) const STAGED: usize = 128;

/// Combines `value(0)` to `value(len - 1)`, where `len` is at most `N`, a power of two up to [`FEW`].
#[device]
pub(super) fn fold_few<const N: usize, A: Element, O: Operator<A>, F: Fn(usize) -> A>(
    op: O,
    len: usize,
    value: F,
) -> A {
    let mut partial = [op.identity(); N];
    if O::EXACT {
        for index in 0..len {
            partial[0] = op.combine(partial[0], value(index));
        }
        return partial[0];
    }
    let used = if O::COMMUTATIVE {
        <A as Order>::LANES.min(N)
    } else {
        N
    };
    raw::unrolled(N, (), |(), index| {
        if index < len {
            partial[index % used] = if O::COMMUTATIVE {
                op.combine(partial[index % used], value(index))
            } else {
                value(index)
            };
        }
    });
    // Both trees have `used - 1` joins. Counting them down from the top visits a level at a time.
    raw::unrolled(N - 1, (), |(), step| {
        let node = N - 1 - step;
        let pairs = 1 << node.ilog2();
        let (left, right) = if O::COMMUTATIVE {
            (node - pairs, node)
        } else {
            let left = (node - pairs) * (N / pairs);
            (left, left + N / pairs / 2)
        };
        if right < len.min(used) {
            partial[left] = op.combine(partial[left], partial[right]);
        }
    });
    partial[0]
}

/// Combines `value(0)` to `value(len - 1)` on the host, where `len` [`is_short`](raw::is_short): one loop
/// that vectorises finds the values, and a tree with no loop joins them.
#[inline(always)]
pub(super) fn fold_staged<A: Element, O: Operator<A>>(
    op: O,
    len: usize,
    value: impl Fn(usize) -> A,
) -> A {
    let mut lanes = Lanes::filled(op.identity());
    for lane in 0..len.min(A::LANES) {
        lanes.set(lane, value(lane));
    }
    raw::fold_short::<A, O, STAGED>(
        op,
        len,
        #[inline(always)]
        |lane| lanes.get(lane),
    )
}
