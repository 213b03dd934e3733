//! The trait that each back end implements.

use super::{DeviceInfo, Function, Grid, HostTask, MemoryKind, RawEvent, RawStream, Rows};
use crate::Result;
use alpaka_ir::dialect::KernelSource;
use std::{alloc::Layout, ptr::NonNull, time::Duration};

/// One device of a vendor's runtime, usable from any thread.
///
/// # Safety of the unsafe methods
///
/// Streams, events and functions must come from this device (or, for a stream, from another
/// library on the same context) and not have been destroyed. Memory must be valid for the access,
/// and stay so until the queued work has run. Nothing here tracks either.
#[allow(clippy::missing_safety_doc, reason = "stated once, above")]
pub trait Driver: Send + Sync + std::fmt::Debug {
    /// The device's properties.
    fn info(&self) -> &DeviceInfo;

    /// Makes the device's context current on this thread, for a vendor's library to use.
    fn activate(&self) -> Result<()>;

    /// Creates an in-order stream that does not synchronise with the default stream.
    fn create_stream(&self) -> Result<RawStream>;
    /// Destroys a stream from [`create_stream`](Self::create_stream). Its queued work still runs.
    unsafe fn destroy_stream(&self, stream: RawStream);
    /// Blocks until the stream's work has run.
    unsafe fn wait_stream(&self, stream: RawStream) -> Result<()>;
    /// Queues `task` to run on a thread of the runtime, and holds later work back until it returns.
    /// It must not panic or call into the vendor's runtime. CUDA may run the tasks of different
    /// streams one after another, so one task must not wait for another.
    unsafe fn host_task(&self, stream: RawStream, task: HostTask) -> Result<()>;

    /// Creates an event, which counts as reached until it is recorded.
    /// Only `timed` ones, which cost more, work with [`elapsed`](Self::elapsed).
    fn create_event(&self, timed: bool) -> Result<RawEvent>;
    /// Destroys an event. Waits that were already queued on it still hold.
    unsafe fn destroy_event(&self, event: RawEvent);
    /// Moves the event to the present end of the stream.
    unsafe fn record_event(&self, event: RawEvent, stream: RawStream) -> Result<()>;
    /// Whether the event has been reached.
    unsafe fn event_is_done(&self, event: RawEvent) -> Result<bool>;
    /// Blocks until the event is reached.
    unsafe fn wait_event(&self, event: RawEvent) -> Result<()>;
    /// Holds the stream's later work back until the event, as recorded now, is reached.
    unsafe fn stream_wait_event(&self, stream: RawStream, event: RawEvent) -> Result<()>;
    /// The time from `start` to `end`, or zero if `end` came first. Both have been reached.
    unsafe fn elapsed(&self, start: RawEvent, end: RawEvent) -> Result<Duration>;

    /// Allocates uninitialised memory of a non-zero size, with no pooling.
    fn allocate(&self, kind: MemoryKind, layout: Layout) -> Result<NonNull<u8>>;
    /// Frees what [`allocate`](Self::allocate) gave for `kind`. No queued work may still use it.
    unsafe fn free(&self, kind: MemoryKind, pointer: NonNull<u8>);

    /// Queues a copy between ranges that do not overlap, each in this device's memory of any kind
    /// or in ordinary host memory.
    unsafe fn copy(
        &self,
        stream: RawStream,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
    ) -> Result<()>;
    /// Queues a pitched [`copy`](Self::copy).
    unsafe fn copy_rows(
        &self,
        stream: RawStream,
        to: *mut u8,
        from: *const u8,
        rows: Rows,
    ) -> Result<()>;
    /// Queues writing `count` copies of `pattern`, of any length, to memory of any
    /// [`MemoryKind`]. The pattern is read before the call returns.
    unsafe fn fill(
        &self,
        stream: RawStream,
        to: *mut u8,
        pattern: &[u8],
        count: usize,
    ) -> Result<()>;

    /// Compiles and loads a kernel, or finds it in the cache. A hit in memory hashes the source,
    /// so keep the result.
    fn compile(&self, kernel: &KernelSource) -> Result<&'static Function>;
    /// Queues a launch. `args` has one word per parameter: an address, or a scalar's bits,
    /// zero-extended. They are read before the call returns.
    unsafe fn launch(
        &self,
        stream: RawStream,
        function: &Function,
        grid: Grid,
        args: &[u64],
    ) -> Result<()>;
}
