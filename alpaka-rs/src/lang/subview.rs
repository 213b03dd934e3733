//! Parts of a view, taken inside a kernel.

use std::marker::PhantomData;

use super::index::{Coordinates, row_offset, with};
use crate::{Element, View, ViewMut, device, raw};

macro_rules! views {
    ($($view:ident: $pointer:ty),*) => {$(
        #[device]
        impl<'a, T: Element, const D: usize> $view<'a, T, D> {
            /// The part that starts at `origin` and has the extents `shape`. Fails unless it is inside.
            #[track_caller]
            pub fn slice(self, origin: impl Coordinates<D>, shape: impl Coordinates<D>) -> Self {
                let (origin, shape) = (origin.to_array(), shape.to_array());
                let ends = std::array::from_fn(|axis| origin[axis].saturating_add(shape[axis]));
                let (end, len) = first_excess(ends, self.shape);
                assert!(end <= len, "a sub-view ends at {end}, along an axis of {len} elements");
                // SAFETY: the part is inside, and the whole is given up.
                unsafe { self.part(origin, shape) }
            }

            /// What is left without `halo` elements at both ends of every axis, which may be nothing.
            pub fn interior(self, halo: usize) -> Self {
                let shape = inner_shape(self.shape, halo);
                // SAFETY: the part is inside or empty, and the whole is given up.
                unsafe { self.part([halo; D], shape) }
            }

            /// The positions before `at` along the axis `AXIS`, and the rest.
            #[track_caller]
            pub fn split_at<const AXIS: usize>(self, at: usize) -> (Self, Self) {
                let (shape, len) = (self.shape, self.shape[AXIS]);
                assert!(at <= len, "a view is split at {at}, along an axis of {len} elements");
                // The host sizes a device's launch with no regard to the check.
                let at = at.min(len);
                // SAFETY: the parts are inside and disjoint, and the whole is given up.
                unsafe {
                    let before = self.part([0; D], with(shape, AXIS, at));
                    (before, self.part(with([0; D], AXIS, at), with(shape, AXIS, len - at)))
                }
            }

            /// # Safety
            ///
            /// The part is inside the view or empty. If it is mutable, nothing else uses its elements.
            pub(super) unsafe fn part(&self, origin: [usize; D], shape: [usize; D]) -> Self {
                let offset = row_offset(origin, self.strides).wrapping_add(origin[D - 1]);
                $view {
                    start: displace(self.start as *mut T, offset) as $pointer,
                    shape,
                    strides: self.strides,
                    borrow: PhantomData,
                }
            }
        }

        #[device]
        impl<'a, T: Element> $view<'a, T, 2> {
            /// One row. Fails unless it exists.
            #[track_caller]
            pub fn row(self, index: usize) -> $view<'a, T> {
                let rows = self.shape[0];
                assert!(index < rows, "row {index} is out of range for a view of {rows} rows");
                // SAFETY: the row exists, and the whole is given up.
                unsafe { self.row_unchecked(index) }
            }

            /// # Safety
            ///
            /// The row exists. If it is mutable, nothing else uses its elements.
            pub(super) unsafe fn row_unchecked(&self, index: usize) -> $view<'a, T> {
                $view {
                    start: displace(self.start as *mut T, index.wrapping_mul(self.strides[0])) as $pointer,
                    shape: [self.shape[1]],
                    strides: [1],
                    borrow: PhantomData,
                }
            }
        }
    )*};
}
views!(View: *const T, ViewMut: *mut T);

/// `start.add(count)`, but an empty part may start outside the allocation.
#[device(unsafe)]
fn displace<T: Element>(start: *mut T, count: usize) -> *mut T {
    if on_host!() {
        start.wrapping_add(count)
    } else {
        // SAFETY: on a device, only an access outside an allocation does harm.
        unsafe { start.add(count) }
    }
}

/// `shape` without `halo` elements at both ends of every axis.
#[device]
pub(super) fn inner_shape<const D: usize>(shape: [usize; D], halo: usize) -> [usize; D] {
    std::array::from_fn(|axis| shape[axis].saturating_sub(halo).saturating_sub(halo))
}

/// The first pair in which `wanted` is above `limit`, or else the last pair.
#[device]
pub(super) fn first_excess<const D: usize>(
    wanted: [usize; D],
    limit: [usize; D],
) -> (usize, usize) {
    raw::unrolled(D, (0, 0), |(a, b), axis| {
        if a <= b {
            (wanted[axis], limit[axis])
        } else {
            (a, b)
        }
    })
}

#[device]
impl<T: Element, const D: usize> View<'_, T, D> {
    /// The element at `index`, or at the end of each axis that the index is beyond. Fails only if the view is empty.
    ///
    /// On `Cpu`, a loop that reads at computed indices vectorises with this, since nothing in it can end early.
    #[track_caller]
    pub fn clamped(&self, index: impl Coordinates<D>) -> T {
        assert!(
            !self.is_empty(),
            "an empty view has no element to clamp an index to"
        );
        let (at, shape) = (index.to_array(), self.shape);
        let inside: [usize; D] = std::array::from_fn(|axis| at[axis].min(shape[axis] - 1));
        // SAFETY: no extent is 0, so the position is inside.
        unsafe { *self.get_unchecked(inside) }
    }
}
