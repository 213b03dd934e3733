//! The one [`Driver`] for CUDA and HIP.

use super::kernel_cache::{KernelCache, MAX_PARAMS, Toolchain};
use super::{
    DeviceInfo, Driver, Found, Function, Grid, HostTask, MemoryKind, RawEvent, RawFunction,
    RawStream, Rows,
};
use super::{callback::hand_over, fill::fill};
use crate::{Error, ErrorKind, Result, sync::lock};
use alpaka_ir::dialect::{Dialect, KernelSource};
use alpaka_loader::rtc::Compiler;
use alpaka_loader::vendor::{self, Status, Vendor};
use std::collections::HashMap;
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::{alloc::Layout, fmt, time::Duration};

/// The alignment of every allocation by either vendor.
const ALIGNMENT: usize = 256;

struct Gpu<V: Vendor> {
    vendor: &'static V,
    index: usize,
    info: DeviceInfo,
    dialect: Dialect,
    compiler: Result<Compiler, String>,
    kernels: KernelCache,
    /// For each address that was rounded up to a greater alignment, the bytes skipped.
    padding: Mutex<HashMap<usize, usize>>,
}

pub(super) fn load<V: Vendor>(dialect: Dialect) -> Found {
    let vendor: &'static V = Box::leak(Box::new(V::load()?));
    let open = |index| -> Result<&'static dyn Driver, String> {
        let about = vendor
            .properties(index)
            .map_err(|status| format!("cannot query GPU {index}: {}", vendor.describe(status)))?;
        let info = DeviceInfo {
            name: about.name,
            is_cpu: false,
            vendor_id: V::PCI_ID,
            architecture: about.architecture,
            driver_version: vendor.version(),
            compute_units: about.compute_units,
            max_threads_per_block: about.max_threads_per_block,
            warp_size: about.warp_size,
            shared_bytes_per_block: about.shared_bytes_per_block,
            memory_bytes: about.memory_bytes as u64,
            has_f64: !super::F64_IS_DISABLED.load(super::Relaxed),
            has_unified_memory: about.has_unified_memory,
            cannot_compile: about.compiler.as_ref().err().cloned(),
        };
        let (compiler, kernels, padding) =
            (about.compiler, KernelCache::default(), Mutex::default());
        Ok(Box::leak(Box::new(Gpu {
            vendor,
            index,
            info,
            dialect,
            compiler,
            kernels,
            padding,
        })))
    };
    (0..vendor.device_count()).map(open).collect()
}

impl<V: Vendor> Gpu<V> {
    /// Makes one call with this device current. `what` completes "cannot ...".
    fn call(
        &self,
        what: impl fmt::Display,
        call: impl FnOnce(&vendor::Calls<V>) -> Status,
    ) -> Result<()> {
        let done = self
            .vendor
            .activate(self.index)
            .ok()
            .and_then(|()| call(self.vendor.calls()).ok());
        done.map_err(|status| self.failure(&what, status))
    }

    #[cold]
    fn failure(&self, what: &dyn fmt::Display, status: Status) -> Error {
        let kind = if status == Status::OUT_OF_MEMORY {
            ErrorKind::OutOfMemory
        } else {
            ErrorKind::Driver
        };
        Error::new(
            kind,
            format!(
                "cannot {what} on {}: {}",
                self.info.name,
                self.vendor.describe(status)
            ),
        )
    }
}

impl<V: Vendor> fmt::Debug for Gpu<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}

impl<V: Vendor> Toolchain for Gpu<V> {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn identity(&self) -> String {
        self.compiler
            .as_ref()
            .map(Compiler::identity)
            .unwrap_or_default()
    }

    fn build(&self, kernel: &KernelSource, source: &str) -> Result<(RawFunction, Vec<u8>), String> {
        let image = self.compiler.as_ref()?.compile(source)?.image;
        Ok((self.load(kernel, &image)?, image))
    }

    fn load(&self, kernel: &KernelSource, image: &[u8]) -> Result<RawFunction, String> {
        let name = CString::new(kernel.entry_point()).map_err(|error| error.to_string())?;
        // HIP may read the image long after this call, and the module is never unloaded.
        let image = image.to_vec().leak().as_ptr();
        let (mut module, mut function) = (null_mut(), null_mut());
        // SAFETY: the image is the compiler's, and each call writes one handle.
        let loaded = self.call("load it", |calls| unsafe {
            match (calls.module_load_data)(&mut module, image.cast()) {
                Status::SUCCESS => {
                    (calls.module_get_function)(&mut function, module, name.as_ptr())
                }
                failure => failure,
            }
        });
        loaded
            .map(|()| RawFunction(function.cast()))
            .map_err(|error| error.to_string())
    }
}

impl<V: Vendor> Driver for Gpu<V> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn activate(&self) -> Result<()> {
        self.call("open a context", |_| Status::SUCCESS)
    }

    fn create_stream(&self) -> Result<RawStream> {
        let mut stream = null_mut();
        // SAFETY: the call writes one handle.
        self.call("create a stream", |calls| unsafe {
            (calls.stream_create)(&mut stream, vendor::STREAM_NON_BLOCKING)
        })?;
        Ok(RawStream(stream.cast()))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) {
        // SAFETY: the caller vouches for the stream.
        _ = self.call("destroy a stream", |calls| unsafe {
            (calls.stream_destroy)(stream.0.cast())
        });
    }

    unsafe fn wait_stream(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for the stream.
        self.call("finish queued work", |calls| unsafe {
            (calls.stream_synchronize)(stream.0.cast())
        })
    }

    unsafe fn host_task(&self, stream: RawStream, task: HostTask) -> Result<()> {
        hand_over(task, |run, task| {
            // SAFETY: the caller vouches for the stream, and the vendor makes the call once.
            self.call("queue a host task", |calls| unsafe {
                (calls.launch_host_func)(stream.0.cast(), run, task)
            })
        })
    }

    fn create_event(&self, timed: bool) -> Result<RawEvent> {
        let (mut event, flags) = (
            null_mut(),
            if timed {
                0
            } else {
                vendor::EVENT_DISABLE_TIMING
            },
        );
        // SAFETY: the call writes one handle.
        self.call("create an event", |calls| unsafe {
            (calls.event_create)(&mut event, flags)
        })?;
        Ok(RawEvent(event.cast()))
    }

    unsafe fn destroy_event(&self, event: RawEvent) {
        // SAFETY: the caller vouches for the event.
        _ = self.call("destroy an event", |calls| unsafe {
            (calls.event_destroy)(event.0.cast())
        });
    }

    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for both handles.
        self.call("record an event", |calls| unsafe {
            (calls.event_record)(event.0.cast(), stream.0.cast())
        })
    }

    unsafe fn event_is_done(&self, event: RawEvent) -> Result<bool> {
        let mut done = true;
        self.call("query an event", |calls| {
            // SAFETY: the caller vouches for the event.
            let status = unsafe { (calls.event_query)(event.0.cast()) };
            done = status != Status::NOT_READY;
            if done { status } else { Status::SUCCESS }
        })?;
        Ok(done)
    }

    unsafe fn wait_event(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller vouches for the event.
        self.call("finish queued work", |calls| unsafe {
            (calls.event_synchronize)(event.0.cast())
        })
    }

    unsafe fn stream_wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()> {
        // SAFETY: the caller vouches for both handles.
        self.call("queue a wait", |calls| unsafe {
            (calls.stream_wait_event)(stream.0.cast(), event.0.cast(), 0)
        })
    }

    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: the caller vouches for both events, and the call writes one float.
        self.call("time two events", |calls| unsafe {
            (calls.event_elapsed_time)(&mut milliseconds, start.0.cast(), end.0.cast())
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn allocate(&self, kind: MemoryKind, layout: Layout) -> Result<NonNull<u8>> {
        let bytes = layout.size() + layout.align().saturating_sub(ALIGNMENT);
        let what = format_args!("allocate {} bytes of {kind:?} memory", layout.size());
        let mut base: *mut u8 = null_mut();
        let out = &raw mut base;
        // SAFETY: each call writes one address, and `V::Pointer` has a pointer's size.
        self.call(what, |calls| unsafe {
            match kind {
                MemoryKind::Device => (calls.malloc)(out.cast(), bytes),
                MemoryKind::Pinned => {
                    (calls.malloc_host)(out.cast(), bytes, vendor::PINNED_PORTABLE_MAPPED)
                }
                MemoryKind::Unified => {
                    (calls.malloc_managed)(out.cast(), bytes, vendor::ATTACH_GLOBAL)
                }
            }
        })?;
        let skipped = base.addr().next_multiple_of(layout.align()) - base.addr();
        if skipped > 0 {
            lock(&self.padding).insert(base.addr() + skipped, skipped);
        }
        NonNull::new(base.wrapping_add(skipped))
            .ok_or_else(|| self.failure(&what, Status::OUT_OF_MEMORY))
    }

    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>) {
        let skipped = lock(&self.padding).remove(&pointer.addr().get());
        let base = pointer.as_ptr().wrapping_sub(skipped.unwrap_or(0));
        // SAFETY: `base` is what the vendor gave for this kind, and the caller is done with it.
        _ = self.call("free memory", |calls| unsafe {
            match kind {
                MemoryKind::Pinned => (calls.free_host)(base.cast()),
                MemoryKind::Device | MemoryKind::Unified => (calls.free)(V::pointer(base)),
            }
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
        // SAFETY: the caller vouches for the stream and the memory.
        self.call("queue a copy", |_| unsafe {
            self.vendor.copy(to, from, bytes, stream.0.cast())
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
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe {
            let whole = self.call("queue a copy", |_| {
                self.vendor.copy_rows(
                    (to, to_pitch),
                    (from, from_pitch),
                    [width, rows],
                    stream.0.cast(),
                )
            });
            // Both vendors refuse some pitches. Any other failure shows again at the first row.
            whole.or_else(|_| {
                (0..rows).try_for_each(|row| {
                    self.copy(
                        stream,
                        to.wrapping_add(row * to_pitch),
                        from.wrapping_add(row * from_pitch),
                        width,
                    )
                })
            })
        }
    }

    unsafe fn fill(
        &self,
        stream: RawStream,
        to: *mut u8,
        pattern: &[u8],
        count: usize,
    ) -> Result<()> {
        let set = |to: *mut u8, word: &[u8], count| {
            let (to, stream) = (V::pointer(to), stream.0.cast());
            // SAFETY: `fill` stays within the memory that the caller vouches for, and aligns `to`.
            self.call("queue a fill", |calls| unsafe {
                match *word {
                    [a, b, c, d] => (calls.memset_32)(
                        to,
                        V::word(u32::from_ne_bytes([a, b, c, d])),
                        count,
                        stream,
                    ),
                    [a, b] => (calls.memset_16)(to, u16::from_ne_bytes([a, b]), count, stream),
                    _ => (calls.memset_8)(to, word[0], count, stream),
                }
            })
        };
        // SAFETY: as above, and the ranges that `fill` copies between are disjoint.
        fill(to, pattern, count, 4, set, |to, from, bytes| unsafe {
            self.copy(stream, to, from, bytes)
        })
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
        // The vendor reads each parameter's own size from the start of its little-endian word.
        let mut addresses = [const { MaybeUninit::<&u64>::uninit() }; MAX_PARAMS];
        for (address, word) in addresses.iter_mut().zip(args) {
            address.write(word);
        }
        let Grid {
            blocks,
            threads,
            shared_bytes,
        } = grid;
        let (function, stream, params) = (
            function.raw.0.cast(),
            stream.0.cast(),
            addresses.as_mut_ptr().cast(),
        );
        // SAFETY: the caller vouches for the handles and arguments, and each parameter has its address.
        self.call(format_args!("launch {grid:?}"), |calls| unsafe {
            (calls.launch_kernel)(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                params,
                null_mut(),
            )
        })
    }
}
