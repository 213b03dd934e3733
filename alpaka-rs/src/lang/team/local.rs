//! State that each element of a tile keeps from one element loop to the next.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use super::tile::flatten;
use super::{Tile, TileSize, nothing};
use crate::{Dim, Domain, Element, Rank, Zip, device};

/// The most bytes in a tile local, which lives on a CPU thread's stack and in a GPU's registers.
const MOST_BYTES: usize = 128 << 10;

/// Room for a whole tile on the host's stack.
#[repr(align(64))]
pub(super) struct Cells<A>(UnsafeCell<MaybeUninit<A>>);

impl<A> Cells<A> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        const {
            assert!(
                size_of::<A>() <= MOST_BYTES,
                "a tile local, or the values of a tile's reduction or scan, take at most 128 KiB"
            );
        }
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    #[inline(always)]
    pub(super) fn start<T>(&self) -> *mut T {
        self.0.get().cast()
    }
}

/// A value for each element of a tile, which [`Tile::local`] makes. It lives in registers on a GPU.
///
/// The tile's element loops take it as `&mut local` or `&local`. It cannot be indexed, since another
/// element's value may be in another thread.
pub struct Local<'t, T, S: TileSize<D>, const D: usize = 1> {
    /// On the host, all values.
    cells: Cells<S::Array<T>>,
    /// On a device, this thread's values. The lowering goes by the value's length and not the type's,
    /// which stable Rust cannot work out from `S`.
    #[allow(dead_code, reason = "only device code reads it")]
    slots: [T; 0],
    shape: &'t [usize; D],
}

// SAFETY: only an element loop that has borrowed it mutably writes its cells.
unsafe impl<T: Element, S: TileSize<D>, const D: usize> Sync for Local<'_, T, S, D> {}

#[device(unsafe)]
impl<S: TileSize<D>, const D: usize> Tile<S, D>
where
    Dim<D>: Rank<D>,
{
    /// A variable for each element of the tile, which starts as `value`.
    pub fn local<T: Element>(&self, value: T) -> Local<'_, T, S, D> {
        if on_host!() {
            let cells = Cells::new();
            for position in 0..S::LEN {
                // SAFETY: there is room for a tile.
                unsafe { cells.start::<T>().add(position).write(value) }
            }
            Local {
                cells,
                slots: [],
                shape: &self.shape,
            }
        } else {
            Local {
                cells: nothing(),
                slots: intrinsic!(array_from(S::SLOTS, |_: usize| value)),
                shape: &self.shape,
            }
        }
    }
}

macro_rules! locals {
    ($([$($mutable:ident)?])*) => {$(
        #[device(unsafe)]
        // SAFETY: different positions are different cells, and on a device different slots or threads.
        unsafe impl<'b, T: Element, S: TileSize<D>, const D: usize> Zip<D>
            for &'b $($mutable)? Local<'_, T, S, D>
        {
            type Item = &'b $($mutable)? T;
            const SMALLEST: usize = usize::MAX;
            const OWNED_BY_TEAM: bool = true;

            // A loop with a local in it covers its tile, and no other tile is within reach.
            fn check(&self, _: [usize; D]) {}

            unsafe fn item(&self, at: [usize; D]) -> Self::Item {
                if on_host!() {
                    // SAFETY: the position is inside the tile, and is handed out once.
                    unsafe { &$($mutable)? *self.cells.start::<T>().add(flatten(S::SHAPE, at)) }
                } else {
                    panic!("only its tile's loops reach a tile local")
                }
            }

            unsafe fn item_in_slot(&self, at: [usize; D], slot: usize) -> Self::Item {
                if on_host!() {
                    let _ = slot;
                    // SAFETY: the caller's promise.
                    unsafe { self.item(at) }
                } else {
                    &$($mutable)? self.slots[slot]
                }
            }
        }

        #[device]
        // SAFETY: a tile's shape never changes.
        unsafe impl<T: Element, S: TileSize<D>, const D: usize> Domain<D>
            for &$($mutable)? Local<'_, T, S, D>
        {
            fn extents(&self) -> [usize; D] {
                *self.shape
            }
        }
    )*};
}
locals!([] [mut]);
