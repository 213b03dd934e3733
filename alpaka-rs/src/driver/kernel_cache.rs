//! From a kernel's source to a loaded function, by way of the caches in memory and on disk.

use super::{DeviceInfo, Function, RawFunction, cache_folder, dump_folder};
use crate::{Error, ErrorKind, Result, sync::lock};
use alpaka_ir::dialect::{Dialect, KernelSource};
use alpaka_loader::cache::{Cache, write_whole};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// The most parameters of a kernel. Launches keep this many addresses on the stack.
pub(super) const MAX_PARAMS: usize = 512;

/// A device's compiler and loader.
pub(super) trait Toolchain {
    fn dialect(&self) -> Dialect;
    /// The compiler's build and options.
    fn identity(&self) -> String;
    /// Compiles `source` to an image, and loads it. The error is the compiler's log.
    fn build(&self, kernel: &KernelSource, source: &str) -> Result<(RawFunction, Vec<u8>), String>;
    /// Loads an image that an earlier [`build`](Self::build) of the same kernel gave.
    fn load(&self, kernel: &KernelSource, image: &[u8]) -> Result<RawFunction, String>;
}

type Slot = Arc<Mutex<Option<&'static Function>>>;

/// The kernels that one device has loaded.
#[derive(Default)]
pub(super) struct KernelCache(Mutex<HashMap<KernelSource, Slot>>);

impl KernelCache {
    pub fn get(
        &self,
        kernel: &KernelSource,
        device: &DeviceInfo,
        toolchain: &dyn Toolchain,
    ) -> Result<&'static Function> {
        // A lock per kernel: threads that want the same one wait, and others compile meanwhile.
        let slot = Arc::clone(lock(&self.0).entry(kernel.clone()).or_default());
        let mut slot = lock(&slot);
        if let Some(function) = *slot {
            return Ok(function);
        }
        check(kernel, device)?;
        let raw = load_or_build(kernel, device, toolchain)?;
        Ok(*slot.insert(Box::leak(Box::new(Function {
            raw,
            params: kernel.params.len(),
        }))))
    }
}

fn check(kernel: &KernelSource, device: &DeviceInfo) -> Result<()> {
    let (kind, why) = if let Some(why) = &device.cannot_compile {
        (ErrorKind::Compile, why.clone())
    } else if !device.has_f64 && kernel.uses_f64() {
        (
            ErrorKind::Unsupported,
            "it uses f64, which the device lacks; use f32".to_owned(),
        )
    } else if kernel.params.len() > MAX_PARAMS {
        let count = kernel.params.len();
        (
            ErrorKind::Unsupported,
            format!("its arguments are {count} words, and the limit is {MAX_PARAMS}"),
        )
    } else {
        return Ok(());
    };
    Err(refusal(kind, kernel, device, &why))
}

fn refusal(kind: ErrorKind, kernel: &KernelSource, device: &DeviceInfo, why: &str) -> Error {
    Error::new(
        kind,
        format!(
            "cannot compile the kernel `{}` for {}: {why}",
            kernel.name, device.name
        ),
    )
}

fn load_or_build(
    kernel: &KernelSource,
    device: &DeviceInfo,
    toolchain: &dyn Toolchain,
) -> Result<RawFunction> {
    let dialect = toolchain.dialect();
    let source = dialect.source(kernel, device.warp_size);
    dump(kernel, dialect, &source)?;

    let DeviceInfo {
        name,
        architecture,
        driver_version,
        ..
    } = device;
    let key = format!(
        "{name}\n{architecture}\n{driver_version}\n{}\n{source}",
        toolchain.identity()
    );
    let disk = cache_folder().and_then(|folder| Cache::open(&folder));
    let image = disk.as_ref().and_then(|disk| disk.read(&key));
    if let Some(function) = image.and_then(|image| toolchain.load(kernel, &image).ok()) {
        tracing::debug!(
            "loaded the kernel `{}` for {name} from the cache",
            kernel.name
        );
        return Ok(function);
    }

    let start = std::time::Instant::now();
    let (function, image) = toolchain.build(kernel, &source).map_err(|log| {
        let why = format!(
            "{}\nALPAKA_DUMP=DIR writes the generated source",
            log.trim_end()
        );
        refusal(ErrorKind::Compile, kernel, device, &why)
    })?;
    tracing::info!(
        "compiled the kernel `{}` for {name} in {:.0?}",
        kernel.name,
        start.elapsed()
    );
    if let Some(disk) = disk {
        disk.write(&key, &image);
    }
    Ok(function)
}

fn dump(kernel: &KernelSource, dialect: Dialect, source: &str) -> Result<()> {
    let Some(folder) = dump_folder() else {
        return Ok(());
    };
    let file = folder
        .join(kernel.entry_point())
        .with_extension(dialect.extension());
    let written =
        std::fs::create_dir_all(&folder).and_then(|()| write_whole(&file, source.as_bytes()));
    written.map_err(|why| {
        let message = format!(
            "ALPAKA_DUMP is {folder:?}, but must be a folder that can be written to: {why}"
        );
        Error::new(ErrorKind::Setting, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_without_f64_refuses_only_f64_kernels() {
        let device = DeviceInfo {
            name: "Arc A770".into(),
            is_cpu: false,
            vendor_id: 0x8086,
            architecture: String::new(),
            driver_version: String::new(),
            compute_units: 1,
            max_threads_per_block: 1,
            warp_size: 1,
            shared_bytes_per_block: 0,
            memory_bytes: 0,
            has_f64: false,
            has_unified_memory: false,
            cannot_compile: None,
        };
        let kernel = |body: &str| KernelSource {
            body: body.into(),
            ..Default::default()
        };
        check(&kernel("f32 not_f64 = 1; // f64"), &device).unwrap();
        let error = check(&kernel("f64 x = 1;"), &device).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(
            error.to_string().contains("Arc A770: it uses f64"),
            "{error}"
        );
    }
}
