//! Faces for arrays, ranges, pointers and a few free functions of `std`.

use crate::{Element, Scalar, device};

/// The methods of arrays.
#[device(unsafe faces)]
pub trait ArrayFaces<T, const N: usize>: Sized {
    fn len(&self) -> usize {
        N
    }

    fn is_empty(&self) -> bool {
        N == 0
    }

    fn map<U>(self, f: impl FnMut(T) -> U) -> [U; N];
    fn fill(&mut self, value: T);
    fn swap(&mut self, a: usize, b: usize);
}

#[device(unsafe faces)]
impl<T: Copy, const N: usize> ArrayFaces<T, N> for [T; N] {
    fn map<U>(self, mut f: impl FnMut(T) -> U) -> [U; N] {
        from_fn(|index| f(self[index]))
    }

    fn fill(&mut self, value: T) {
        *self = [value; N];
    }

    #[track_caller]
    fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (self[b], self[a]);
    }
}

/// The methods of ranges.
#[device(unsafe faces)]
pub trait RangeFaces<T> {
    fn contains(&self, value: &T) -> bool;
}

macro_rules! ranges {
    ($($range:ident $below:tt),*) => {$(
        #[device(unsafe faces)]
        impl<T: Scalar> RangeFaces<T> for std::ops::$range<T> {
            fn contains(&self, value: &T) -> bool {
                let (start, end): (T, T) = intrinsic!(range_ends(self));
                (start <= *value) & (*value $below end)
            }
        }
    )*};
}
ranges!(Range <, RangeInclusive <=);

/// The methods of raw pointers.
#[device(unsafe faces)]
pub trait PointerFaces<T: Element>: Copy {
    /// A pointer of the same mutability to `U`.
    type Cast<U>;

    unsafe fn add(self, count: usize) -> Self {
        intrinsic!(offset(self, count))
    }

    unsafe fn offset(self, count: isize) -> Self {
        self.add(count as usize)
    }

    unsafe fn sub(self, count: usize) -> Self {
        self.add(count.wrapping_neg())
    }

    fn addr(self) -> usize {
        intrinsic!(cast::<usize>(self))
    }

    fn is_null(self) -> bool {
        self.addr() == 0
    }

    fn cast<U: Element>(self) -> Self::Cast<U> {
        intrinsic!(cast::<*mut U>(self))
    }

    fn cast_const(self) -> *const T {
        intrinsic!(cast::<*mut T>(self))
    }

    fn cast_mut(self) -> *mut T {
        intrinsic!(cast::<*mut T>(self))
    }

    unsafe fn read(self) -> T {
        *self.cast_const()
    }

    unsafe fn write(self, value: T) {
        *self.cast_mut() = value;
    }
}

impl<T: Element> PointerFaces<T> for *const T {
    type Cast<U> = *const U;
}

impl<T: Element> PointerFaces<T> for *mut T {
    type Cast<U> = *mut U;
}

/// `array::from_fn`, unrolled.
#[device(unsafe faces)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(f: F) -> [T; N] {
    intrinsic!(array_from(N, f))
}

/// `cmp::min`.
#[device(unsafe faces)]
pub fn min<T: Scalar>(a: T, b: T) -> T {
    a.min(b)
}

/// `cmp::max`.
#[device(unsafe faces)]
pub fn max<T: Scalar>(a: T, b: T) -> T {
    a.max(b)
}

/// `mem::replace`.
#[device(unsafe faces)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

/// `mem::swap`.
#[device(unsafe faces)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    *b = replace(a, *b);
}
