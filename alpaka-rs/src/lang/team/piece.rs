//! The part of an output that one team owns.

use crate::{Domain, Element, ViewMut, Zip, device};

/// A row's or a tile's part of a [`ViewMut`].
///
/// The team's element loops take it by value, or as `&mut piece` for one of several passes.
#[derive(Debug)]
pub struct PieceMut<'t, T, const D: usize = 1> {
    view: ViewMut<'t, T, D>,
}

#[device]
impl<'t, T: Element, const D: usize> PieceMut<'t, T, D> {
    pub(super) fn new(view: &'t mut ViewMut<'_, T, D>) -> Self {
        // SAFETY: it is the whole view, which stays borrowed.
        let view = unsafe { view.part([0; D], view.shape) };
        PieceMut { view }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// The extent along each axis, outermost first.
    pub fn shape(&self) -> [usize; D] {
        self.view.shape
    }
}

macro_rules! pieces {
    ($($piece:ty),*) => {$(
        #[device]
        // SAFETY: different positions are different elements, and the team orders its passes.
        unsafe impl<'t, T: Element, const D: usize> Zip<D> for $piece {
            type Item = &'t mut T;
            const SMALLEST: usize = size_of::<T>();
            const OWNED_BY_TEAM: bool = true;

            #[track_caller]
            fn check(&self, shape: [usize; D]) {
                self.view.check(shape);
            }

            unsafe fn item(&self, at: [usize; D]) -> &'t mut T {
                // SAFETY: the caller's promise.
                unsafe { self.view.item(at) }
            }
        }

        #[device]
        // SAFETY: a view's shape never changes.
        unsafe impl<'t, T: Element, const D: usize> Domain<D> for $piece {
            fn extents(&self) -> [usize; D] {
                self.view.shape
            }
        }
    )*};
}
pieces!(PieceMut<'t, T, D>, &'t mut PieceMut<'_, T, D>);
