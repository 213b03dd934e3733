//! Neighbourhoods, for stencils.

use std::marker::PhantomData;
use std::ops::Index;

use super::domain::require_same_shape;
use super::index::row_offset;
use crate::{Domain, Element, View, Zip, device, raw};

/// A [`Window`] for each interior element of a view, which [`View::windows`] makes.
#[derive(Clone, Copy, Debug)]
pub struct Windows<'a, T, const D: usize, const HALO: usize> {
    interior: View<'a, T, D>,
}

/// An element and its neighbours up to `HALO` away along each axis, indexed by signed offsets: `u[-1]`
/// in one dimension, and `u[[-1, 0]]` in more.
///
/// An offset is checked against `HALO` alone, so the check of a constant costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a, T, const D: usize, const HALO: usize> {
    centre: *const T,
    strides: [usize; D],
    borrow: PhantomData<&'a ()>,
}

#[device]
impl<'a, T: Element, const D: usize> View<'a, T, D> {
    /// The neighbourhood of each element of [`interior(HALO)`](Self::interior), for an element loop.
    ///
    /// ```
    /// use alpaka::prelude::*;
    ///
    /// #[kernel]
    /// fn curvature(acc: &Acc, u: View<i32>, out: ViewMut<i32>) {
    ///     acc.for_each((out.interior(1), u.windows::<1>()), |_, (out, u)| {
    ///         *out = u[-1] - 2 * u[0] + u[1];
    ///     });
    /// }
    ///
    /// let mut out = [0; 4];
    /// Queue::cpu()?.launch(curvature(&[0, 1, 4, 9], &mut out))?;
    /// assert_eq!(out, [0, 2, 2, 0]);
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    pub fn windows<const HALO: usize>(self) -> Windows<'a, T, D, HALO> {
        Windows {
            interior: self.interior(HALO),
        }
    }
}

#[device]
// SAFETY: windows only read.
unsafe impl<'a, T: Element, const D: usize, const HALO: usize> Zip<D> for Windows<'a, T, D, HALO> {
    type Item = Window<'a, T, D, HALO>;
    // Neighbours are never all aligned, so threads coalesce best with one element each.
    const SMALLEST: usize = size_of::<T>();
    const ONE_BY_ONE: bool = true;

    #[track_caller]
    fn check(&self, shape: [usize; D]) {
        require_same_shape(shape, self.interior.shape);
    }

    unsafe fn item(&self, at: [usize; D]) -> Self::Item {
        let View { start, strides, .. } = self.interior;
        Window {
            // SAFETY: the position is inside the interior.
            centre: unsafe { start.add(row_offset(at, strides)).add(at[D - 1]) },
            strides,
            borrow: PhantomData,
        }
    }
}

#[device]
// SAFETY: a view's shape never changes.
unsafe impl<T: Element, const D: usize, const HALO: usize> Domain<D> for Windows<'_, T, D, HALO> {
    fn extents(&self) -> [usize; D] {
        self.interior.shape
    }
}

#[device]
impl<T: Element, const D: usize, const HALO: usize> Window<'_, T, D, HALO> {
    #[track_caller]
    fn neighbour(&self, offsets: [isize; D]) -> &T {
        let reach = raw::unrolled(D, 0, |reach: usize, axis| {
            reach.max(offsets[axis].unsigned_abs())
        });
        assert!(
            reach <= HALO,
            "an offset of {reach} is outside a window whose halo is {}",
            HALO
        );
        let at: [usize; D] = std::array::from_fn(|axis| offsets[axis] as usize);
        let distance = row_offset(at, self.strides).wrapping_add(at[D - 1]) as isize;
        // SAFETY: the centre is at least `HALO` from both ends of every axis.
        unsafe { &*self.centre.offset(distance) }
    }
}

#[device]
impl<T: Element, const D: usize, const HALO: usize> Index<[isize; D]> for Window<'_, T, D, HALO> {
    type Output = T;

    #[track_caller]
    fn index(&self, offsets: [isize; D]) -> &T {
        self.neighbour(offsets)
    }
}

#[device]
impl<T: Element, const HALO: usize> Index<isize> for Window<'_, T, 1, HALO> {
    type Output = T;

    #[track_caller]
    fn index(&self, offset: isize) -> &T {
        self.neighbour([offset])
    }
}
