//! Devices, queues and memory, on every back end.

mod buffers;
mod devices;
mod hardware;
mod interop;
#[cfg(feature = "ndarray")]
mod ndarray;
mod ordering;
mod settings;
mod spans;
mod tasks;
mod transfers;

#[global_allocator]
static ALLOCATOR: alpaka_testkit::CountingAllocator = alpaka_testkit::CountingAllocator;

/// `0, 1, 2, ..`, in which an element tells where it came from.
fn counting(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}
