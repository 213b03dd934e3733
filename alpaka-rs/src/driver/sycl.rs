//! The [`Driver`] for SYCL.

use super::kernel_cache::{KernelCache, Toolchain};
use super::{
    DeviceInfo, Driver, Found, Function, Grid, HostTask, MemoryKind, RawEvent, RawFunction,
    RawStream, Rows,
};
use super::{cache_folder, callback::hand_over, fill::fill};
use crate::{Error, ErrorKind, Result};
use alpaka_ir::dialect::{Dialect, KernelSource, ParamKind};
use std::ffi::{CStr, CString};
use std::ptr::{NonNull, null_mut};
use std::{alloc::Layout, fmt, time::Duration};
use sycl_sys::{
    Runtime, Shim, check, collect, sycl_device, sycl_error, sycl_kernel, sycl_properties,
    sycl_signature,
};

struct Sycl {
    runtime: &'static Runtime,
    index: usize,
    info: DeviceInfo,
    widest_fill: usize,
    kernels: KernelCache,
}

pub(super) fn load() -> Found {
    let runtime = Runtime::load(cache_folder().as_deref())?;
    let open =
        |(index, &device): (usize, &*mut sycl_device)| -> Result<&'static dyn Driver, String> {
            let mut about = sycl_properties::default();
            // SAFETY: the device is the runtime's, and after a success the three names are C strings.
            let [name, architecture, driver_version] = unsafe {
                check(runtime.shim.sycl_describe(device, &mut about))?;
                [about.name, about.platform, about.driver_version]
                    .map(|text| CStr::from_ptr(text).to_string_lossy().trim().to_owned())
            };
            let cannot_compile = if !about.can_compile {
                Some(format!(
                    "SYCL cannot compile source for devices of the platform {architecture}"
                ))
            } else {
                (!about.has_device_memory).then(|| "it has no unified shared memory".to_owned())
            };
            let info = DeviceInfo {
                name,
                is_cpu: about.is_cpu,
                vendor_id: about.vendor_id,
                architecture,
                driver_version,
                compute_units: about.compute_units,
                max_threads_per_block: about.max_work_group_size.try_into().unwrap_or(u32::MAX),
                // The widest sub-group up to 32, which every Intel GPU has.
                warp_size: 1 << (about.sub_group_sizes & 63 | 1).ilog2(),
                shared_bytes_per_block: about.local_bytes as usize,
                memory_bytes: about.memory_bytes,
                has_f64: about.has_f64 && !super::F64_IS_DISABLED.load(super::Relaxed),
                has_unified_memory: about.has_shared_memory,
                cannot_compile,
            };
            let (widest_fill, kernels) = (about.widest_fill as usize, KernelCache::default());
            Ok(Box::leak(Box::new(Sycl {
                runtime,
                index,
                info,
                widest_fill,
                kernels,
            })))
        };
    runtime.devices.iter().enumerate().map(open).collect()
}

impl Sycl {
    fn device(&self) -> *mut sycl_device {
        self.runtime.devices[self.index]
    }

    /// Makes one call of the shim. `what` completes "cannot ...".
    fn call(&self, what: impl fmt::Display, call: impl FnOnce(&Shim) -> sycl_error) -> Result<()> {
        // SAFETY: every closure in this file returns the result of its last call.
        unsafe { check(call(&self.runtime.shim)) }.map_err(|why| {
            Error::new(
                ErrorKind::Driver,
                format!("cannot {what} on {}: {why}", self.info.name),
            )
        })
    }
}

impl fmt::Debug for Sycl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}

/// Calls `make` with the kernel's signature and a place for its handle.
fn with_signature<R>(
    kernel: &KernelSource,
    make: impl FnOnce(&sycl_signature, &mut *mut sycl_kernel) -> Result<R, String>,
) -> Result<(RawFunction, R), String> {
    let name = CString::new(kernel.entry_point()).map_err(|error| error.to_string())?;
    let size = |kind| match kind {
        ParamKind::Pointer => 0,
        ParamKind::Scalar(bytes) => bytes,
    };
    let sizes: Vec<u8> = kernel.params.iter().map(|param| size(param.kind)).collect();
    let signature = sycl_signature {
        name: name.as_ptr(),
        sizes: sizes.as_ptr(),
        count: sizes.len(),
        local_memory: kernel.dynamic_shared,
    };
    let mut made = null_mut();
    make(&signature, &mut made).map(|result| (RawFunction(made.cast()), result))
}

impl Toolchain for Sycl {
    fn dialect(&self) -> Dialect {
        Dialect::Sycl
    }

    fn identity(&self) -> String {
        format!("{} {:?}", self.runtime.identity, Runtime::OPTIONS)
    }

    fn build(&self, kernel: &KernelSource, source: &str) -> Result<(RawFunction, Vec<u8>), String> {
        let (shim, device) = (&self.runtime.shim, self.device());
        // SAFETY: the device is the runtime's. One kernel makes one module.
        let mut spirv = unsafe { self.runtime.compile(device, source) }?.concat();
        if self.info.is_cpu && kernel.max_threads == 1 {
            sycl_sys::mark_as_vectorised(&mut spirv);
        }
        with_signature(kernel, |signature, made| {
            // SAFETY: the module is the compiler's, and the signature that of its kernel.
            let image = collect(|sink, context| unsafe {
                check(shim.sycl_build(
                    device,
                    spirv.as_ptr(),
                    spirv.len(),
                    signature,
                    made,
                    sink,
                    context,
                ))
            });
            Ok(image?.concat())
        })
    }

    fn load(&self, kernel: &KernelSource, image: &[u8]) -> Result<RawFunction, String> {
        // SAFETY: the image is what `build` gave for this kernel and device.
        let loaded = with_signature(kernel, |signature, made| unsafe {
            check(self.runtime.shim.sycl_load(
                self.device(),
                image.as_ptr(),
                image.len(),
                signature,
                made,
            ))
        });
        Ok(loaded?.0)
    }
}

impl Driver for Sycl {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// SYCL has no current device: a queue carries its own.
    fn activate(&self) -> Result<()> {
        Ok(())
    }

    fn create_stream(&self) -> Result<RawStream> {
        let mut queue = null_mut();
        // SAFETY: the call writes one handle.
        self.call("create a queue", |shim| unsafe {
            shim.sycl_queue_new(self.device(), &mut queue)
        })?;
        Ok(RawStream(queue.cast()))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        // SAFETY: the caller vouches for the queue.
        unsafe { self.runtime.shim.sycl_queue_free(stream.0.cast()) };
    }

    unsafe fn wait_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for the queue.
        self.call("finish queued work", |shim| unsafe {
            shim.sycl_queue_wait(stream.0.cast())
        })
    }

    unsafe fn host_task(&self, stream: RawStream, task: HostTask) -> Result<()> {
        hand_over(task, |run, task| {
            // SAFETY: the caller vouches for the queue, and SYCL makes the call once.
            self.call("queue a host task", |shim| unsafe {
                shim.sycl_host_task(stream.0.cast(), run, task)
            })
        })
    }

    fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let mut event = null_mut();
        // SAFETY: the call writes one handle.
        self.call("create an event", |shim| unsafe {
            shim.sycl_event_new(timed, &mut event)
        })?;
        Ok(RawEvent(event.cast()))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller vouches for the event.
        unsafe { self.runtime.shim.sycl_event_free(event.0.cast()) };
    }

    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for both handles.
        self.call("record an event", |shim| unsafe {
            shim.sycl_event_record(event.0.cast(), stream.0.cast())
        })
    }

    unsafe fn event_is_done(&self, event: RawEvent) -> Result<bool> {
        let mut done = false;
        // SAFETY: the caller vouches for the event.
        self.call("query an event", |shim| unsafe {
            shim.sycl_event_query(event.0.cast(), &mut done)
        })?;
        Ok(done)
    }

    unsafe fn wait_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller vouches for the event.
        self.call("finish queued work", |shim| unsafe {
            shim.sycl_event_wait(event.0.cast())
        })
    }

    unsafe fn stream_wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the caller vouches for both handles.
        self.call("queue a wait", |shim| unsafe {
            shim.sycl_queue_wait_event(stream.0.cast(), event.0.cast())
        })
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let mut times = [0; 2];
        for (event, time) in [start, end].into_iter().zip(&mut times) {
            // SAFETY: the caller vouches for the event.
            self.call("time two events", |shim| unsafe {
                shim.sycl_event_nanoseconds(event.0.cast(), time)
            })?;
        }
        Ok(Duration::from_nanos(times[1].saturating_sub(times[0])))
    }

    fn allocate(&self, kind: MemoryKind, layout: Layout) -> Result<NonNull<u8>> {
        let usm = match kind {
            MemoryKind::Device => sycl_sys::SYCL_DEVICE,
            MemoryKind::Pinned => sycl_sys::SYCL_HOST,
            MemoryKind::Unified => sycl_sys::SYCL_SHARED,
        };
        let (bytes, align, mut memory) = (layout.size(), layout.align(), null_mut());
        let what = format_args!("allocate {bytes} bytes of {kind:?} memory");
        // SAFETY: the call writes one address.
        self.call(what, |shim| unsafe {
            shim.sycl_allocate(self.device(), usm, bytes, align, &mut memory)
        })?;
        NonNull::new(memory.cast()).ok_or_else(|| {
            let DeviceInfo {
                name, memory_bytes, ..
            } = &self.info;
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot {what}, aligned to {align}, on {name}, which has {memory_bytes}"),
            )
        })
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) {
        // SAFETY: the caller vouches for the memory.
        _ = self.call("free memory", |shim| unsafe {
            shim.sycl_free(self.device(), pointer.as_ptr().cast())
        });
    }

    unsafe fn copy(
        &self,
        stream: RawStream,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the queue and the memory.
        self.call("queue a copy", |shim| unsafe {
            shim.sycl_copy(stream.0.cast(), to.cast(), from.cast(), bytes)
        })
    }

    unsafe fn copy_rows(
        &self,
        stream: RawStream,
        to: *mut u8,
        from: *const u8,
        rows: Rows,
    ) -> Result<()> {
        let Rows {
            width,
            rows,
            to_pitch,
            from_pitch,
        } = rows;
        if width == 0 || rows == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the queue and the memory.
        self.call("queue a copy", |shim| unsafe {
            shim.sycl_copy_rows(
                stream.0.cast(),
                to.cast(),
                to_pitch,
                from.cast(),
                from_pitch,
                width,
                rows,
            )
        })
    }

    unsafe fn fill(
        &self,
        stream: RawStream,
        to: *mut u8,
        pattern: &[u8],
        count: usize,
    ) -> Result<()> {
        let set = |to: *mut u8, word: &[u8], count| {
            // SAFETY: `fill` stays within the memory that the caller vouches for, and aligns `to`.
            self.call("queue a fill", |shim| unsafe {
                shim.sycl_fill(stream.0.cast(), to.cast(), word.as_ptr(), word.len(), count)
            })
        };
        // SAFETY: as above, and the ranges that `fill` copies between are disjoint.
        fill(
            to,
            pattern,
            count,
            self.widest_fill,
            set,
            |to, from, bytes| unsafe { self.copy(stream, to, from, bytes) },
        )
    }

    fn compile(&self, kernel: &KernelSource) -> Result<&'static Function> {
        self.kernels.get(kernel, &self.info, self)
    }

    unsafe fn launch(
        &self,
        stream: RawStream,
        function: &Function,
        grid: Grid,
        args: &[u64],
    ) -> Result<()> {
        assert_eq!(
            args.len(),
            function.params,
            "a launch takes one word per parameter"
        );
        let [groups, size, local] =
            [grid.blocks, grid.threads, grid.shared_bytes].map(|n| n as usize);
        // SAFETY: the caller vouches for the handles and arguments.
        self.call(format_args!("launch {grid:?}"), |shim| unsafe {
            shim.sycl_launch(
                stream.0.cast(),
                function.raw.0.cast(),
                groups,
                size,
                local,
                args.as_ptr(),
            )
        })
    }
}
