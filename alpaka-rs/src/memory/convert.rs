//! What turns into a span.

use super::Layout;
use crate::{Buffer, DeviceScalar, Element, Scratch, Span, SpanMut};

impl<'a, T> From<&'a [T]> for Span<'a, T> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        // SAFETY: the slice is host memory, shared for `'a`.
        unsafe { Self::new(slice.as_ptr(), Layout::linear(slice.len()), None) }
    }
}

impl<'a, T> From<&'a mut [T]> for SpanMut<'a, T> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        // SAFETY: the slice is host memory, exclusive for `'a`.
        unsafe { Self::new(slice.as_mut_ptr(), Layout::linear(slice.len()), None) }
    }
}

impl<'a, T> From<&'a mut [T]> for Span<'a, T> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        Self::from(&*slice)
    }
}

impl<'a, T, const D: usize> From<SpanMut<'a, T, D>> for Span<'a, T, D> {
    #[inline]
    fn from(span: SpanMut<'a, T, D>) -> Self {
        span.into_span()
    }
}

impl<'a, T, const D: usize> From<&Span<'a, T, D>> for Span<'a, T, D> {
    #[inline]
    fn from(span: &Span<'a, T, D>) -> Self {
        *span
    }
}

/// `&` of each type gives a `Span`, and `&mut` either kind.
macro_rules! containers {
    ($([$($generics:tt)*] $type:ty, $rank:tt, |$this:ident| $shared:expr, $exclusive:expr;)*) => {$(
        impl<'a, $($generics)*> From<&'a $type> for Span<'a, T, $rank> {
            #[inline]
            fn from($this: &'a $type) -> Self {
                $shared
            }
        }

        impl<'a, $($generics)*> From<&'a mut $type> for Span<'a, T, $rank> {
            #[inline]
            fn from(container: &'a mut $type) -> Self {
                Self::from(&*container)
            }
        }

        impl<'a, $($generics)*> From<&'a mut $type> for SpanMut<'a, T, $rank> {
            #[inline]
            fn from($this: &'a mut $type) -> Self {
                $exclusive
            }
        }
    )*};
}
containers! {
    [T] Vec<T>, 1, |vec| vec[..].into(), (&mut vec[..]).into();
    [T] Box<[T]>, 1, |boxed| boxed[..].into(), (&mut boxed[..]).into();
    [T, const N: usize] [T; N], 1, |array| array[..].into(), (&mut array[..]).into();
    [T, const D: usize] Buffer<T, D>, D, |buffer| buffer.span(), buffer.span_mut();
    [T, const D: usize] SpanMut<'_, T, D>, D, |span| span.as_span(), span.reborrow();
    [T: Element] Scratch<'_, T>, 1, |scratch| scratch.span(), scratch.span_mut();
    [T: Element] DeviceScalar<T>, 1, |scalar| scalar.span(), scalar.span_mut();
}
