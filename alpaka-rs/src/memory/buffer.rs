//! Owned memory on the host or a device.

use std::marker::PhantomData;
use std::sync::Arc;

use super::span::describe_elements;
use super::{Allocation, Layout, Region, Shape, byte_size};
use crate::{Device, Element, MemoryKind, Placement, Queue, Result, Span, SpanMut};

/// A GPU reads memory in transactions of up to this many bytes.
const GPU_ROW_ALIGNMENT: usize = 128;

/// Owned elements in 1 to 4 dimensions, in host, device, pinned or unified memory.
///
/// A buffer may be dropped or used elsewhere while work on it is still queued: the memory outlives
/// that work, and other queues and the host wait for it.
///
/// ```
/// use alpaka::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let mut grid = Buffer::<f32, 2>::pitched(&queue, [3, 3])?;
/// queue.fill(grid.slice_mut((.., 1..2))?, 1.0)?;
/// assert_eq!(queue.download(&grid)?, [0., 1., 0., 0., 1., 0., 0., 1., 0.]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1> {
    /// Shared with the other pieces, if it was split.
    pub(super) allocation: Arc<Allocation>,
    pub(super) start: *mut T,
    pub(super) layout: Layout<D>,
    /// How many elements from `start` are this buffer's alone. All of them are initialised.
    pub(super) capacity: usize,
    pub(super) elements: PhantomData<T>,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send, const D: usize> Send for Buffer<T, D> {}
// SAFETY: as above.
unsafe impl<T: Sync, const D: usize> Sync for Buffer<T, D> {}

describe_elements!(Buffer, self => self.span());

impl<T: Element, const D: usize> Buffer<T, D> {
    /// Dense zeros in the memory of `queue`'s device.
    pub fn zeros(queue: &Queue, shape: impl Shape<D>) -> Result<Self> {
        Self::zeros_in(queue, shape, MemoryKind::Device)
    }

    /// Zeros in the memory of `queue`'s device, with [padded rows](Placement::pitched).
    pub fn pitched(queue: &Queue, shape: impl Shape<D>) -> Result<Self> {
        Self::zeros_in(queue, shape, Placement::new(MemoryKind::Device).pitched())
    }

    /// Zeros in any [`MemoryKind`] or [`Placement`].
    ///
    /// Host memory is first touched by the threads that kernels give the same ranges to.
    pub fn zeros_in(
        queue: &Queue,
        shape: impl Shape<D>,
        placement: impl Into<Placement>,
    ) -> Result<Self> {
        // SAFETY: it is zeroed before anything reads it, or dropped.
        let mut buffer = unsafe { Self::uninit(queue, shape.extents(), placement.into())? };
        buffer.zero_capacity(queue)?;
        Ok(buffer)
    }

    /// A copy of `from` in any [`MemoryKind`] or [`Placement`]. See [`Queue::copy`].
    pub fn copy_of<'a>(
        queue: &Queue,
        from: impl Into<Span<'a, T, D>>,
        placement: impl Into<Placement>,
    ) -> Result<Self> {
        let from = from.into();
        // SAFETY: it is zeroed or wholly overwritten before anything reads it, or dropped.
        let mut buffer = unsafe { Self::uninit(queue, from.shape(), placement.into())? };
        if buffer.capacity != buffer.len() {
            buffer.zero_capacity(queue)?;
        }
        queue.copy(from, &mut buffer)?;
        Ok(buffer)
    }

    /// # Safety
    ///
    /// The whole capacity is written before it is read or handed out.
    unsafe fn uninit(queue: &Queue, shape: [usize; D], placement: Placement) -> Result<Self> {
        let device = queue.device();
        let row_alignment = match placement.pitched {
            true if device.kind().is_gpu() => GPU_ROW_ALIGNMENT,
            true => device.traits().cacheline,
            false => 1,
        };
        let shared_twos = size_of::<T>().trailing_zeros().min(row_alignment.ilog2());
        let layout = Layout::pitched(shape, row_alignment >> shared_twos)?;
        let capacity = if layout.len() == 0 {
            0
        } else {
            shape[0] * layout.strides[0]
        };
        let bytes = byte_size::<T>(capacity)?;
        let allocation = Allocation::new(device, placement, bytes, align_of::<T>())?;
        // SAFETY: the allocation has room; the caller initialises it.
        Ok(unsafe { Self::over(allocation, layout, capacity) })
    }

    /// # Safety
    ///
    /// `allocation` starts with `capacity` valid elements, which hold `layout`.
    pub(crate) unsafe fn over(allocation: Allocation, layout: Layout<D>, capacity: usize) -> Self {
        Self {
            start: allocation.start.as_ptr().cast(),
            allocation: Arc::new(allocation),
            layout,
            capacity,
            elements: PhantomData,
        }
    }

    fn zero_capacity(&mut self, queue: &Queue) -> Result<()> {
        let bytes = Layout::linear(self.capacity * size_of::<T>());
        // SAFETY: the bytes are this buffer's, a fill does not read them, and zeros are valid `T`s.
        let bytes = unsafe { SpanMut::new(self.start.cast::<u8>(), bytes, self.owner()) };
        match bytes.memory() {
            MemoryKind::Host if !queue.is_cpu() => Device::cpu()?.default_queue()?.fill(bytes, 0),
            _ => queue.fill(bytes, 0),
        }
    }

    /// The elements in row-major order, wherever they live, once their writers have run.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.device().default_queue()?.download(self)
    }
}

impl<T, const D: usize> Buffer<T, D> {
    #[inline]
    fn owner(&self) -> Option<&Allocation> {
        (self.allocation.memory != MemoryKind::Host).then_some(&self.allocation)
    }

    /// All elements, to read.
    #[inline]
    pub fn span(&self) -> Span<'_, T, D> {
        // SAFETY: the buffer owns them, and is borrowed for as long.
        unsafe { Span::new(self.start, self.layout, self.owner()) }
    }

    /// All elements, to write.
    #[inline]
    pub fn span_mut(&mut self) -> SpanMut<'_, T, D> {
        // SAFETY: the buffer owns them, and is borrowed exclusively for as long.
        unsafe { SpanMut::new(self.start, self.layout, self.owner()) }
    }

    /// The sub-view at `region`, to read.
    pub fn slice(&self, region: impl Region<D>) -> Result<Span<'_, T, D>> {
        self.span().slice(region)
    }

    /// The sub-view at `region`, to write.
    pub fn slice_mut(&mut self, region: impl Region<D>) -> Result<SpanMut<'_, T, D>> {
        self.span_mut().slice(region)
    }

    /// See [`Span::as_slice`].
    #[inline]
    pub fn as_slice(&self) -> Result<&[T]> {
        self.span().as_slice()
    }

    /// See [`SpanMut::into_slice`].
    #[inline]
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.span_mut().into_slice()
    }
}
