//! The four back ends, and what is known of their hardware without a device.

mod built;
mod hardware;

use std::fmt;

pub use hardware::{HardwareTraits, IndexMapping};

use crate::{Device, Error, ErrorKind, Result, device};

/// A way to run kernels: [`Cpu`], [`Cuda`], [`Hip`], [`OneApi`], or [`AnyApi`] for a choice made
/// at run time.
///
/// Only [`devices`](Api::devices) and [`device`](Api::device) need the API's feature and runtime.
///
/// ```
/// use alpaka::prelude::*;
///
/// assert_eq!(Cuda.traits(DeviceKind::NvidiaGpu)?.simd_width::<f32>(), 4);
/// assert!(!Hip.supports(DeviceKind::IntelGpu));
/// println!("{}", Cpu.device(0)?.name());
/// # Ok::<(), alpaka::Error>(())
/// ```
pub trait Api {
    /// This API as a run-time value.
    fn id(&self) -> AnyApi;

    /// The API's name, as in `ALPAKA_DEVICE`.
    fn name(&self) -> &'static str {
        match self.id() {
            AnyApi::Cpu => "cpu",
            AnyApi::Cuda => "cuda",
            AnyApi::Hip => "hip",
            AnyApi::OneApi => "oneapi",
        }
    }

    /// Whether this API can drive devices of `kind`.
    fn supports(&self, kind: DeviceKind) -> bool {
        match self.id() {
            AnyApi::Cpu => kind == DeviceKind::Cpu,
            AnyApi::Cuda => kind == DeviceKind::NvidiaGpu,
            AnyApi::Hip => kind == DeviceKind::AmdGpu,
            AnyApi::OneApi => true,
        }
    }

    /// The hardware traits of devices of `kind`, or an error if this API cannot drive them.
    fn traits(&self, kind: DeviceKind) -> Result<HardwareTraits> {
        if !self.supports(kind) {
            let message = format!("{} does not support {kind} devices", self.id());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(HardwareTraits::of(self.id(), kind))
    }

    /// This API's devices, at least one, or an error that says why there is none.
    fn devices(&self) -> Result<&'static [Device]> {
        device::list(self.id())
    }

    /// The device at `index` in [`devices`](Api::devices).
    fn device(&self, index: usize) -> Result<Device> {
        let devices = self.devices()?;
        devices.get(index).copied().ok_or_else(|| {
            let (name, count) = (self.name(), devices.len());
            let message = format!("there is no device {name}:{index}: {name} has {count}");
            Error::new(ErrorKind::NoDevice, message)
        })
    }
}

/// One of the four APIs, picked at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnyApi {
    /// See [`Cpu`].
    Cpu,
    /// See [`Cuda`].
    Cuda,
    /// See [`Hip`].
    Hip,
    /// See [`OneApi`].
    OneApi,
}

impl AnyApi {
    /// Every API.
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Cuda, Self::Hip, Self::OneApi];
}

impl Api for AnyApi {
    fn id(&self) -> AnyApi {
        *self
    }
}

impl fmt::Display for AnyApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

macro_rules! apis {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl Api for $name {
            fn id(&self) -> AnyApi {
                AnyApi::$name
            }
        }
    )*};
}
apis! {
    /// The host's cores, running kernels as the Rust that was written. Always present.
    Cpu,
    /// NVIDIA GPUs, through the CUDA driver and NVRTC. Needs the feature `cuda`.
    Cuda,
    /// AMD GPUs, through HIP and hipRTC. Needs the feature `hip`.
    Hip,
    /// Any SYCL device, through Intel's runtime. Needs the feature `oneapi`.
    OneApi,
}

/// What sort of hardware a device is, whichever API drives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceKind {
    /// The host's processors.
    Cpu,
    /// A GPU made by NVIDIA.
    NvidiaGpu,
    /// A GPU made by AMD.
    AmdGpu,
    /// A GPU made by Intel.
    IntelGpu,
}

impl DeviceKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Cpu, Self::NvidiaGpu, Self::AmdGpu, Self::IntelGpu];

    /// Whether this is any maker's GPU.
    pub fn is_gpu(self) -> bool {
        self != Self::Cpu
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
