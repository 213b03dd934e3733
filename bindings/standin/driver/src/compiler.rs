//! Compiles CUDA or HIP source for the host, with `g++`.

use crate::{device::Vendor, lock};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs, io};

const OPTIONS: &str = "-std=c++17 -x c++ -Og -pipe -w -shared -fPIC -nostdlib -fvisibility=hidden \
    -fno-exceptions -fno-asynchronous-unwind-tables -fno-stack-protector -fno-strict-aliasing -fno-math-errno \
    -ffp-contract=off -fno-sanitize-recover=all \
    -fsanitize=alignment,null,bounds,shift-exponent,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow";

/// An image, or the compiler's log.
pub type Outcome = Result<Vec<u8>, String>;

/// Compiles each source once in a process: the result does not depend on the architecture.
pub fn compile(vendor: Vendor, source: &str) -> Outcome {
    static DONE: Mutex<BTreeMap<String, Arc<OnceLock<Outcome>>>> = Mutex::new(BTreeMap::new());
    let unit = translation_unit(vendor, source);
    let slot = Arc::clone(lock(&DONE).entry(unit.clone()).or_default());
    let build = || {
        let object =
            run_compiler(&unit).map_err(|error| format!("the stand-in needs g++: {error}"))??;
        Ok([&tag(vendor)[..], &object.len().to_ne_bytes(), &object].concat())
    };
    slot.get_or_init(build).clone()
}

/// The shared object in an image, whose length the vendors' calls do not pass.
///
/// # Safety
/// `image` is a whole image, or starts with 16 readable bytes that are not an image's.
pub unsafe fn unpack<'a>(vendor: Vendor, image: *const u8) -> Option<&'a [u8]> {
    // SAFETY: the tag shows that the length and the object follow.
    unsafe {
        (image.cast::<[u8; 8]>().read() == tag(vendor)).then(|| {
            std::slice::from_raw_parts(image.add(16), image.add(8).cast::<usize>().read_unaligned())
        })
    }
}

pub fn scratch_file() -> PathBuf {
    env::temp_dir().join(format!(
        "alpaka-standin-{:016x}",
        RandomState::new().hash_one(())
    ))
}

fn tag(vendor: Vendor) -> [u8; 8] {
    [b's', b't', b'a', b'n', b'd', b'i', b'n', vendor as u8]
}

fn translation_unit(vendor: Vendor, source: &str) -> String {
    let intrinsics = match vendor {
        Vendor::Cuda => include_str!("cuda.hpp"),
        Vendor::Hip => include_str!("hip.hpp"),
    };
    let describe = |after: &str| {
        let (threads, rest) = after.split_once(')')?;
        Some(format!(
            "STANDIN_KERNEL({}, {threads})\n",
            rest.split_once('(')?.0
        ))
    };
    let kernels: String = source
        .split("__launch_bounds__(")
        .skip(1)
        .filter_map(describe)
        .collect();
    let source = source.replace("extern __shared__", "extern").replace(
        "ak::barrier()",
        "(standin::self->line = __LINE__, ak::barrier())",
    );
    let common = include_str!("device.hpp");
    format!("{common}{intrinsics}#line 1 \"kernel\"\n{source}\n{kernels}")
}

fn run_compiler(unit: &str) -> io::Result<Outcome> {
    let (source, object) = (scratch_file(), scratch_file());
    fs::write(&source, unit)?;
    let output = Command::new("g++")
        .args(OPTIONS.split_whitespace())
        .arg(&source)
        .args(["-lgcc", "-l:libm.so.6", "-o"])
        .arg(&object)
        .output();
    let built = fs::read(&object);
    _ = [source, object].map(fs::remove_file);
    let log = String::from_utf8_lossy(&output?.stderr).into_owned();
    Ok(built.map_err(|_| log))
}
