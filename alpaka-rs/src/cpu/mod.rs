//! The host's processor: its SIMD level, its caches, and the threads that share a launch.
//!
//! Kernels on the `Cpu` API run through this module, and host code may use it directly.
//!
//! ```
//! use std::sync::atomic::{AtomicU64, Ordering};
//!
//! let values: Vec<u64> = (1..=100_000).collect();
//! let total = AtomicU64::new(0);
//! alpaka::cpu::for_each_range(values.len(), 64, |range| {
//!     total.fetch_add(values[range].iter().sum(), Ordering::Relaxed);
//! });
//! assert_eq!(total.into_inner(), 5_000_050_000);
//! ```

mod cache;
mod cost;
mod host;
mod pool;
mod range;
mod simd;
mod slot;
#[cfg(target_os = "linux")]
mod steer;
mod stream;
mod sync;
mod threads;

pub use cache::{CacheSizes, cache_sizes, cacheline};
pub use range::{for_each_part, for_each_range, for_each_range_weighted};
pub(crate) use simd::{APART, vectorized_apart};
pub use simd::{SimdLevel, set_simd_level, simd_bytes, simd_level, vectorized};
pub use stream::{copy_streaming, stream_bytes, stream_fence, streaming_threshold};
pub use threads::{MAX_THREADS, set_ranks_on_node, set_threads, threads};

/// Reads `ALPAKA_THREADS` and `ALPAKA_SIMD`, and reports a bad value.
///
/// Making a `Cpu` device calls this. The functions of this module that cannot fail treat a bad
/// value as unset.
pub fn init() -> crate::Result<()> {
    threads::requested()?;
    simd::requested()?;
    threads();
    simd_level();
    Ok(())
}
