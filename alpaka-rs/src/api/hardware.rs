//! The table of hardware traits. Its values are those of C++ alpaka.

use super::{AnyApi, DeviceKind};
use crate::{Error, ErrorKind, Result, cpu};

/// The widest load that a GPU thread has.
const GPU_LOAD_BYTES: usize = 16;
/// Independent operations that keep one thread's arithmetic units busy.
const PIPELINES: usize = 4;
/// NVIDIA GPUs hide latency with more warps, so unrolling further only costs registers.
const CUDA_PIPELINES: usize = 2;
/// The largest block that CUDA and HIP accept, and that SYCL devices commonly do.
const MAX_THREADS_PER_BLOCK: usize = 1024;
/// Level Zero refuses allocations aligned beyond its 64 KiB page.
const LEVEL_ZERO_MAX_ALIGNMENT: usize = 64 << 10;

/// How the indices of an ownership loop are dealt to threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexMapping {
    /// Each thread gets one range, which vectorises.
    Contiguous,
    /// Neighbouring threads get neighbouring pieces, which coalesces.
    Strided,
}

/// What code needs to know to run well on one pair of API and device kind.
///
/// [`Api::traits`](super::Api::traits) gives the table's values, and
/// [`Device::traits`](crate::Device::traits) lowers them to a real device's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HardwareTraits {
    /// The width of a vector, in bytes.
    pub simd_bytes: usize,
    /// How many independent vector operations one thread should have in flight.
    pub pipelines: usize,
    /// The size of a cache line in bytes. On a GPU this is not the line of any cache, but the
    /// best load for one thread.
    pub cacheline: usize,
    /// The most threads in a block.
    pub max_threads_per_block: usize,
    /// How indices are dealt to threads.
    pub index_mapping: IndexMapping,
    /// The largest alignment that the allocator gives, if it has a limit.
    pub max_alignment: Option<usize>,
}

impl HardwareTraits {
    /// The row for a pair that [`Api::supports`](super::Api::supports).
    pub(crate) fn of(api: AnyApi, kind: DeviceKind) -> Self {
        let (simd_bytes, cacheline, index_mapping) = if kind.is_gpu() {
            (GPU_LOAD_BYTES, GPU_LOAD_BYTES, IndexMapping::Strided)
        } else {
            (
                cpu::simd_bytes(),
                cpu::cacheline(),
                IndexMapping::Contiguous,
            )
        };
        let level_zero = (api, kind) == (AnyApi::OneApi, DeviceKind::IntelGpu);
        Self {
            simd_bytes,
            pipelines: match api {
                AnyApi::Cuda => CUDA_PIPELINES,
                _ => PIPELINES,
            },
            cacheline,
            max_threads_per_block: match api {
                AnyApi::Cpu => 1,
                _ => MAX_THREADS_PER_BLOCK,
            },
            index_mapping,
            max_alignment: level_zero.then_some(LEVEL_ZERO_MAX_ALIGNMENT),
        }
    }

    /// How many whole `T` fit in a vector, and at least 1.
    pub fn simd_width<T>(&self) -> usize {
        (self.simd_bytes / size_of::<T>().max(1)).max(1)
    }

    /// The alignment that the allocator gives to `T`s when asked for `requested` bytes.
    ///
    /// That is the request itself, except on Intel GPUs under OneApi. There it is halved while it
    /// is above 64 KiB and at least twice the alignment of `T`, and a `T` that itself needs more
    /// than 64 KiB is an error.
    pub fn adjusted_alignment<T>(&self, requested: usize) -> Result<usize> {
        self.adjust(requested, align_of::<T>())
    }

    pub(crate) fn adjust(&self, requested: usize, natural: usize) -> Result<usize> {
        let Some(limit) = self.max_alignment else {
            return Ok(requested);
        };
        if natural > limit {
            let message = format!(
                "the element type needs an alignment of {natural} bytes, \
                 but Level Zero gives at most {limit}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let mut alignment = requested;
        while alignment > limit && alignment >= 2 * natural {
            alignment /= 2;
        }
        Ok(alignment)
    }
}
