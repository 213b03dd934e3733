//! The two halves of an index check that the macros moved out of a native element loop.
//!
//! The macros cannot tell a view from an array, so method lookup does: [`HoistView`] applies to a
//! view, and [`HoistOther`], which does nothing, to the rest.

use super::Coordinates;
use super::index::with;
use crate::{Domain, Element, View};

/// Something that an element loop indexes with its own index.
pub struct Hoist<'a, V: ?Sized>(pub &'a V);

/// Hoists the check of a view.
pub trait HoistView<const D: usize> {
    /// Fails as indexing would, unless the view holds every position of `domain`.
    fn check(&self, domain: &impl Domain<D>);

    /// Tells the compiler that `index` is inside the view.
    ///
    /// # Safety
    ///
    /// It is a position of a domain that passed the check.
    unsafe fn assume(&self, index: impl Coordinates<D>);
}

impl<T: Element, const D: usize> HoistView<D> for Hoist<'_, View<'_, T, D>> {
    #[inline(always)]
    #[track_caller]
    fn check(&self, domain: &impl Domain<D>) {
        let extents = domain.extents();
        for (axis, len) in self.0.shape.into_iter().enumerate() {
            if len < extents[axis] && !extents.contains(&0) {
                self.0.require_inside(with([0; D], axis, len));
            }
        }
    }

    #[inline(always)]
    unsafe fn assume(&self, index: impl Coordinates<D>) {
        let at = index.to_array();
        // SAFETY: the caller's promise.
        unsafe { std::hint::assert_unchecked(at[D - 1] < self.0.row_len(at)) }
    }
}

/// Leaves any other check where it is.
pub trait HoistOther {
    /// Does nothing.
    #[inline(always)]
    fn check<D>(&self, _domain: &D) {}

    /// Does nothing.
    ///
    /// # Safety
    ///
    /// Any call is sound; the signature follows [`HoistView::assume`].
    #[inline(always)]
    unsafe fn assume<I>(&self, _index: I) {}
}

impl<V: ?Sized> HoistOther for &Hoist<'_, V> {}
