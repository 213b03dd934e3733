//! A device's cache of freed memory, since the drivers' allocators are slow and wait for the device.
//!
//! A block comes back with the record of the work still queued on it, and its next owner inherits
//! that record. So neither dropping a buffer nor reusing its memory makes the host wait.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Mutex;

use super::host::HUGE_PAGE;
use super::tracker::Tracker;
use crate::driver::{DeviceInfo, Driver, MemoryKind};
use crate::sync::lock;
use crate::{ErrorKind, Result};

const SMALLEST_BLOCK: usize = 512;
/// Sizes are rounded to this many steps per doubling, so that similar ones share blocks.
const STEPS_PER_DOUBLING: usize = 8;
/// The pool keeps at most this share of the device's memory, and this many blocks.
const MEMORY_DIVISOR: u64 = 4;
const MAX_IDLE_BLOCKS: usize = 256;

/// Memory straight from a driver. Its owner waits for the work on it before dropping it.
pub(crate) struct DriverMemory {
    driver: &'static dyn Driver,
    kind: MemoryKind,
    layout: Layout,
    pub start: NonNull<u8>,
}

// SAFETY: it is an address, which any thread may free.
unsafe impl Send for DriverMemory {}
// SAFETY: as above.
unsafe impl Sync for DriverMemory {}

impl DriverMemory {
    pub fn new(driver: &'static dyn Driver, kind: MemoryKind, layout: Layout) -> Result<Self> {
        let start = driver.allocate(kind, layout)?;
        Ok(Self {
            driver,
            kind,
            layout,
            start,
        })
    }
}

impl Drop for DriverMemory {
    fn drop(&mut self) {
        // SAFETY: it came from this driver, and the owner has waited.
        unsafe { self.driver.free(self.kind, self.start) }
    }
}

/// Driver memory with the work that is queued on it.
pub(super) struct Block {
    pub memory: DriverMemory,
    pub tracker: Tracker,
}

impl Drop for Block {
    fn drop(&mut self) {
        self.tracker.drain();
    }
}

/// Idle blocks, oldest first.
pub(crate) struct Pool(Mutex<Vec<Block>>);

impl Pool {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(super) fn take(
        &self,
        driver: &'static dyn Driver,
        kind: MemoryKind,
        wanted: Layout,
    ) -> Result<Block> {
        let layout = Layout::from_size_align(size_class(wanted.size()), wanted.align());
        let layout = layout.unwrap_or(wanted);
        let mut idle = lock(&self.0);
        let fits = |block: &Block| (block.memory.kind, block.memory.layout) == (kind, layout);
        if let Some(at) = idle.iter().rposition(fits) {
            let block = idle.remove(at);
            drop(idle);
            block.tracker.forget_finished();
            return Ok(block);
        }
        drop(idle);
        let allocate = |layout: Layout| {
            if needs_the_host(driver.info(), kind, wanted.size()) {
                super::host::require_available(wanted.size())?;
            }
            DriverMemory::new(driver, kind, layout)
        };
        let memory = match allocate(layout) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.trim();
                allocate(wanted)?
            }
            memory => memory?,
        };
        if driver.info().is_cpu {
            super::host::advise_huge_pages(memory.start.as_ptr(), memory.layout.size());
        }
        let tracker = Tracker::default();
        Ok(Block { memory, tracker })
    }

    pub(super) fn put(&self, block: Block) {
        let limit = block.memory.driver.info().memory_bytes / MEMORY_DIVISOR;
        let size = |block: &Block| block.memory.layout.size() as u64;
        if size(&block) > limit {
            return;
        }
        let mut idle = lock(&self.0);
        idle.push(block);
        let mut total: u64 = idle.iter().map(size).sum();
        let mut excess = 0;
        while total > limit || idle.len() - excess > MAX_IDLE_BLOCKS {
            total -= size(&idle[excess]);
            excess += 1;
        }
        // Freeing may wait for the device, so it happens after the lock is released.
        let evicted: Vec<Block> = idle.drain(..excess).collect();
        drop(idle);
        drop(evicted);
    }

    pub fn trim(&self) {
        let idle = std::mem::take(&mut *lock(&self.0));
        drop(idle);
    }
}

/// Whether the host's memory must be able to hold an allocation.
///
/// A GPU's driver grants unified memory of any size, and may hang once that is touched.
fn needs_the_host(device: &DeviceInfo, kind: MemoryKind, bytes: usize) -> bool {
    match kind {
        MemoryKind::Device => device.is_cpu,
        MemoryKind::Pinned => true,
        MemoryKind::Unified => device.is_cpu || bytes as u64 > device.memory_bytes,
    }
}

fn size_class(bytes: usize) -> usize {
    let step = (1 << bytes.ilog2()) / STEPS_PER_DOUBLING;
    bytes.next_multiple_of(step.clamp(SMALLEST_BLOCK, HUGE_PAGE))
}
