//! The device that each back end is tested on.

use alpaka::{AnyApi, Api, Device, Error, ErrorKind, Queue, Result};

/// One instantiation of the conformance suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// The Cpu API.
    Cpu,
    /// A SYCL GPU, or else the SYCL CPU device.
    OneApi,
    /// An NVIDIA GPU, or else the stand-in driver.
    Cuda,
    /// An AMD GPU with 64-wide warps, or else the stand-in driver.
    HipWarp64,
    /// An AMD GPU with 32-wide warps, or else the stand-in driver.
    HipWarp32,
}

/// The devices of `api`, which are the stand-in's where the machine has no such GPU.
pub fn devices(api: AnyApi) -> Result<&'static [Device]> {
    load_runtimes();
    api.devices()
}

/// Holds every test back until all runtimes have started. SYCL's start-up has been seen to fail while other
/// threads were loading libraries.
fn load_runtimes() {
    static LOADED: std::sync::Once = std::sync::Once::new();
    LOADED.call_once(|| {
        alpaka_standin::install();
        for api in [AnyApi::OneApi, AnyApi::Cuda, AnyApi::Hip] {
            _ = api.devices();
        }
    });
}

impl Backend {
    /// The device to test on, or why there is none.
    pub fn device(self) -> Result<Device> {
        load_runtimes();
        let (api, warp_size) = match self {
            Self::Cpu => return Device::cpu(),
            Self::OneApi => return Device::request("oneapi"),
            Self::Cuda => (AnyApi::Cuda, 32),
            Self::HipWarp64 => (AnyApi::Hip, 64),
            Self::HipWarp32 => (AnyApi::Hip, 32),
        };
        let found = devices(api)?
            .iter()
            .find(|device| device.warp_size() == warp_size);
        found.copied().ok_or_else(|| {
            let message = format!("no {api} device has warps of {warp_size}");
            Error::new(ErrorKind::NoDevice, message)
        })
    }

    /// Runs `test` on a new queue, and fails if it leaves a failed kernel unreported.
    pub fn run(self, test: &dyn Fn(&Queue)) {
        let device = match self.device() {
            Err(reason) if reason.kind() == ErrorKind::NoDevice => return crate::skip(reason),
            device => device.expect("the back end starts"),
        };
        let queue = device.queue().expect("a new queue");
        test(&queue);
        queue.wait().expect("the test's queued work succeeds");
    }
}
