//! Shapes, strides and the arithmetic of sub-views, apart from any memory.

use std::ops::{Bound, Range, RangeBounds};

use crate::{Error, Result};

/// The extents of a buffer or span, outermost first: `n`, or `[rows, columns]`, up to four.
pub trait Shape<const D: usize> {
    /// The extents as an array.
    fn extents(self) -> [usize; D];
}

impl Shape<1> for usize {
    fn extents(self) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> Shape<D> for [usize; D] {
    fn extents(self) -> [usize; D] {
        self
    }
}

/// A box of indices: `2..8` in one dimension, `[1..9, 1..9]` or `(.., 3..)` in more.
pub trait Region<const D: usize> {
    /// The bounds along each axis, outermost first.
    fn bounds(self) -> [(Bound<usize>, Bound<usize>); D];
}

fn bounds_of(range: impl RangeBounds<usize>) -> (Bound<usize>, Bound<usize>) {
    (range.start_bound().cloned(), range.end_bound().cloned())
}

macro_rules! range_regions {
    ($($range:ty),*) => {$(
        impl Region<1> for $range {
            fn bounds(self) -> [(Bound<usize>, Bound<usize>); 1] {
                [bounds_of(self)]
            }
        }
    )*};
}
range_regions!(
    Range<usize>,
    std::ops::RangeFrom<usize>,
    std::ops::RangeTo<usize>,
    std::ops::RangeInclusive<usize>,
    std::ops::RangeToInclusive<usize>,
    std::ops::RangeFull
);

impl<R: RangeBounds<usize>, const D: usize> Region<D> for [R; D] {
    fn bounds(self) -> [(Bound<usize>, Bound<usize>); D] {
        self.map(bounds_of)
    }
}

macro_rules! tuple_regions {
    ($($rank:literal: $($range:ident.$axis:tt)*;)*) => {$(
        impl<$($range: RangeBounds<usize>),*> Region<$rank> for ($($range,)*) {
            fn bounds(self) -> [(Bound<usize>, Bound<usize>); $rank] {
                [$(bounds_of(self.$axis)),*]
            }
        }
    )*};
}
tuple_regions!(2: A.0 B.1; 3: A.0 B.1 C.2; 4: A.0 B.1 C.2 E.3;);

/// Where each index of a box lies, in elements from its first. The innermost stride is 1.
///
/// The product of the extents that are not 0 is at most `isize::MAX`, and so is the footprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout<const D: usize> {
    pub shape: [usize; D],
    pub strides: [usize; D],
}

impl Layout<1> {
    #[inline]
    pub fn linear(len: usize) -> Self {
        Self {
            shape: [len],
            strides: [1],
        }
    }
}

impl<const D: usize> Layout<D> {
    /// Row-major with no gaps.
    pub fn dense(shape: [usize; D]) -> Result<Self> {
        Self::pitched(shape, 1)
    }

    /// Row-major, with rows a multiple of `multiple` elements apart.
    pub fn pitched(shape: [usize; D], multiple: usize) -> Result<Self> {
        const { assert!(1 <= D && D <= 4, "buffers and spans have 1 to 4 dimensions") };
        let mut strides = [1; D];
        let mut stride = 1usize;
        for axis in (0..D).rev() {
            strides[axis] = stride;
            let padding = if axis + 1 == D && D > 1 { multiple } else { 1 };
            stride = (shape[axis].max(1).checked_next_multiple_of(padding))
                .and_then(|extent| extent.checked_mul(stride))
                .filter(|&total| isize::try_from(total).is_ok())
                .ok_or_else(|| {
                    Error::invalid_input(format!("the extents {shape:?} overflow a 64-bit index"))
                })?;
        }
        Ok(Self { shape, strides })
    }

    /// Any strides, as long as the innermost is 1 and nothing overflows.
    #[cfg(feature = "ndarray")]
    pub fn strided(shape: [usize; D], mut strides: [usize; D]) -> Result<Self> {
        let dense = Self::dense(shape)?;
        if dense.len() == 0 {
            return Ok(dense);
        }
        if shape[D - 1] == 1 {
            strides[D - 1] = 1;
        }
        let last = (0..D).try_fold(0usize, |sum, axis| {
            sum.checked_add((shape[axis] - 1).checked_mul(strides[axis])?)
        });
        let problem = if strides[D - 1] != 1 {
            "the innermost stride must be 1"
        } else if last.is_none_or(|last| last >= isize::MAX as usize) {
            "they overflow a 64-bit index"
        } else {
            return Ok(Self { shape, strides });
        };
        Err(Error::invalid_input(format!(
            "the strides {strides:?} do not suit the shape {shape:?}: {problem}"
        )))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The distance from the first element to just past the last, gaps included.
    #[inline]
    pub fn footprint(&self) -> usize {
        if D == 1 || self.len() == 0 {
            return self.len();
        }
        1 + (0..D)
            .map(|axis| (self.shape[axis] - 1) * self.strides[axis])
            .sum::<usize>()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        for axis in (0..D).rev() {
            if D > 1 && self.shape[axis] != 1 && self.strides[axis] != expected {
                return self.len() == 0;
            }
            expected *= self.shape[axis];
        }
        true
    }

    /// The indices that `region` selects along each axis.
    pub fn resolve(&self, region: impl Region<D>) -> Result<[Range<usize>; D]> {
        let bounds = region.bounds();
        let ranges = std::array::from_fn(|axis| {
            let start = match bounds[axis].0 {
                Bound::Included(start) => start,
                Bound::Excluded(before) => before.saturating_add(1),
                Bound::Unbounded => 0,
            };
            match bounds[axis].1 {
                Bound::Included(last) => start..last.saturating_add(1),
                Bound::Excluded(end) => start..end,
                Bound::Unbounded => start..self.shape[axis],
            }
        });
        let fits = |axis: usize, range: &Range<usize>| {
            range.start <= range.end && range.end <= self.shape[axis]
        };
        if ranges
            .iter()
            .enumerate()
            .all(|(axis, range)| fits(axis, range))
        {
            return Ok(ranges);
        }
        Err(Error::invalid_input(format!(
            "the region {ranges:?} does not lie in the shape {:?}",
            self.shape
        )))
    }

    /// The offset and layout of a sub-view. An empty one has offset 0, so it stays in bounds.
    pub fn slice(&self, region: impl Region<D>) -> Result<(usize, Self)> {
        let ranges = self.resolve(region)?;
        let part = Self {
            shape: std::array::from_fn(|axis| ranges[axis].len()),
            strides: self.strides,
        };
        if part.len() == 0 {
            return Ok((0, part));
        }
        let offset = (0..D).map(|axis| ranges[axis].start * self.strides[axis]);
        Ok((offset.sum(), part))
    }

    /// The two sub-views before and from `index` along `axis`.
    pub fn split(&self, axis: usize, index: usize) -> Result<[(usize, Self); 2]> {
        if axis >= D {
            let message = format!("there is no axis {axis} in the shape {:?}", self.shape);
            return Err(Error::invalid_input(message));
        }
        let mut before = self.shape.map(|extent| 0..extent);
        let mut after = before.clone();
        (before[axis].end, after[axis].start) = (index, index);
        Ok([self.slice(before)?, self.slice(after)?])
    }

    /// The same elements in row-major order under another shape.
    pub fn reshape<const E: usize>(&self, shape: [usize; E]) -> Result<Layout<E>> {
        let target = Layout::dense(shape)?;
        if target.len() != self.len() {
            return Err(Error::invalid_input(format!(
                "cannot reshape {:?} ({} elements) to {shape:?} ({} elements)",
                self.shape,
                self.len(),
                target.len()
            )));
        }
        self.require_contiguous()?;
        Ok(target)
    }

    #[inline]
    pub fn require_contiguous(&self) -> Result<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        Err(Error::invalid_input(format!(
            "the shape {:?} with strides {:?} is not contiguous: copy it to a dense buffer first",
            self.shape, self.strides
        )))
    }
}
