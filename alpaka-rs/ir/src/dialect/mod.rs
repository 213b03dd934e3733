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
        let Wrapper {
            before,
            attributes,
            last_param,
            locals,
        } = match self {
            Self::Cuda | Self::Hip => Wrapper::cuda_hip(kernel),
            Self::Sycl => Wrapper::sycl(kernel),
        };
        let params = kernel
            .params
            .iter()
            .map(|p| format!("\n    {} {}", p.ty, p.name));
        let params = params.chain(last_param).collect::<Vec<_>>().join(",");
        let (name, entry, body) = (
            kernel.name.escape_default(),
            kernel.entry_point(),
            kernel.body.trim_end(),
        );
        format!(
            "{before}// \"{name}\"\nextern \"C\" {attributes} {entry}({params}) {{\n{locals}{body}\n}}\n"
        )
    }
}

/// The parts of a kernel's definition that differ between dialects.
#[derive(Default)]
struct Wrapper {
    before: &'static str,
    attributes: String,
    last_param: Option<String>,
    locals: String,
}

impl Wrapper {
    fn cuda_hip(kernel: &KernelSource) -> Self {
        let mut locals = String::new();
        for SharedArray { ty, name, len } in &kernel.shared {
            locals += &format!("  __shared__ __align__(16) {ty} {name}[{}];\n", len.max(&1));
        }
        if kernel.dynamic_shared {
            locals += &format!("  extern __shared__ __align__(16) u8 {DYNAMIC_SHARED}[];\n");
        }
        let attributes = format!("__global__ void __launch_bounds__({})", kernel.max_threads);
        Self {
            attributes,
            locals,
            ..Self::default()
        }
    }

    fn sycl(kernel: &KernelSource) -> Self {
        // Other kernels run better at the width that the device's compiler picks.
        let uses_warps = kernel.mentions(&["shuffle", "ballot", "warp_barrier"]);
        let width = if uses_warps {
            "AK_PROPERTY(\"sycl-sub-group-size\", AK_WARP_SIZE) "
        } else {
            ""
        };
        let attributes = format!("AK_PROPERTY(\"sycl-nd-range-kernel\", 1) {width}void");
        let mut wrapper = Self {
            attributes,
            ..Self::default()
        };
        for SharedArray { ty, name, len } in &kernel.shared {
            let len = len.max(&1);
            wrapper.locals += &format!(
                "  static ak::Shared<{ty}, {len}> ak_{name};\n  auto& {name} = ak_{name}.v;\n"
            );
        }
        if kernel.dynamic_shared {
            wrapper.before = "#include <sycl/ext/oneapi/experimental/work_group_memory.hpp>\n\n";
            let memory = "sycl::ext::oneapi::experimental::work_group_memory<ak::Chunk<u8>[]>";
            wrapper.last_param = Some(format!("\n    {memory} ak_local"));
            wrapper.locals += &format!("  u8* const {DYNAMIC_SHARED} = ak_local[0].v;\n");
        }
        wrapper
    }
}
