//! Picking a device from a word such as `gpu` or `cuda:1`.

use crate::{AnyApi, Api, Device, Error, ErrorKind, OneApi, Result, settings};

const EXPECTED: &str = "one of default, gpu, cpu, host, cuda[:N], hip[:N], oneapi[:N]";
const VENDOR_APIS: [AnyApi; 3] = [AnyApi::Cuda, AnyApi::Hip, AnyApi::OneApi];

#[derive(Clone, Copy)]
enum Request {
    Default,
    Gpu,
    Cpu,
    Host,
    Vendor(AnyApi, Option<usize>),
}

impl Device {
    /// The device that `ALPAKA_DEVICE` names, in the words of [`Device::request`], or `default`.
    pub fn from_env() -> Result<Self> {
        let request = settings::read("ALPAKA_DEVICE", EXPECTED, Request::parse)?;
        request.unwrap_or(Request::Default).resolve()
    }

    /// The device that `request` names.
    ///
    /// | request | device |
    /// | --- | --- |
    /// | `host` | the `Cpu` API |
    /// | `cpu` | OneApi's CPU device where there is one, else `host` |
    /// | `gpu` | a GPU of the first API that has one, or an error with each API's reason |
    /// | `cuda`, `hip`, `oneapi` | a device of that API, GPUs first |
    /// | `cuda:N`, `hip:N`, `oneapi:N` | that API's device N |
    /// | `default` | the API in `ALPAKA_BACKEND`; with none, `gpu` if there is one, else `host` |
    ///
    /// Where several devices fit, a process takes the one at its rank within the node, wrapping
    /// round, so that each MPI rank gets its own GPU.
    pub fn request(request: &str) -> Result<Self> {
        settings::parse_value("the device", request, EXPECTED, Request::parse)?.resolve()
    }
}

impl Request {
    fn parse(text: &str) -> Option<Self> {
        let (word, index) = match text.split_once(':') {
            Some((word, index)) => (word.trim(), Some(index.trim().parse().ok()?)),
            None => (text, None),
        };
        match (word, index) {
            ("default", None) => Some(Self::Default),
            ("gpu", None) => Some(Self::Gpu),
            ("cpu", None) => Some(Self::Cpu),
            ("host", None) => Some(Self::Host),
            _ => (VENDOR_APIS.into_iter().find(|api| api.name() == word))
                .map(|api| Self::Vendor(api, index)),
        }
    }

    fn resolve(self) -> Result<Device> {
        // First, so that a bad setting is never mistaken for a missing GPU.
        let host = Device::cpu()?;
        let selected = selected_backend()?;
        let device = match (self, selected) {
            (Self::Host, _) | (Self::Default, Some(AnyApi::Cpu)) => host,
            (Self::Vendor(api, Some(index)), _) => api.device(index)?,
            (Self::Vendor(api, None), _) | (Self::Default, Some(api)) => {
                pick(api, "device", Device::is_gpu).or_else(|_| pick(api, "device", |_| true))?
            }
            (Self::Gpu, _) => any_gpu(selected)?,
            (Self::Default, None) => or_host(any_gpu(None), host)?,
            (Self::Cpu, _) => or_host(pick(OneApi.id(), "CPU", |device| !device.is_gpu()), host)?,
        };
        tracing::info!("using the device {device}");
        Ok(device)
    }
}

impl Device {
    fn is_gpu(self) -> bool {
        self.kind().is_gpu()
    }
}

/// What `cargo xtask select-backend` recorded, or `None` for `auto`.
fn selected_backend() -> Result<Option<AnyApi>> {
    let mut choices = vec![("auto", None)];
    choices.extend(AnyApi::ALL.map(|api| (api.name(), Some(api))));
    Ok(settings::choice("ALPAKA_BACKEND", &choices)?.flatten())
}

fn or_host(found: Result<Device>, host: Device) -> Result<Device> {
    match found {
        Err(reason) if reason.kind() == ErrorKind::NoDevice => {
            tracing::info!("{reason}");
            Ok(host)
        }
        found => found,
    }
}

fn any_gpu(preferred: Option<AnyApi>) -> Result<Device> {
    let mut apis = VENDOR_APIS;
    apis.sort_by_key(|&api| Some(api) != preferred);
    let mut message = String::from("there is no GPU (ask for `host` to run on the CPU):");
    for api in apis {
        match pick(api, "GPU", Device::is_gpu) {
            Err(reason) if reason.kind() == ErrorKind::NoDevice => {
                message += &format!("\n  {}: {reason}", api.name());
            }
            found => return found,
        }
    }
    Err(Error::new(ErrorKind::NoDevice, message))
}

/// This rank's share of the devices of `api` that are `wanted` and can run kernels.
fn pick(api: AnyApi, noun: &str, wanted: fn(Device) -> bool) -> Result<Device> {
    let mut message = format!("{api} has no usable {noun}");
    let mut usable = Vec::new();
    for &device in api.devices()?.iter().filter(|&&device| wanted(device)) {
        match device.info().and_then(|info| info.cannot_compile.as_ref()) {
            Some(reason) => message += &format!("; {device}: {reason}"),
            None => usable.push(device),
        }
    }
    let Some(&first) = usable.first() else {
        return Err(Error::new(ErrorKind::NoDevice, message));
    };
    if api == AnyApi::OneApi {
        // SYCL lists one GPU once per platform, Level Zero and OpenCL.
        let platform = |device: Device| device.info().map(|info| &info.architecture);
        usable.retain(|&device| platform(device) == platform(first));
    }
    Ok(usable[local_rank() % usable.len()])
}

/// This process's rank within its node, as its launcher announced it, or 0.
fn local_rank() -> usize {
    // Slurm's comes last: an `mpirun` inside a job hands every rank the same one.
    const VARIABLES: [&str; 6] = [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "PALS_LOCAL_RANKID",
        "FLUX_TASK_LOCAL_ID",
        "SLURM_LOCALID",
    ];
    let read = |name| std::env::var(name).ok()?.trim().parse().ok();
    VARIABLES.into_iter().find_map(read).unwrap_or(0)
}
