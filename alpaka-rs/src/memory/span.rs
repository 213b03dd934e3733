//! Borrowed boxes of elements, wherever they live.

use std::marker::PhantomData;

use super::{Access, Allocation, Layout, Region, Shape};
use crate::{Device, Error, MemoryKind, Result};

/// A shared borrow of `D` dimensions of elements, on the host or on a device: the `&[T]` of
/// copies, launches and collectives.
///
/// Calls take `impl Into<Span>`, so pass a reference to a slice, `Vec`, array or
/// [`Buffer`](crate::Buffer); nothing is copied. Name this type to pass a part of one.
///
/// ```
/// use alpaka::prelude::*;
///
/// let cells: Vec<i32> = (0..16).collect();
/// let interior = Span::from(&cells).reshape([4, 4])?.slice([1..3, 1..3])?;
/// assert_eq!(Queue::cpu()?.download(interior)?, [5, 6, 9, 10]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct Span<'a, T, const D: usize = 1> {
    start: *const T,
    layout: Layout<D>,
    /// `None` for host memory, which queued work never touches.
    owner: Option<&'a Allocation>,
    borrow: PhantomData<&'a [T]>,
}

/// An exclusive borrow of `D` dimensions of elements: the `&mut [T]` to [`Span`]'s `&[T]`.
///
/// Methods that make a part consume it; [`reborrow`](Self::reborrow) first to keep it.
/// Writing ends every other view of the elements:
///
/// ```compile_fail,E0502
/// use alpaka::prelude::*;
///
/// fn shift(queue: &Queue, mut x: SpanMut<f32>) -> alpaka::Result<()> {
///     queue.copy(x.as_span().slice(1..9)?, x.reborrow().slice(0..8)?)
/// }
/// ```
pub struct SpanMut<'a, T, const D: usize = 1> {
    /// Never handed out with the lifetime `'a` while `self` lives.
    span: Span<'a, T, D>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it is a `&[T]`, and a `SpanMut` adds the bounds of a `&mut [T]`.
unsafe impl<T: Sync, const D: usize> Send for Span<'_, T, D> {}
// SAFETY: as above.
unsafe impl<T: Sync, const D: usize> Sync for Span<'_, T, D> {}

impl<T, const D: usize> Copy for Span<'_, T, D> {}

impl<T, const D: usize> Clone for Span<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The getters that spans and buffers share, given the way to their [`Span`].
macro_rules! describe_elements {
    ($type:ident $(<$life:lifetime>)?, $this:ident => $span:expr) => {
        impl<T, const D: usize> $type<$($life,)? T, D> {
            /// The number of elements.
            #[inline]
            pub fn len(&$this) -> usize {
                $span.layout().len()
            }

            /// Whether there are no elements.
            #[inline]
            pub fn is_empty(&$this) -> bool {
                $this.len() == 0
            }

            /// The extents, outermost first.
            #[inline]
            pub fn shape(&$this) -> [usize; D] {
                $span.layout().shape
            }

            /// The distance between neighbours along each axis, in elements. The last is 1.
            #[inline]
            pub fn strides(&$this) -> [usize; D] {
                $span.layout().strides
            }

            /// Whether the elements lie in row-major order with no gaps.
            #[inline]
            pub fn is_contiguous(&$this) -> bool {
                $span.layout().is_contiguous()
            }

            /// Where the elements live.
            #[inline]
            pub fn memory(&$this) -> MemoryKind {
                $span.access().memory()
            }

            /// The device that they belong to, which is the Cpu device for host memory.
            #[inline]
            pub fn device(&$this) -> Device {
                $span.access().device()
            }

            /// The first element's address, to use inside [`Queue::ordered`](crate::Queue::ordered).
            #[inline]
            pub fn as_ptr(&$this) -> *const T {
                $span.start()
            }
        }

        impl<T, const D: usize> std::fmt::Debug for $type<$($life,)? T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($type))
                    .field("shape", &self.shape())
                    .field("strides", &self.strides())
                    .field("memory", &self.memory())
                    .field("device", &self.device())
                    .finish()
            }
        }
    };
}
pub(super) use describe_elements;

describe_elements!(Span<'_>, self => self);
describe_elements!(SpanMut<'_>, self => self.span);

impl<'a, T, const D: usize> Span<'a, T, D> {
    /// # Safety
    ///
    /// `start` and `layout` describe valid elements in `owner`, or in host memory if that is
    /// `None`. For `'a`, nothing writes them but work that is already recorded in `owner`.
    #[inline]
    pub(crate) unsafe fn new(
        start: *const T,
        layout: Layout<D>,
        owner: Option<&'a Allocation>,
    ) -> Self {
        let borrow = PhantomData;
        Self {
            start,
            layout,
            owner,
            borrow,
        }
    }

    #[inline]
    pub(super) fn start(&self) -> *const T {
        self.start
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout<D> {
        self.layout
    }

    /// The part at an offset and with a layout that `self.layout` gave.
    #[inline]
    fn part<const E: usize>(self, (offset, layout): (usize, Layout<E>)) -> Span<'a, T, E> {
        // SAFETY: it holds only elements of `self`.
        unsafe { Span::new(self.start.wrapping_add(offset), layout, self.owner) }
    }

    /// A read of these elements.
    #[inline]
    pub fn access(&self) -> Access<'a> {
        Access {
            owner: self.owner,
            address: self.start.addr(),
            bytes: self.layout.footprint() * size_of::<T>(),
            writes: false,
        }
    }

    /// The sub-view at `region`, or an error if that is not within the shape.
    pub fn slice(self, region: impl Region<D>) -> Result<Self> {
        Ok(self.part(self.layout.slice(region)?))
    }

    /// The parts before and from `index` along the outermost axis.
    pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
        self.split_axis(0, index)
    }

    /// The parts before and from `index` along `axis`.
    pub fn split_axis(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let [before, after] = self.layout.split(axis, index)?;
        Ok((self.part(before), self.part(after)))
    }

    /// The same contiguous elements under another shape of equal size.
    pub fn reshape<const E: usize>(self, shape: impl Shape<E>) -> Result<Span<'a, T, E>> {
        Ok(self.part((0, self.layout.reshape(shape.extents())?)))
    }

    /// The same contiguous elements in one dimension.
    #[inline]
    pub fn flatten(self) -> Result<Span<'a, T>> {
        self.layout.require_contiguous()?;
        Ok(self.part((0, Layout::linear(self.len()))))
    }

    /// The contiguous elements as a slice, once the queued work that writes them has run.
    ///
    /// Device memory is an error: [`download`](crate::Queue::download) it.
    #[inline]
    pub fn as_slice(self) -> Result<&'a [T]> {
        self.layout.require_contiguous()?;
        self.access().require_host_or(Device::host())?;
        // SAFETY: the host reaches the elements, their writers have run, and the borrow bars more.
        Ok(unsafe { std::slice::from_raw_parts(self.start, self.len()) })
    }
}

impl<'a, T> Span<'a, T> {
    /// The same memory as bytes, still ordered with queued work.
    ///
    /// # Safety
    ///
    /// Bytes that are padding in `T` may be copied, but not read as values.
    #[inline]
    pub unsafe fn as_bytes(self) -> Span<'a, u8> {
        let layout = Layout::linear(self.len() * size_of::<T>());
        // SAFETY: the same memory under the same borrow.
        unsafe { Span::new(self.start.cast(), layout, self.owner) }
    }
}

impl<'a, T> SpanMut<'a, T> {
    /// The same memory as bytes, still ordered with queued work.
    ///
    /// # Safety
    ///
    /// As for [`Span::as_bytes`], and the bytes are valid `T`s again when the borrow ends.
    #[inline]
    pub unsafe fn into_bytes(self) -> SpanMut<'a, u8> {
        // SAFETY: the caller's promise.
        SpanMut::exclusive(unsafe { self.span.as_bytes() })
    }
}

impl<'a, T, const D: usize> SpanMut<'a, T, D> {
    /// # Safety
    ///
    /// As for [`Span::new`]; also, nothing else reads the elements, and no two indices share one.
    #[inline]
    pub(crate) unsafe fn new(
        start: *mut T,
        layout: Layout<D>,
        owner: Option<&'a Allocation>,
    ) -> Self {
        // SAFETY: the caller's promise.
        Self::exclusive(unsafe { Span::new(start, layout, owner) })
    }

    /// Only for a span that comes from a `SpanMut` which is consumed or borrowed for as long.
    #[inline]
    fn exclusive(span: Span<'a, T, D>) -> Self {
        let borrow = PhantomData;
        Self { span, borrow }
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout<D> {
        self.span.layout
    }

    /// The first element's address, to use inside [`Queue::ordered`](crate::Queue::ordered).
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.span.start.cast_mut()
    }

    /// A read and write of these elements.
    #[inline]
    pub fn access(&self) -> Access<'a> {
        let writes = true;
        Access {
            writes,
            ..self.span.access()
        }
    }

    /// The same elements, borrowed for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> SpanMut<'_, T, D> {
        SpanMut::exclusive(self.span)
    }

    /// The same elements, read-only.
    #[inline]
    pub fn as_span(&self) -> Span<'_, T, D> {
        self.span
    }

    /// The same elements, read-only for the rest of the borrow.
    #[inline]
    pub fn into_span(self) -> Span<'a, T, D> {
        self.span
    }

    /// See [`Span::slice`].
    pub fn slice(self, region: impl Region<D>) -> Result<Self> {
        self.span.slice(region).map(Self::exclusive)
    }

    /// Several sub-views at once, or an error if two of them overlap.
    pub fn disjoint<const N: usize>(self, regions: [impl Region<D>; N]) -> Result<[Self; N]> {
        let mut boxes = Vec::with_capacity(N);
        for region in regions {
            let next = self.span.layout.resolve(region)?;
            let overlaps = |earlier: &&[std::ops::Range<usize>; D]| {
                std::iter::zip(*earlier, &next)
                    .all(|(a, b)| a.start.max(b.start) < a.end.min(b.end))
            };
            if let Some(earlier) = boxes.iter().find(overlaps) {
                let message = format!("the outputs {earlier:?} and {next:?} overlap");
                return Err(Error::invalid_input(message));
            }
            boxes.push(next);
        }
        let part = |at: usize| self.span.slice(boxes[at].clone()).expect("resolved above");
        Ok(std::array::from_fn(|at| Self::exclusive(part(at))))
    }

    /// See [`Span::split_at`].
    pub fn split_at(self, index: usize) -> Result<(Self, Self)> {
        self.split_axis(0, index)
    }

    /// See [`Span::split_axis`].
    pub fn split_axis(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let (before, after) = self.span.split_axis(axis, index)?;
        Ok((Self::exclusive(before), Self::exclusive(after)))
    }

    /// See [`Span::reshape`].
    pub fn reshape<const E: usize>(self, shape: impl Shape<E>) -> Result<SpanMut<'a, T, E>> {
        self.span.reshape(shape).map(SpanMut::exclusive)
    }

    /// See [`Span::flatten`].
    #[inline]
    pub fn flatten(self) -> Result<SpanMut<'a, T>> {
        self.span.flatten().map(SpanMut::exclusive)
    }

    /// The contiguous elements as a slice, once all queued work on them has run.
    ///
    /// Device memory is an error: [`copy`](crate::Queue::copy) to it.
    #[inline]
    pub fn into_slice(mut self) -> Result<&'a mut [T]> {
        self.span.layout.require_contiguous()?;
        self.access().require_host_or(Device::host())?;
        // SAFETY: the host reaches the elements, their users have run, and the borrow bars more.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr(), self.len()) })
    }
}
