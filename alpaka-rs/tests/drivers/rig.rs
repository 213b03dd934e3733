//! A stream on one device, and a short way to run C++ on it.

use alpaka::Result;
use alpaka::driver::{Backend, Driver, Grid, MemoryKind, RawStream};
use alpaka_ir::dialect::{KernelSource, Param, ParamKind};
use std::{alloc::Layout, cell::RefCell, ptr::NonNull};

pub struct Rig {
    pub driver: &'static dyn Driver,
    pub stream: RawStream,
    allocations: RefCell<Vec<(MemoryKind, NonNull<u8>)>>,
}

impl Rig {
    /// `None`, after saying why, if the device is absent.
    pub fn new(backend: Backend, index: usize) -> Option<Self> {
        // For its side effect: it installs the stand-ins, and starts the runtimes in turn.
        _ = alpaka_testkit::devices(alpaka::AnyApi::Cuda);
        let devices = backend.devices();
        let Some(&driver) = devices.as_ref().ok().and_then(|devices| devices.get(index)) else {
            alpaka_testkit::skip(format!(
                "there is no {backend:?} device {index}: {:?}",
                devices.err()
            ));
            return None;
        };
        Some(Self {
            driver,
            stream: driver.create_stream().unwrap(),
            allocations: RefCell::default(),
        })
    }

    /// Memory that lasts as long as the rig.
    pub fn allocate(&self, kind: MemoryKind, bytes: usize, align: usize) -> *mut u8 {
        let pointer = self
            .driver
            .allocate(kind, Layout::from_size_align(bytes, align).unwrap())
            .unwrap();
        self.allocations.borrow_mut().push((kind, pointer));
        pointer.as_ptr()
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as the rig.
        unsafe { self.driver.wait_stream(self.stream) }
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> *mut u8 {
        let to = self.allocate(MemoryKind::Device, size_of_val(values), 16);
        // SAFETY: both ranges are valid until the wait.
        unsafe {
            self.driver
                .copy(self.stream, to, values.as_ptr().cast(), size_of_val(values))
        }
        .unwrap();
        self.wait().unwrap();
        to
    }

    pub fn download<T: Copy + Default>(&self, from: *mut u8, len: usize) -> Vec<T> {
        let mut values = vec![T::default(); len];
        // SAFETY: the tests pass their own allocations, and both ranges are valid until the wait.
        unsafe {
            self.driver.copy(
                self.stream,
                values.as_mut_ptr().cast(),
                from,
                len * size_of::<T>(),
            )
        }
        .unwrap();
        self.wait().unwrap();
        values
    }

    /// Runs a kernel made by [`kernel`] on a copy of `data`, and returns that.
    pub fn run(&self, kernel: &KernelSource, blocks: usize, data: &[u64]) -> Result<Vec<u64>> {
        let threads = kernel.max_threads;
        let shared_bytes = if kernel.dynamic_shared {
            8 * threads
        } else {
            0
        };
        let (function, on_device) = (self.driver.compile(kernel)?, self.upload(data));
        let grid = Grid {
            blocks: blocks as u32,
            threads,
            shared_bytes,
        };
        // SAFETY: the tests' kernels stay within `data`.
        unsafe {
            self.driver
                .launch(self.stream, function, grid, &[on_device as u64])?
        };
        self.wait()?;
        Ok(self.download(on_device, data.len()))
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        _ = self.wait();
        // SAFETY: nothing is queued, and each of these was made by the rig.
        unsafe {
            self.allocations
                .take()
                .into_iter()
                .for_each(|(kind, pointer)| self.driver.free(kind, pointer));
            self.driver.destroy_stream(self.stream);
        }
    }
}

/// A kernel of 128 threads per block over `u64* data`, with the global thread index in `i`.
pub fn kernel(name: &str, body: &str) -> KernelSource {
    KernelSource {
        name: name.into(),
        params: vec![Param {
            ty: "u64* __restrict__".into(),
            name: "data".into(),
            kind: ParamKind::Pointer,
        }],
        max_threads: 128,
        body: format!("  const u32 i = ak::block() * ak::threads() + ak::thread();\n{body}"),
        ..KernelSource::default()
    }
}
