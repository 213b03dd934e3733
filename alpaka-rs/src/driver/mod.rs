//! The thin, unsafe layer over CUDA, HIP and SYCL that queues and buffers are built on.
//!
//! To add a back end, implement [`Driver`] and list it in [`Backend`].

mod contract;
mod types;

pub use contract::Driver;
pub use types::{DeviceInfo, Function, Grid, MemoryKind, RawEvent, RawFunction, RawStream, Rows};

use crate::{Error, ErrorKind, Result};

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
        let feature = format!("{self:?}").to_lowercase();
        let message = format!("this program was built without alpaka-rs's `{feature}` feature");
        Err(Error::new(ErrorKind::NoDevice, message))
    }
}
