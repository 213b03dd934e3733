//! Positions in one to four dimensions.

use crate::{device, raw};

/// An index into a view of `D` dimensions: a `usize` for one, or a `[usize; D]`.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot index a view of {D} dimensions",
    note = "index one dimension with a `usize`, and several with an array such as `[row, column]`"
)]
pub trait Coordinates<const D: usize>: Copy + Send + Sync + sealed::Sealed {
    /// The position along each axis, outermost first.
    fn to_array(self) -> [usize; D];

    /// The index with these positions.
    fn from_array(at: [usize; D]) -> Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl<const D: usize> Sealed for [usize; D] {}
}

#[device]
impl Coordinates<1> for usize {
    fn to_array(self) -> [usize; 1] {
        [self]
    }

    fn from_array(at: [usize; 1]) -> Self {
        at[0]
    }
}

#[device]
impl<const D: usize> Coordinates<D> for [usize; D] {
    fn to_array(self) -> Self {
        self
    }

    fn from_array(at: Self) -> Self {
        at
    }
}

/// A number of dimensions, as a type.
#[derive(Clone, Copy, Debug)]
pub struct Dim<const D: usize>;

/// The numbers of dimensions that loops support: 1 to 4.
pub trait Rank<const D: usize> {
    /// What a loop hands out as its index.
    type Index: Coordinates<D>;
}

/// The index of a loop over `D` dimensions: a `usize` for one, and else a `[usize; D]`.
pub type IndexOf<const D: usize> = <Dim<D> as Rank<D>>::Index;

macro_rules! ranks {
    ($($rank:literal: $index:ty),*) => {$(
        impl Rank<$rank> for Dim<$rank> {
            type Index = $index;
        }
    )*};
}
ranks!(1: usize, 2: [usize; 2], 3: [usize; 3], 4: [usize; 4]);

/// The number of rows: the product of all extents but the last.
#[device]
pub(crate) fn row_count<const D: usize>(shape: [usize; D]) -> usize {
    raw::unrolled(D - 1, 1, |count: usize, axis| {
        count.wrapping_mul(shape[axis])
    })
}

/// The position of the first element of row `row`, which exists.
#[device]
pub(crate) fn row_start<const D: usize>(shape: [usize; D], row: usize) -> [usize; D] {
    let (at, _) = raw::unrolled(D - 1, ([0; D], row), |(at, rest), step| {
        let axis = D - 2 - step;
        if axis == 0 {
            return (with(at, 0, rest), 0);
        }
        let extent = shape[axis].max(1);
        (with(at, axis, rest % extent), rest / extent)
    });
    at
}

/// `at`, with another position along `axis`.
#[device]
pub(crate) fn with<const D: usize>(at: [usize; D], axis: usize, position: usize) -> [usize; D] {
    std::array::from_fn(|each| if each == axis { position } else { at[each] })
}

/// The distance from a view's first element to the row that holds `at`.
#[device]
pub(crate) fn row_offset<const D: usize>(at: [usize; D], strides: [usize; D]) -> usize {
    raw::unrolled(D - 1, 0, |offset: usize, axis| {
        offset.wrapping_add(at[axis].wrapping_mul(strides[axis]))
    })
}
