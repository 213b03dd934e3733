//! Devices: finding them, and what each has.

mod request;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{OnceLock, RwLock};

use crate::driver::{Backend, DeviceInfo, Driver};
use crate::memory::Pool;
use crate::sync::{read, write};
use crate::{AnyApi, Api, Cpu, DeviceKind, HardwareTraits, Queue, Result, cpu, log};

const NVIDIA_PCI_ID: u32 = 0x10de;
const AMD_PCI_ID: u32 = 0x1002;

/// A processor that runs kernels, as seen through one API. It lasts as long as the process.
///
/// ```
/// use alpaka::prelude::*;
///
/// let device = Device::from_env()?;
/// println!("{device} has {} compute units", device.compute_units());
/// let queue = device.queue()?;
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Device(&'static State);

struct State {
    api: AnyApi,
    kind: DeviceKind,
    index: usize,
    name: OnceLock<String>,
    /// `None` for the Cpu API.
    driver: Option<&'static dyn Driver>,
    pool: Pool,
    default_queue: OnceLock<Queue>,
    cache: RwLock<BTreeMap<usize, &'static (dyn Any + Send + Sync)>>,
}

impl State {
    const fn new(
        api: AnyApi,
        kind: DeviceKind,
        index: usize,
        driver: Option<&'static dyn Driver>,
    ) -> Self {
        Self {
            api,
            kind,
            index,
            name: OnceLock::new(),
            driver,
            pool: Pool::new(),
            default_queue: OnceLock::new(),
            cache: RwLock::new(BTreeMap::new()),
        }
    }
}

static HOST_STATE: State = State::new(AnyApi::Cpu, DeviceKind::Cpu, 0, None);
static HOST: [Device; 1] = [Device(&HOST_STATE)];

/// The devices of `api`, or why there are none.
pub(crate) fn list(api: AnyApi) -> Result<&'static [Device]> {
    static LISTS: [OnceLock<Vec<Device>>; 4] = [const { OnceLock::new() }; 4];
    log::init()?;
    let backend = match api {
        AnyApi::Cpu => return cpu::init().map(|()| &HOST[..]),
        AnyApi::Cuda => Backend::Cuda,
        AnyApi::Hip => Backend::Hip,
        AnyApi::OneApi => Backend::OneApi,
    };
    let drivers = backend.devices()?;
    let wrap = |(index, &driver): (usize, &&'static dyn Driver)| {
        let state = State::new(api, kind_of(api, driver.info()), index, Some(driver));
        Device(Box::leak(Box::new(state)))
    };
    Ok(LISTS[api as usize].get_or_init(|| drivers.iter().enumerate().map(wrap).collect()))
}

fn kind_of(api: AnyApi, info: &DeviceInfo) -> DeviceKind {
    match (api, info.vendor_id) {
        _ if info.is_cpu => DeviceKind::Cpu,
        (AnyApi::Cuda, _) | (AnyApi::OneApi, NVIDIA_PCI_ID) => DeviceKind::NvidiaGpu,
        (AnyApi::Hip, _) | (AnyApi::OneApi, AMD_PCI_ID) => DeviceKind::AmdGpu,
        _ => DeviceKind::IntelGpu,
    }
}

fn processor_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = (info.lines()).find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    match model {
        Some((_, name)) => name.trim().to_owned(),
        None => format!("{} processor", std::env::consts::ARCH),
    }
}

impl Device {
    /// The host's cores: the one device of the [`Cpu`] API.
    pub fn cpu() -> Result<Self> {
        Cpu.device(0)
    }

    /// [`Device::cpu`] with no check of settings, to say where host memory lives.
    pub(crate) fn host() -> Self {
        HOST[0]
    }

    /// A new in-order queue.
    pub fn queue(self) -> Result<Queue> {
        Queue::new(self, None)
    }

    /// A queue that the whole process shares, for code that is handed memory and no queue.
    pub fn default_queue(self) -> Result<&'static Queue> {
        if let Some(queue) = self.0.default_queue.get() {
            return Ok(queue);
        }
        let queue = self.queue()?;
        Ok(self.0.default_queue.get_or_init(|| queue))
    }

    /// The API that drives this device.
    #[inline]
    pub fn api(self) -> AnyApi {
        self.0.api
    }

    /// What sort of hardware it is.
    #[inline]
    pub fn kind(self) -> DeviceKind {
        self.0.kind
    }

    /// Its position in [`Api::devices`].
    pub fn index(self) -> usize {
        self.0.index
    }

    /// The product name.
    pub fn name(self) -> &'static str {
        match self.info() {
            Some(info) => &info.name,
            None => self.0.name.get_or_init(processor_name),
        }
    }

    /// The hardware traits of its API and kind, lowered to this device's own limits.
    pub fn traits(self) -> HardwareTraits {
        let mut traits = HardwareTraits::of(self.api(), self.kind());
        if let Some(info) = self.info() {
            let limit = info.max_threads_per_block as usize;
            traits.max_threads_per_block = traits.max_threads_per_block.min(limit);
        }
        traits
    }

    /// Multiprocessors or compute units; on [`Cpu`], the threads that a launch may use.
    pub fn compute_units(self) -> usize {
        self.info()
            .map_or_else(cpu::threads, |info| info.compute_units as usize)
    }

    /// The threads in a warp, which is 1 on [`Cpu`].
    pub fn warp_size(self) -> usize {
        self.info().map_or(1, |info| info.warp_size as usize)
    }

    /// Whether kernels can use `f64`.
    pub fn has_f64(self) -> bool {
        self.info().is_none_or(|info| info.has_f64)
    }

    /// All that the vendor's runtime says about the device, or `None` on [`Cpu`].
    pub fn info(self) -> Option<&'static DeviceInfo> {
        self.0.driver.map(Driver::info)
    }

    /// Gives the memory of dropped buffers back to the driver, for other libraries to use.
    ///
    /// An allocation that fails does this by itself and tries again.
    pub fn trim_pool(self) {
        self.0.pool.trim();
    }

    #[inline]
    pub(crate) fn driver(self) -> Option<&'static dyn Driver> {
        self.0.driver
    }

    pub(crate) fn pool(self) -> &'static Pool {
        &self.0.pool
    }

    /// What `build` made for `key` on this device, such as a compiled kernel. A hit does not
    /// allocate, and a failure is not kept. Each key goes with one type `V`.
    pub(crate) fn cached<V: Any + Send + Sync>(
        self,
        key: usize,
        build: impl FnOnce() -> Result<V>,
    ) -> Result<&'static V> {
        let found = read(&self.0.cache).get(&key).copied();
        let value = match found {
            Some(value) => value,
            None => {
                let built = Box::new(build()?);
                *write(&self.0.cache)
                    .entry(key)
                    .or_insert_with(|| Box::leak(built))
            }
        };
        Ok(value.downcast_ref().expect("one type per key"))
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// The request that picks the device, and its name: `cuda:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.api() {
            AnyApi::Cpu => write!(f, "host ({})", self.name()),
            api => write!(f, "{}:{} ({})", api.name(), self.index(), self.name()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
