//! Arrays that the threads of a block share.

use std::marker::PhantomData;
use std::ops::Index;

use super::{Parts, Tile, TileSize, nothing};
use crate::lang::acc::position_count;
use crate::lang::subview::first_excess;
use crate::{Coordinates, Domain, Element, View, ViewMut, Zip, device, raw};

/// Asks [`Acc::for_each_tile`](crate::Acc::for_each_tile) for a [`SharedArray`] in each tile.
#[derive(Clone, Copy, Debug)]
pub struct Shared<T, const D: usize = 1> {
    shape: [usize; D],
    value: T,
}

#[device]
impl<T: Element, const D: usize> Shared<T, D> {
    /// An array of `shape`, which every tile finds full of `value`.
    ///
    /// The shape is a constant, or arithmetic on the kernel's arguments, from which each launch works
    /// out its size. A launch that needs more shared memory than the device has is an error.
    pub fn new(shape: impl Coordinates<D>, value: T) -> Self {
        Shared {
            shape: shape.to_array(),
            value,
        }
    }
}

/// A shared array while its tile is worked on.
#[derive(Debug)]
pub struct Storage<T, const D: usize> {
    start: *mut T,
    shape: [usize; D],
    #[allow(dead_code, reason = "it owns what `start` points to on the host")]
    heap: Vec<T>,
}

#[device(unsafe)]
// SAFETY: each tile has its own array, which only element loops write.
unsafe impl<T, S, const D: usize, const E: usize> Parts<Tile<S, D>, D> for Shared<T, E>
where
    T: Element,
    S: TileSize<D>,
{
    type Held = Storage<T, E>;
    type Item<'t> = SharedArray<'t, T, E>;
    const HAS_SHAPE: bool = false;

    fn whole(&self) -> [usize; D] {
        [0; D]
    }

    #[track_caller]
    fn check(&self, _: [usize; D]) {
        raw::require_shared_room::<T>(position_count(self.shape));
    }

    unsafe fn take(&self, _: &Tile<S, D>) -> Storage<T, E> {
        let Shared { shape, value } = *self;
        let len = raw::unrolled(E, 1, |len: usize, axis| len.wrapping_mul(shape[axis]));
        if on_host!() {
            let mut heap = Vec::<T>::with_capacity(len);
            let start = heap.as_mut_ptr();
            for position in 0..len {
                // SAFETY: there is room.
                unsafe { start.add(position).write(value) }
            }
            Storage { start, shape, heap }
        } else {
            // SAFETY: the whole block is here, and a barrier followed the last tile's work.
            unsafe {
                let start = raw::shared::<T>(len);
                for position in (raw::thread()..len).step_by(raw::threads().max(1)) {
                    *start.add(position) = value;
                }
                raw::barrier();
                let heap = nothing();
                Storage { start, shape, heap }
            }
        }
    }

    unsafe fn lend(held: &mut Storage<T, E>) -> SharedArray<'_, T, E> {
        let shape = held.shape;
        let strides = std::array::from_fn(|axis| {
            raw::unrolled(E - 1 - axis, 1, |stride: usize, inner| {
                stride.wrapping_mul(shape[axis + 1 + inner])
            })
        });
        let view = ViewMut {
            start: held.start,
            shape,
            strides,
            borrow: PhantomData,
        };
        SharedArray { view }
    }
}

/// An array that all elements of a tile share: block-shared memory on a GPU.
///
/// An element loop writes it as `&mut array`, and any code reads it by index, so the borrow checker
/// keeps the two phases apart. In a loop over the tile's shape it may be larger than that.
#[derive(Debug)]
pub struct SharedArray<'t, T, const D: usize = 1> {
    view: ViewMut<'t, T, D>,
}

#[device]
impl<T: Element, const D: usize> SharedArray<'_, T, D> {
    /// The array as a view, for its sub-views and windows.
    pub fn view(&self) -> View<'_, T, D> {
        View {
            start: self.view.start as *const T,
            shape: self.view.shape,
            strides: self.view.strides,
            borrow: PhantomData,
        }
    }

    /// The extent along each axis, outermost first.
    pub fn shape(&self) -> [usize; D] {
        self.view.shape
    }

    /// The address of the first element, for the unsafe tier.
    pub fn as_mut_ptr(&self) -> *mut T {
        self.view.start
    }
}

#[device]
impl<T: Element, const D: usize, I: Coordinates<D>> Index<I> for SharedArray<'_, T, D> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: I) -> &T {
        let (view, at) = (self.view(), index.to_array());
        let inside = raw::unrolled(D, true, |inside, axis| {
            inside & (at[axis] < view.shape[axis])
        });
        if !inside {
            view.require_inside(at);
            unreachable!();
        }
        // SAFETY: the position is inside, and no loop writes the array while it is borrowed.
        unsafe { view.get_unchecked(at) }
    }
}

macro_rules! arrays {
    ($([$($mutable:ident)?] $writes:literal)*) => {$(
        #[device]
        // SAFETY: different positions are different elements, and barriers surround a loop that writes.
        unsafe impl<'b, T: Element, const D: usize> Zip<D> for &'b $($mutable)? SharedArray<'_, T, D> {
            type Item = &'b $($mutable)? T;
            const SMALLEST: usize = size_of::<T>();
            const WRITES_SHARED: bool = $writes;

            #[track_caller]
            fn check(&self, shape: [usize; D]) {
                let (wanted, len) = first_excess(shape, self.view.shape);
                assert!(
                    wanted <= len,
                    "a loop covers {wanted} elements along an axis, but a shared array in it has {len}"
                );
            }

            unsafe fn item(&self, at: [usize; D]) -> Self::Item {
                // SAFETY: the position is inside the array, and is handed out once.
                unsafe { &$($mutable)? *self.view.part(at, [1; D]).start }
            }
        }

        #[device]
        // SAFETY: an array's shape never changes.
        unsafe impl<T: Element, const D: usize> Domain<D> for &$($mutable)? SharedArray<'_, T, D> {
            fn extents(&self) -> [usize; D] {
                self.view.shape
            }
        }
    )*};
}
arrays!([] false [mut] true);
