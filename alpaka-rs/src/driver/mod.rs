//! The thin, unsafe layer over CUDA, HIP and SYCL that queues and buffers are built on.
//!
//! To add a back end, implement [`Driver`] and list it in [`Backend`].

#[cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]
mod callback;
mod contract;
#[cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]
mod fill;
mod folders;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod gpu;
#[cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]
mod kernel_cache;
#[cfg(feature = "oneapi")]
mod sycl;
mod types;

pub use contract::Driver;
pub use folders::{cache_folder, dump_folder, set_cache_folder, set_dump_folder};
pub use types::{
    DeviceInfo, Function, Grid, HostTask, MemoryKind, RawEvent, RawFunction, RawStream, Rows,
};

use crate::{Error, ErrorKind, Result};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A runtime's devices, or why it has none.
type Found = Result<Vec<&'static dyn Driver>, String>;

static F64_IS_DISABLED: AtomicBool = AtomicBool::new(false);

/// Makes every device but `Cpu` behave as one without `f64`, such as an Intel Arc, to try a program out.
///
/// Call it before a device is first asked for: a runtime that is loaded already stays as it is.
pub fn disable_f64() {
    F64_IS_DISABLED.store(true, Relaxed);
}

/// A vendor's runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    /// NVIDIA's driver and NVRTC.
    Cuda,
    /// AMD's HIP runtime and hipRTC.
    Hip,
    /// Intel's SYCL runtime.
    OneApi,
}

impl Backend {
    /// The runtime's devices, at least one, or an [`ErrorKind::NoDevice`] error that says why
    /// there are none. The first call loads the runtime; a device is opened when first used.
    pub fn devices(self) -> Result<&'static [&'static dyn Driver]> {
        static FOUND: [OnceLock<Found>; 3] = [const { OnceLock::new() }; 3];
        match FOUND[self as usize].get_or_init(|| self.load()) {
            Ok(devices) if !devices.is_empty() => Ok(devices),
            Ok(_) => Err(Error::new(
                ErrorKind::NoDevice,
                "the runtime lists no device",
            )),
            Err(why) => Err(Error::new(ErrorKind::NoDevice, why)),
        }
    }

    fn load(self) -> Found {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => gpu::load::<alpaka_loader::cuda::Cuda>(alpaka_ir::dialect::Dialect::Cuda),
            #[cfg(feature = "hip")]
            Self::Hip => gpu::load::<alpaka_loader::hip::Hip>(alpaka_ir::dialect::Dialect::Hip),
            #[cfg(feature = "oneapi")]
            Self::OneApi => sycl::load(),
            #[allow(unreachable_patterns, reason = "when every feature is on")]
            _ => {
                let feature = format!("{self:?}").to_lowercase();
                Err(format!(
                    "this program was built without alpaka-rs's `{feature}` feature"
                ))
            }
        }
    }
}
