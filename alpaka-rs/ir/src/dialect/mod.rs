//! What differs between CUDA, HIP and SYCL source: a prelude, and the wrapper around a body.
//!
//! The preludes give a body the same `ak::` helpers in each dialect, with Rust's names and meaning.

mod kernel;

pub use kernel::{DYNAMIC_SHARED, KernelSource, Param, ParamKind, SharedArray};

/// The line between the prelude and the kernels of a translation unit.
pub const END_OF_PRELUDE: &str = "\n// ---- End of the prelude ----\n\n";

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

impl Dialect {
    /// The extension of a source file.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::Hip => "hip",
            Self::Sycl => "sycl",
        }
    }

    /// A whole translation unit that defines [`KernelSource::entry_point`].
    ///
    /// `warp_size` is the sub-group size to ask of SYCL. The others fix it by architecture.
    pub fn source(self, kernel: &KernelSource, warp_size: u32) -> String {
        let own = match self {
            Self::Cuda => concat!(include_str!("cuda_hip.hpp"), include_str!("cuda.hpp")),
            Self::Hip => concat!(include_str!("cuda_hip.hpp"), include_str!("hip.hpp")),
            Self::Sycl => &format!(
                "\n#define AK_WARP_SIZE {warp_size}\n{}",
                include_str!("sycl.hpp")
            ),
        };
        let (types, common) = (include_str!("types.hpp"), include_str!("common.hpp"));
        [types, own, common, END_OF_PRELUDE, &self.wrap(kernel)].concat()
    }

    fn wrap(self, kernel: &KernelSource) -> String {
        let mut params: Vec<String> = kernel
            .params
            .iter()
            .map(|p| format!("\n    {} {}", p.ty, p.name))
            .collect();
        let mut locals = String::new();
        let attributes = if self == Self::Sycl {
            String::new()
        } else {
            for SharedArray { ty, name, len } in &kernel.shared {
                locals += &format!("  __shared__ __align__(16) {ty} {name}[{}];\n", len.max(&1));
            }
            if kernel.dynamic_shared {
                locals += &format!("  extern __shared__ __align__(16) u8 {DYNAMIC_SHARED}[];\n");
            }
            format!("__global__ void __launch_bounds__({})", kernel.max_threads)
        };
        params.shrink_to_fit();
        let (name, entry) = (kernel.name.escape_default(), kernel.entry_point());
        let (params, body) = (params.join(","), kernel.body.trim_end());
        format!(
            "// \"{name}\"\nextern \"C\" {attributes} {entry}({params}) {{\n{locals}{body}\n}}\n"
        )
    }
}
