//! The one order in which every device combines values. `docs/numerics.md` states it for users.
//!
//! A commutative operator folds each lane of a tile from the identity, joins the lanes that got a value
//! in a halving tree, and pairs the tiles. Any other pairs the values themselves. Pairing joins
//! neighbours, level by level, and moves an odd one up unchanged; so any aligned run whose length is a
//! power of two is a subtree, which one thread or block can work out alone.

use crate::{Element, Operator, device};

/// The bytes of accumulators in a row.
pub(super) const ROW_BYTES: usize = 512;
/// The rows in a tile.
pub(super) const ROWS: usize = 32;
/// The most levels that pairing can have.
pub(super) const LEVELS: usize = usize::BITS as usize;

/// How many values of `size` bytes fit in `bytes`: a power of two, and at least 1.
pub(super) const fn fitting(bytes: usize, size: usize) -> usize {
    match bytes.checked_div(size) {
        None | Some(0) => 1,
        Some(count) => 1 << count.ilog2(),
    }
}

/// The sizes of the fixed order of reductions, for accumulators of this type.
///
/// Pieces of one length, which is a power of two and at least a tile, can be reduced apart. Their totals are
/// then paired, as by an operator that is not commutative.
pub trait Order: Element {
    /// The lanes in a row.
    const LANES: usize = fitting(ROW_BYTES, size_of::<Self>());
    /// The values in a tile.
    const TILE: usize = ROWS * Self::LANES;
}

impl<A: Element> Order for A {}

/// Pairs the subtree `value`, of `1 << level` leaves, with the `leaves` before it, a multiple of that.
///
/// # Safety
///
/// `pending` has [`LEVELS`] places, and holds a subtree at each bit that is set in `leaves`. Afterwards
/// that is true of `leaves + (1 << level)`.
#[device]
pub(super) unsafe fn pair_up<A: Element, O: Operator<A>>(
    op: O,
    pending: *mut A,
    leaves: usize,
    mut level: usize,
    mut value: A,
) {
    // SAFETY: the caller's promise.
    unsafe {
        while (leaves >> level) & 1 == 1 {
            value = op.combine(pending.add(level).read(), value);
            level += 1;
        }
        pending.add(level).write(value);
    }
}

/// The total of the `leaves`, at least one, that [`pair_up`] has left in `pending`.
///
/// # Safety
///
/// As for [`pair_up`].
#[device]
pub(super) unsafe fn paired_total<A: Element, O: Operator<A>>(
    op: O,
    pending: *mut A,
    leaves: usize,
) -> A {
    // SAFETY: the caller's promise.
    unsafe {
        let mut total = pending.add(leaves.trailing_zeros() as usize).read();
        let mut rest = leaves & (leaves - 1);
        while rest != 0 {
            total = op.combine(pending.add(rest.trailing_zeros() as usize).read(), total);
            rest &= rest - 1;
        }
        total
    }
}
