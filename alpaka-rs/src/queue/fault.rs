//! How a kernel on a device tells the host about a failed check.
//!
//! A failing thread swaps the `u32` claim word, in device memory, from 0 to 1. The one that wins
//! writes the `u64` payload, in pinned memory: the site in word 1 and two values in words 2 and 3,
//! then a system fence, then its kernel's id in word 0. So a wait reads one word of host memory
//! to learn that all is well.

use std::alloc::Layout;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use super::task::TaskFailure;
use crate::driver::{Driver, MemoryKind, RawStream};
use crate::memory::DriverMemory;
use crate::sync::{lock, read, write};
use crate::{Error, ErrorKind, Result};

type Payload = [AtomicU64; 4];
type Describe = dyn Fn(u64, [u64; 2]) -> String + Send + Sync;

static KERNELS: RwLock<Vec<Box<Describe>>> = RwLock::new(Vec::new());

/// The memory of dropped records. Freeing it would wait for the whole device, at some later and unrelated call.
static SPARE: Mutex<Vec<(&'static dyn Driver, [DriverMemory; 2])>> = Mutex::new(Vec::new());

/// Gives a kernel its id, which is never 0. `describe` turns a site and its values into a message.
pub(crate) fn register(describe: impl Fn(u64, [u64; 2]) -> String + Send + Sync + 'static) -> u64 {
    let mut kernels = write(&KERNELS);
    kernels.push(Box::new(describe));
    kernels.len() as u64
}

/// The first failure among one queue's kernels and host tasks.
pub(crate) struct FaultRecord {
    driver: &'static dyn Driver,
    /// The claim word and the payload. `None` only while dropping.
    memory: Option<[DriverMemory; 2]>,
    reading: Mutex<()>,
    pub(super) task: Arc<TaskFailure>,
}

impl FaultRecord {
    pub fn new(driver: &'static dyn Driver) -> Result<Self> {
        let mut spare = lock(&SPARE);
        let kept = spare
            .iter()
            .position(|(owner, _)| std::ptr::addr_eq(*owner, driver));
        let kept = kept.map(|at| spare.swap_remove(at).1);
        drop(spare);
        let [claim, payload] = match kept {
            Some(memory) => memory,
            None => [
                DriverMemory::new(driver, MemoryKind::Device, Layout::new::<u32>())?,
                DriverMemory::new(driver, MemoryKind::Pinned, Layout::new::<Payload>())?,
            ],
        };
        // SAFETY: the memory is idle, pinned, and laid out for a payload.
        unsafe { payload.start.cast().write(Payload::default()) };
        Ok(Self {
            driver,
            memory: Some([claim, payload]),
            reading: Mutex::new(()),
            task: Arc::default(),
        })
    }

    fn memory(&self) -> &[DriverMemory; 2] {
        self.memory.as_ref().expect("present until dropped")
    }

    /// The addresses of the claim word and of the payload, as kernel arguments.
    pub fn addresses(&self) -> [u64; 2] {
        self.memory()
            .each_ref()
            .map(|memory| memory.start.as_ptr().expose_provenance() as u64)
    }

    /// Lets the kernels that are queued after this call claim the record.
    ///
    /// # Safety
    ///
    /// `stream` is this device's, and is waited for before the record is dropped.
    pub unsafe fn arm(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the claim word is four bytes of device memory; the rest is the caller's promise.
        unsafe { (self.driver).fill(stream, self.memory()[0].start.as_ptr(), &[0; 4], 1) }
    }

    fn words(&self) -> &Payload {
        // SAFETY: `new` initialised it, and the host touches it only through these atomics.
        unsafe { self.memory()[1].start.cast().as_ref() }
    }

    pub fn is_set(&self) -> bool {
        self.words()[0].load(Ordering::Acquire) != 0 || self.task.is_set()
    }

    /// The failure, if any, leaving it in place.
    pub fn peek(&self) -> Result<()> {
        let _reading = lock(&self.reading);
        self.describe(self.words()[0].load(Ordering::Acquire))
            .and(self.task.peek())
    }

    /// The failure, if any. The record then stays claimed until it is armed again.
    pub fn take(&self) -> Result<()> {
        let _reading = lock(&self.reading);
        // Not a swap, which is not atomic against a device's write.
        let kernel = self.words()[0].load(Ordering::Acquire);
        if kernel != 0 {
            self.words()[0].store(0, Ordering::Release);
        }
        self.describe(kernel).and(self.task.take())
    }

    fn describe(&self, kernel: u64) -> Result<()> {
        let Some(index) = kernel.checked_sub(1) else {
            return Ok(());
        };
        let [site, first, second] = [1, 2, 3].map(|at| self.words()[at].load(Ordering::Relaxed));
        let message = match read(&KERNELS).get(index as usize) {
            Some(describe) => describe(site, [first, second]),
            None => "an unsafe kernel wrote outside its buffers".to_owned(),
        };
        Err(Error::new(ErrorKind::Kernel, message))
    }
}

impl Drop for FaultRecord {
    fn drop(&mut self) {
        lock(&SPARE).extend(self.memory.take().map(|memory| (self.driver, memory)));
    }
}
