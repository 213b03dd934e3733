//! Memory as a kernel sees it.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Index;

use super::index::{Coordinates, row_count, row_offset};
use crate::ir::Type;
use crate::{Accesses, Arg, DeviceScalar, Element, Param, Span, SpanMut, device, raw};

/// A kernel's input: `D` dimensions of `T`, which any element's work may read by index.
///
/// The host passes whatever converts into a [`Span`]. Indexing is checked: `x[i]`, or `u[[row, column]]`.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T, const D: usize = 1> {
    pub(super) start: *const T,
    pub(super) shape: [usize; D],
    /// In elements. The last is 1.
    pub(super) strides: [usize; D],
    pub(super) borrow: PhantomData<&'a ()>,
}

/// A kernel's output: `D` dimensions of `T`, which an ownership loop such as [`Acc::for_each`](crate::Acc::for_each)
/// hands out piece by piece.
///
/// The host passes whatever converts into a [`SpanMut`]. It cannot be indexed, since that could race.
#[derive(Debug)]
pub struct ViewMut<'a, T, const D: usize = 1> {
    pub(super) start: *mut T,
    pub(super) shape: [usize; D],
    /// In elements. The last is 1.
    pub(super) strides: [usize; D],
    pub(super) borrow: PhantomData<&'a ()>,
}

macro_rules! views {
    ($($view:ident from $span:ident, frozen: $frozen:literal;)*) => {$(
        // SAFETY: it stands for a slice of elements, which are `Send` and `Sync`.
        unsafe impl<T: Element, const D: usize> Send for $view<'_, T, D> {}
        // SAFETY: as above, and nothing safe writes through a shared reference to it.
        unsafe impl<T: Element, const D: usize> Sync for $view<'_, T, D> {}

        // SAFETY: these are its fields, and only a shared borrow is frozen.
        unsafe impl<T: Element, const D: usize> Param for $view<'_, T, D> {
            fn param_layout() -> Type {
                let start = Type::Pointer { to: Box::new(T::layout()), frozen: $frozen };
                Type::record::<Self>([
                    ("start", offset_of!(Self, start), start),
                    ("shape", offset_of!(Self, shape), <[usize; D]>::layout()),
                    ("strides", offset_of!(Self, strides), <[usize; D]>::layout()),
                    ("borrow", offset_of!(Self, borrow), <()>::layout()),
                ])
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: the view is the span's memory, whose access is listed.
        unsafe impl<'a, T: Element, const D: usize, S> Arg<'a, $view<'a, T, D>> for S
        where
            S: Into<$span<'a, T, D>>,
        {
            #[inline(always)]
            fn bind(self, accesses: &mut Accesses<'a>) -> $view<'a, T, D> {
                let span = self.into();
                accesses.push(span.access());
                $view {
                    start: span.as_ptr() as _,
                    shape: span.shape(),
                    strides: span.strides(),
                    borrow: PhantomData,
                }
            }
        }

        #[device]
        impl<T: Element, const D: usize> $view<'_, T, D> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                row_count(self.shape).wrapping_mul(self.shape[D - 1])
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The extent along each axis, outermost first.
            pub fn shape(&self) -> [usize; D] {
                self.shape
            }

            /// The distance between neighbours along each axis, in elements. The last is 1.
            pub fn strides(&self) -> [usize; D] {
                self.strides
            }
        }
    )*};
}

views! {
    View from Span, frozen: true;
    ViewMut from SpanMut, frozen: false;
}

#[device]
impl<'a, T: Element, const D: usize> View<'a, T, D> {
    /// The address of the first element.
    pub fn as_ptr(&self) -> *const T {
        self.start
    }

    /// The element at `index`, unchecked.
    ///
    /// # Safety
    ///
    /// The index is inside the view.
    pub unsafe fn get_unchecked(&self, index: impl Coordinates<D>) -> &'a T {
        let at = index.to_array();
        // SAFETY: the caller's promise.
        unsafe { &*self.start.add(row_offset(at, self.strides) + at[D - 1]) }
    }

    /// The length of the row that holds `at`, or 0 if there is no such row.
    pub(super) fn row_len(&self, at: [usize; D]) -> usize {
        let shape = self.shape;
        let inside = raw::unrolled(D - 1, true, |inside, axis| {
            inside & (at[axis] < shape[axis])
        });
        if inside { shape[D - 1] } else { 0 }
    }

    /// Fails for the first axis along which `at` is outside.
    #[track_caller]
    pub(super) fn require_inside(&self, at: [usize; D]) {
        let shape = self.shape;
        // Closures do not pass the caller's line on, so the failure is raised outside this one.
        let outside = raw::unrolled(D - 1, D - 1, |found, step| {
            let axis = D - 2 - step;
            if at[axis] < shape[axis] { found } else { axis }
        });
        let (index, len) = raw::unrolled(D, (0, 0), |found, axis| {
            if axis == outside {
                (at[axis], shape[axis])
            } else {
                found
            }
        });
        if D == 1 {
            assert!(
                index < len,
                "index {index} is out of range for a view of {len} elements"
            );
        } else {
            assert!(
                index < len,
                "index {index} is out of range along an axis of {len} elements"
            );
        }
    }
}

#[device]
impl<T: Element, const D: usize, I: Coordinates<D>> Index<I> for View<'_, T, D> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: I) -> &T {
        let at = index.to_array();
        // One comparison that changes along a row, so that a loop can hoist it.
        let len = self.row_len(at);
        let inside = at[D - 1] < len;
        if !inside {
            self.require_inside(at);
            unreachable!();
        }
        // SAFETY: the row exists and has `len` elements, which nothing writes during the launch.
        unsafe { &*raw::element(self.start.add(row_offset(at, self.strides)), at[D - 1], len) }
    }
}

#[device]
impl<T: Element, const D: usize> ViewMut<'_, T, D> {
    /// The address of the first element, for the unsafe tier.
    pub fn as_mut_ptr(&self) -> *mut T {
        self.start
    }

    /// The element at `index`, unchecked, for the unsafe tier.
    ///
    /// # Safety
    ///
    /// The index is inside the view, and nothing else reaches that element while the reference is in use.
    #[allow(clippy::mut_from_ref, reason = "all threads share the view")]
    pub unsafe fn get_unchecked_mut(&self, index: impl Coordinates<D>) -> &mut T {
        let at = index.to_array();
        // SAFETY: the caller's promise.
        unsafe { &mut *self.start.add(row_offset(at, self.strides) + at[D - 1]) }
    }
}

/// One value as a kernel's input. The host passes a `T`, or a `&`[`DeviceScalar<T>`], which it
/// need not wait for.
#[derive(Clone, Copy, Debug)]
pub struct ScalarView<'a, T> {
    /// The device scalar, or nothing.
    stored: View<'a, T>,
    given: T,
}

#[device]
impl<T: Element> ScalarView<'_, T> {
    /// The value. Read it before a loop, not inside.
    pub fn get(&self) -> T {
        if self.stored.is_empty() {
            self.given
        } else {
            self.stored[0]
        }
    }
}

// SAFETY: these are its fields.
unsafe impl<T: Element> Param for ScalarView<'_, T> {
    fn param_layout() -> Type {
        Type::record::<Self>([
            (
                "stored",
                offset_of!(Self, stored),
                View::<T>::param_layout(),
            ),
            ("given", offset_of!(Self, given), T::layout()),
        ])
    }
}

// SAFETY: it reaches no memory.
unsafe impl<'a, T: Element> Arg<'a, ScalarView<'a, T>> for T {
    #[inline(always)]
    fn bind(self, accesses: &mut Accesses<'a>) -> ScalarView<'a, T> {
        let stored = <&[T]>::default().bind(accesses);
        ScalarView {
            stored,
            given: self,
        }
    }
}

// SAFETY: it reaches the scalar through a view, which lists the access.
unsafe impl<'a, T: Element> Arg<'a, ScalarView<'a, T>> for &'a DeviceScalar<T> {
    #[inline(always)]
    fn bind(self, accesses: &mut Accesses<'a>) -> ScalarView<'a, T> {
        ScalarView {
            stored: self.span().bind(accesses),
            // SAFETY: all-zero bytes are a valid element.
            given: unsafe { std::mem::zeroed() },
        }
    }
}
