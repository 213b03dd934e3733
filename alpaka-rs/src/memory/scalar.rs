//! One value that stays on the device.

use crate::{Buffer, Device, Element, Queue, Result, Span, SpanMut};

/// One value in device memory: a reduction's output and a later kernel's argument, with no wait
/// on the host in between. A reference to it converts into a span of length 1.
///
/// ```
/// use alpaka::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let mut residual = DeviceScalar::new(&queue, 1.0f32)?;
/// residual.set(&queue, 0.5)?;
/// assert_eq!(residual.get(&queue)?, 0.5);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceScalar<T>(Buffer<T>);

impl<T: Element> DeviceScalar<T> {
    /// `value` in the memory of `queue`'s device. The host does not wait.
    pub fn new(queue: &Queue, value: T) -> Result<Self> {
        let mut scalar = Self::zero(queue)?;
        scalar.set(queue, value)?;
        Ok(scalar)
    }

    /// A zero in the memory of `queue`'s device. The host does not wait.
    pub fn zero(queue: &Queue) -> Result<Self> {
        queue.zeros(1).map(Self)
    }

    /// Queues a write of `value`. The host does not wait.
    pub fn set(&mut self, queue: &Queue, value: T) -> Result<()> {
        queue.fill(self, value)
    }

    /// The value, once the work that writes it has run.
    pub fn get(&self, queue: &Queue) -> Result<T> {
        // SAFETY: all-zero bytes are a valid `Element`.
        let mut value = [unsafe { std::mem::zeroed() }];
        queue.copy(self, &mut value)?;
        Ok(value[0])
    }

    /// The device that holds the value.
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// The value as one element to read.
    #[inline]
    pub fn span(&self) -> Span<'_, T> {
        self.0.span()
    }

    /// The value as one element to write.
    #[inline]
    pub fn span_mut(&mut self) -> SpanMut<'_, T> {
        self.0.span_mut()
    }
}
