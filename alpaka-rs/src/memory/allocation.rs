//! The memory behind a buffer and its pieces.

use std::alloc::Layout;
use std::any::{Any, type_name};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::host::{HUGE_PAGE, HostMemory};
use super::pool::Block;
use super::tracker::Tracker;
use crate::{AnyApi, Device, Error, ErrorKind, HardwareTraits, MemoryKind, Placement, Result};

/// What CUDA and HIP give anyway, and a multiple of every CPU's vector and cache line.
const DEFAULT_ALIGNMENT: usize = 256;

/// The bytes in `len` elements, or an error if no allocation could be that large.
pub(crate) fn byte_size<T>(len: usize) -> Result<usize> {
    let layout = Layout::array::<T>(len).map_err(|_| {
        let (name, size) = (type_name::<T>(), size_of::<T>());
        let message =
            format!("{len} elements of {name}, {size} bytes each, overflow the address space");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    Ok(layout.size())
}

/// Memory that stays valid until the work queued on it has run, however it is dropped.
pub(crate) struct Allocation {
    /// The Cpu device, for host memory.
    pub device: Device,
    pub memory: MemoryKind,
    pub start: NonNull<u8>,
    source: Source,
}

enum Source {
    Empty,
    Host {
        _memory: HostMemory,
    },
    Pooled(ManuallyDrop<Block>),
    Foreign {
        tracker: Tracker,
        _owner: Box<dyn Any + Send + Sync>,
    },
}

// SAFETY: it gives no access to the bytes, and any thread may free them.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// `bytes` of uninitialised memory for elements aligned to `natural`.
    pub fn new(device: Device, placement: Placement, bytes: usize, natural: usize) -> Result<Self> {
        let (device, memory) = home(device, placement.memory);
        let target = (device.api(), device.traits());
        let alignment = alignment(target, placement.alignment, bytes, natural)?;
        let layout = Layout::from_size_align(bytes, alignment).map_err(|_| {
            let message =
                format!("{bytes} bytes aligned to {alignment} overflow the address space");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        let (start, source) = match (device.driver(), memory.for_driver()) {
            _ if bytes == 0 => (layout.dangling_ptr(), Source::Empty),
            (Some(driver), Some(kind)) => {
                let block = device.pool().take(driver, kind, layout)?;
                (block.memory.start, Source::Pooled(ManuallyDrop::new(block)))
            }
            _ => {
                let memory = HostMemory::new(layout)?;
                (memory.start(), Source::Host { _memory: memory })
            }
        };
        Ok(Self {
            device,
            memory,
            start,
            source,
        })
    }

    /// Memory that lasts as long as `owner`.
    pub fn foreign(
        device: Device,
        memory: MemoryKind,
        start: NonNull<u8>,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Self {
        let (device, memory) = home(device, memory);
        let source = Source::Foreign {
            tracker: Tracker::default(),
            _owner: owner,
        };
        Self {
            device,
            memory,
            start,
            source,
        }
    }

    /// `None` for memory that queued work never touches.
    pub(super) fn tracker(&self) -> Option<&Tracker> {
        match &self.source {
            Source::Pooled(block) => Some(&block.tracker),
            Source::Foreign { tracker, .. } => Some(tracker),
            Source::Empty | Source::Host { .. } => None,
        }
    }
}

/// What to ask the system for, when the user `wished` for an alignment or did not.
fn alignment(
    (api, traits): (AnyApi, HardwareTraits),
    wished: Option<usize>,
    bytes: usize,
    natural: usize,
) -> Result<usize> {
    let requested = match wished {
        Some(alignment) if alignment.is_power_of_two() => alignment,
        Some(alignment) => {
            let message = format!("an alignment must be a power of two, not {alignment}");
            return Err(Error::invalid_input(message));
        }
        // The others put large allocations on large pages unasked.
        None if bytes >= HUGE_PAGE && api == AnyApi::OneApi => HUGE_PAGE,
        None => DEFAULT_ALIGNMENT,
    };
    traits.adjust(requested.max(DEFAULT_ALIGNMENT).max(natural), natural)
}

/// Host memory is the Cpu device's, and is all that it has.
fn home(device: Device, memory: MemoryKind) -> (Device, MemoryKind) {
    if device.driver().is_none() || memory == MemoryKind::Host {
        return (Device::host(), MemoryKind::Host);
    }
    (device, memory)
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match &mut self.source {
            // SAFETY: the block is not used again.
            Source::Pooled(block) => self.device.pool().put(unsafe { ManuallyDrop::take(block) }),
            Source::Foreign { tracker, .. } => tracker.drain(),
            Source::Empty | Source::Host { .. } => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceKind;

    /// SYCL's CPU device honours any alignment, so no allocation could show this without the GPU.
    #[test]
    fn the_allocator_keeps_to_level_zeros_limit() {
        let [gpu, cpu] = [DeviceKind::IntelGpu, DeviceKind::Cpu]
            .map(|kind| (AnyApi::OneApi, HardwareTraits::of(AnyApi::OneApi, kind)));
        assert_eq!(alignment(gpu, None, 1 << 30, 4), Ok(65536));
        assert_eq!(alignment(gpu, Some(1 << 20), 8, 4), Ok(65536));
        assert_eq!(alignment(gpu, None, 8, 1024), Ok(1024));
        assert!(alignment(gpu, None, 1 << 17, 1 << 17).is_err());
        assert_eq!(alignment(cpu, None, 1 << 30, 4), Ok(2 << 20));
    }
}
