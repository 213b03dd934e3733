//! `ndarray` views as spans, and spans as `ndarray` views, with no copy.

use ndarray::{ArrayView, ArrayViewMut, Dim, Dimension, ShapeBuilder, StrideShape};

use super::Layout;
use crate::{Device, Error, Result, Span, SpanMut};

fn layout_of<const D: usize>(shape: &[usize], strides: &[isize]) -> Result<Layout<D>> {
    // The stride of an axis that is never stepped along may be anything.
    let stepped = |axis: usize| shape[axis] > 1 && !shape.contains(&0);
    if (0..D).any(|axis| stepped(axis) && strides[axis] < 0) {
        return Err(Error::invalid_input(format!(
            "the strides {strides:?} run backwards: use as_standard_layout first"
        )));
    }
    Layout::strided(
        std::array::from_fn(|axis| shape[axis]),
        std::array::from_fn(|axis| {
            if stepped(axis) {
                strides[axis] as usize
            } else {
                1
            }
        }),
    )
}

fn shape_of<I: Dimension, const D: usize>(layout: Layout<D>) -> StrideShape<I> {
    let (mut shape, mut strides) = (I::zeros(D), I::zeros(D));
    shape.slice_mut().copy_from_slice(&layout.shape);
    if layout.len() == 0 {
        return shape.into();
    }
    strides.slice_mut().copy_from_slice(&layout.strides);
    shape.strides(strides)
}

/// Fails for a view that runs backwards, or whose innermost stride is not 1.
impl<'a, T, const D: usize> TryFrom<ArrayView<'a, T, Dim<[usize; D]>>> for Span<'a, T, D>
where
    Dim<[usize; D]>: Dimension,
{
    type Error = Error;

    fn try_from(view: ArrayView<'a, T, Dim<[usize; D]>>) -> Result<Self> {
        let layout = layout_of(view.shape(), view.strides())?;
        // SAFETY: the view shares these elements of host memory for `'a`.
        Ok(unsafe { Self::new(view.as_ptr(), layout, None) })
    }
}

/// Fails for a view that runs backwards, or whose innermost stride is not 1.
impl<'a, T, const D: usize> TryFrom<ArrayViewMut<'a, T, Dim<[usize; D]>>> for SpanMut<'a, T, D>
where
    Dim<[usize; D]>: Dimension,
{
    type Error = Error;

    fn try_from(mut view: ArrayViewMut<'a, T, Dim<[usize; D]>>) -> Result<Self> {
        let layout = layout_of(view.shape(), view.strides())?;
        // SAFETY: the view holds these distinct elements of host memory exclusively for `'a`.
        Ok(unsafe { Self::new(view.as_mut_ptr(), layout, None) })
    }
}

/// Waits for queued writers, and fails for device memory.
impl<'a, T, const D: usize> TryFrom<Span<'a, T, D>> for ArrayView<'a, T, Dim<[usize; D]>>
where
    Dim<[usize; D]>: Dimension,
{
    type Error = Error;

    fn try_from(span: Span<'a, T, D>) -> Result<Self> {
        span.access().require_host_or(Device::host())?;
        // SAFETY: the host reaches the elements, their writers have run, and the borrow bars more.
        Ok(unsafe { Self::from_shape_ptr(shape_of(span.layout()), span.as_ptr()) })
    }
}

/// Waits for queued work, and fails for device memory.
impl<'a, T, const D: usize> TryFrom<SpanMut<'a, T, D>> for ArrayViewMut<'a, T, Dim<[usize; D]>>
where
    Dim<[usize; D]>: Dimension,
{
    type Error = Error;

    fn try_from(mut span: SpanMut<'a, T, D>) -> Result<Self> {
        span.access().require_host_or(Device::host())?;
        // SAFETY: the host reaches the elements, their users have run, and the borrow bars more.
        Ok(unsafe { Self::from_shape_ptr(shape_of(span.layout()), span.as_mut_ptr()) })
    }
}
