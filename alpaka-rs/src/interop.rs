//! Raw handles, in both directions: our streams for other libraries, and theirs for us.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::NonNull;

use crate::driver::{Function, Grid, RawStream};
use crate::memory::{Allocation, Layout};
use crate::{Buffer, Device, Element, Error, MemoryKind, Queue, Result, Shape};

/// A queue's raw handles, for the length of a call to [`Queue::ordered`].
///
/// ```
/// use alpaka::prelude::*;
/// # unsafe fn vendor_scale(_: *mut std::ffi::c_void, _: *mut f32, _: usize) {}
///
/// let queue = Device::from_env()?.queue()?;
/// let mut x = queue.zeros::<f32>(1024)?;
/// let mut x = x.span_mut();
/// queue.ordered(&[x.access()], |raw| {
///     // SAFETY: the library queues work on that stream, and touches only `x`.
///     unsafe { vendor_scale(raw.stream()?, x.as_mut_ptr(), x.len()) };
///     Ok(())
/// })?;
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RawQueue<'a>(&'a Queue);

impl<'a> RawQueue<'a> {
    #[inline]
    pub(crate) fn new(queue: &'a Queue) -> Self {
        Self(queue)
    }

    /// The `CUstream`, `hipStream_t` or `sycl::queue*`, with the device made current on this
    /// thread. Null on the Cpu API, where the work must be done before the closure returns.
    pub fn stream(self) -> Result<*mut c_void> {
        let Some(timeline) = self.0.timeline() else {
            return Ok(std::ptr::null_mut());
        };
        timeline.driver.activate()?;
        Ok(timeline.stream.0)
    }

    /// The addresses of the claim word and the payload of this device queue's fault record.
    pub(crate) fn fault_record(self) -> [u64; 2] {
        self.0.timeline().expect("a device queue").fault.addresses()
    }

    /// Queues a kernel on this device queue.
    ///
    /// # Safety
    ///
    /// `function` is this device's, `args` suit it, and it touches only the declared accesses and
    /// the fault record.
    pub(crate) unsafe fn launch(self, function: &Function, grid: Grid, args: &[u64]) -> Result<()> {
        let timeline = self.0.timeline().expect("a device queue");
        // SAFETY: the queue keeps the stream alive; the rest is the caller's promise.
        unsafe { (timeline.driver).launch(timeline.stream, function, grid, args) }
    }
}

impl Queue {
    /// A queue over another library's `CUstream`, `hipStream_t` or `sycl::queue*`.
    ///
    /// The stream is never destroyed. Dropping the last clone of the queue waits for it.
    ///
    /// # Safety
    ///
    /// `stream` is an in-order stream of `device`, in CUDA's primary context or SYCL's default
    /// one, and stays valid until the last clone of the queue has been dropped: for ever, if one
    /// is forgotten. It is not CUDA's or HIP's per-thread stream.
    pub unsafe fn from_raw_stream(device: Device, stream: *mut c_void) -> Result<Self> {
        if device.driver().is_none() {
            let message = format!("{device} has no streams: use Device::queue");
            return Err(Error::invalid_input(message));
        }
        Self::new(device, Some(RawStream(stream)))
    }
}

impl<T: Element, const D: usize> Buffer<T, D> {
    /// A dense buffer over another library's memory, which is never freed.
    ///
    /// Dropping the buffer, or its last piece, waits for the work queued on it and then drops
    /// `owner`: pass what frees the memory, or `()`. For plain host memory, pass
    /// [`Device::cpu`] and [`MemoryKind::Host`].
    ///
    /// # Safety
    ///
    /// `start` points to `shape` valid elements in `memory` of `device`, in CUDA's primary context
    /// or SYCL's default one. They stay allocated until `owner` is dropped: for ever, if the
    /// buffer is forgotten. Until then, other code touches them only as a borrow of the buffer
    /// would allow, and on a device only inside [`Queue::ordered`] or on the stream that we use.
    pub unsafe fn from_raw_parts(
        device: Device,
        memory: MemoryKind,
        start: *mut T,
        shape: impl Shape<D>,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let layout = Layout::dense(shape.extents())?;
        let Some(start) = NonNull::new(start).filter(|start| start.is_aligned()) else {
            return Err(Error::invalid_input(format!(
                "the pointer {start:p} is null or not aligned to {} bytes",
                align_of::<T>()
            )));
        };
        crate::memory::byte_size::<T>(layout.len())?;
        let allocation = Allocation::foreign(device, memory, start.cast(), Box::new(owner));
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::over(allocation, layout, layout.len()) })
    }
}
