//! What differs between CUDA, HIP and SYCL source: a prelude, and the wrapper around a body.

mod kernel;

pub use kernel::{DYNAMIC_SHARED, KernelSource, Param, ParamKind, SharedArray};

/// A flavour of C++ that a device compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// For NVRTC.
    Cuda,
    /// For hipRTC.
    Hip,
    /// For SYCL's kernel compiler.
    Sycl,
}
