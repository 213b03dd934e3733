//! The values that cross the [`Driver`](super::Driver) trait.

use std::ffi::c_void;

/// What a vendor's runtime says about one device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product name.
    pub name: String,
    /// Whether it is the host's processor, which only SYCL offers.
    pub is_cpu: bool,
    /// The maker's PCI id: `0x10de` for NVIDIA, `0x1002` for AMD, `0x8086` for Intel.
    pub vendor_id: u32,
    /// What kernels are compiled for: `sm_90`, `gfx90a`, or SYCL's platform name.
    pub architecture: String,
    /// The driver's version.
    pub driver_version: String,
    /// Multiprocessors, compute units or cores.
    pub compute_units: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The lanes in a warp, as `ak::warp_size()` gives them.
    pub warp_size: u32,
    /// The most shared memory in a block, fixed and launch-sized together, in bytes.
    pub shared_bytes_per_block: usize,
    /// The size of device memory, in bytes.
    pub memory_bytes: u64,
    /// Whether kernels can use `f64`.
    pub has_f64: bool,
    /// Whether [`MemoryKind::Unified`] can be allocated.
    pub has_unified_memory: bool,
    /// Why kernels cannot be compiled for it, if they cannot.
    pub cannot_compile: Option<String>,
}

/// Where an allocation lives. Kernels reach all three through the address that the host sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// On the device, and out of the host's reach.
    Device,
    /// In page-locked host memory.
    Pinned,
    /// Migrating between host and device.
    Unified,
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub *mut c_void);

        // SAFETY: a handle is only an address, and the vendors' runtimes are thread-safe.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}
    };
}

handle! {
    /// An in-order queue: a `CUstream`, a `hipStream_t` or a `sycl::queue*`.
    RawStream
}
handle! {
    /// A mark in a stream that can be recorded again and again.
    RawEvent
}
handle! {
    /// The vendor's handle of a compiled kernel.
    RawFunction
}

/// A kernel that is compiled for one device, and stays loaded until the process ends.
#[derive(Debug)]
pub struct Function {
    /// The vendor's handle.
    pub raw: RawFunction,
    /// The number of parameters.
    pub params: usize,
}

/// Host code that runs in a stream's order.
pub type HostTask = Box<dyn FnOnce() + Send>;

/// The size of a one-dimensional launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The number of blocks: at least 1. Times `threads`, it is below 2^31.
    pub blocks: u32,
    /// The threads in a block: from 1 to the kernel's `max_threads`.
    pub threads: u32,
    /// The launch-sized shared memory of a block, in bytes.
    pub shared_bytes: u32,
}

/// A copy of `rows` rows of `width` bytes. Pitches are in bytes, and at least `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The bytes in a row.
    pub width: usize,
    /// The number of rows.
    pub rows: usize,
    /// The distance between rows of the destination.
    pub to_pitch: usize,
    /// The distance between rows of the source.
    pub from_pitch: usize,
}
