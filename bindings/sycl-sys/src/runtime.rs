//! Finding SYCL, and building and loading the shim.

use crate::{Shim, environment, sycl_device, sycl_error, sycl_sink};
use alpaka_loader::cache::{Cache, identity};
use alpaka_loader::{Library, Search};
use std::ffi::{CStr, CString, c_void};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::ptr::null;
use std::sync::OnceLock;
use std::{env, slice};

const SEARCH: Search = Search {
    variables: &["CMPLR_ROOT"],
    roots: &["/opt/intel/oneapi/compiler/latest"],
    runtime: Some("oneapi"),
};

/// The loaded runtime.
pub struct Runtime {
    /// The shim's functions.
    pub shim: Shim,
    /// Every device that SYCL lists.
    pub devices: &'static [*mut sycl_device],
    /// Tells this build of the runtime and its compiler from others.
    pub identity: String,
}

// SAFETY: the shim is thread-safe, and its devices are never changed or freed.
unsafe impl Send for Runtime {}
// SAFETY: as above.
unsafe impl Sync for Runtime {}

impl Runtime {
    /// The compiler's options that give Rust's floating-point results, and keep every parameter.
    /// Without value names the compiler crashes on any code that reverses bits.
    pub const OPTIONS: &CStr =
        c"-ffp-contract=off -foffload-fp32-prec-div -foffload-fp32-prec-sqrt \
        -fno-sycl-dead-args-optimization -fno-discard-value-names";

    /// Loads SYCL once per process, or says why it cannot. The compiled shim is kept in `cache`.
    pub fn load(cache: Option<&Path>) -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Runtime, String>> = OnceLock::new();
        LOADED
            .get_or_init(|| Self::open(cache))
            .as_ref()
            .map_err(String::clone)
    }

    fn open(cache: Option<&Path>) -> Result<Self, String> {
        let sycl: Library = SEARCH.open(&["libsycl.so.9"]).map_err(|why| {
            format!("Intel's SYCL runtime 2026 is not installed: {why}; `cargo xtask select-backend oneapi --install` fetches it")
        })?;
        let library = sycl.file_of("_ZN4sycl3_V18platform13get_platformsEv")?;
        let identity = identity(&library);
        let shim = load_object(&shim_object(&library, &identity, cache)?)?;

        let (mut devices, mut count) = (null(), 0);
        // SAFETY: this is the one call, and it writes the two variables.
        let mut list = || unsafe { check(shim.sycl_devices(&mut devices, &mut count)) };
        // Only a system-wide installation registers the CPU device with OpenCL.
        let cpu = library.with_file_name("libintelocl.so");
        match CString::new([b"OCL_ICD_FILENAMES=", cpu.as_os_str().as_bytes()].concat()) {
            Ok(entry) if cpu.exists() && env::var_os("OCL_ICD_FILENAMES").is_none() => {
                environment::with_entry(entry, list)
            }
            _ => list(),
        }?;
        let devices = if count == 0 {
            &[]
        } else {
            // SAFETY: the shim keeps the array for ever.
            unsafe { slice::from_raw_parts(devices, count) }
        };
        Ok(Self {
            shim,
            devices,
            identity,
        })
    }

    /// Compiles SYCL C++ to SPIR-V. The error is the compiler's log.
    ///
    /// # Safety
    /// `device` is one of [`devices`](Self::devices).
    pub unsafe fn compile(
        &self,
        device: *mut sycl_device,
        source: &str,
    ) -> Result<Vec<Vec<u8>>, String> {
        let source = CString::new(source).map_err(|error| error.to_string())?;
        // SAFETY: the caller vouches for the device, and the strings outlive the call.
        collect(|sink, context| unsafe {
            check(self.shim.sycl_compile(
                device,
                source.as_ptr(),
                Self::OPTIONS.as_ptr(),
                sink,
                context,
            ))
        })
    }
}

/// Turns what a function of the shim returned into a `Result`.
///
/// # Safety
/// `error` is the result of this thread's latest call.
pub unsafe fn check(error: sycl_error) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: it is a C string until the next failure.
    Err(unsafe { CStr::from_ptr(error) }
        .to_string_lossy()
        .into_owned())
}

/// Gives `call` a sink and its context, and returns the pieces that the sink received.
pub fn collect(
    call: impl FnOnce(sycl_sink, *mut c_void) -> Result<(), String>,
) -> Result<Vec<Vec<u8>>, String> {
    unsafe extern "C" fn push(pieces: *mut c_void, bytes: *const u8, size: usize) {
        if size > 0 {
            // SAFETY: the shim passes the context below, and `size` bytes.
            unsafe {
                (*pieces.cast::<Vec<Vec<u8>>>()).push(slice::from_raw_parts(bytes, size).to_vec())
            };
        }
    }
    let mut pieces = Vec::new();
    call(Some(push), (&raw mut pieces).cast())?;
    Ok(pieces)
}

/// The shim as a shared object, for the runtime at `library`.
fn shim_object(library: &Path, identity: &str, cache: Option<&Path>) -> Result<Vec<u8>, String> {
    let source = include_str!("../shim/shim.cpp")
        .replace("#include \"shim.h\"", include_str!("../shim/shim.h"));
    let (key, cache) = (format!("{identity}\n{source}"), cache.and_then(Cache::open));
    if let Some(object) = cache.as_ref().and_then(|cache| cache.read(&key)) {
        return Ok(object);
    }
    let object = compile_shim(library, &source).map_err(|why| {
        format!(
            "cannot build the shim for {}, which takes g++ and SYCL's headers: {why}",
            library.display()
        )
    })?;
    tracing::info!("compiled the shim for {}", library.display());
    cache.inspect(|cache| cache.write(&key, &object));
    Ok(object)
}

fn compile_shim(library: &Path, source: &str) -> io::Result<Vec<u8>> {
    let output = memory_file(&[])?;
    let mut compiler = Command::new("g++")
        .args([
            "-std=c++17",
            "-O1",
            "-w",
            "-pipe",
            "-fPIC",
            "-shared",
            "-s",
            "-isystem",
        ])
        .arg(library.with_file_name("../include"))
        .args(["-x", "c++", "-", "-x", "none"])
        .arg(library)
        .args(["-ldl", "-o", &output])
        // A preloaded MPI or sanitiser has no business in the compiler.
        .env_remove("LD_PRELOAD")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // If the compiler stops reading, its own message says why.
    _ = compiler
        .stdin
        .take()
        .map(|mut input| input.write_all(source.as_bytes()));
    let done = compiler.wait_with_output()?;
    if !done.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&done.stderr)));
    }
    fs::read(output)
}

/// Loads from memory, so that exactly the checked bytes run, and no folder needs to be writable.
fn load_object(object: &[u8]) -> Result<Shim, String> {
    let file = memory_file(object).map_err(|why| format!("cannot load the shim: {why}"))?;
    // SAFETY: the object was built from the header that the bindings were generated from.
    unsafe { Shim::new(&file) }.map_err(|why| format!("cannot load the shim: {why:?}"))
}

/// The path of a new file in memory, which lasts as long as the process.
fn memory_file(contents: &[u8]) -> io::Result<String> {
    // SAFETY: the name is a C string, and a descriptor that comes back is new. A child process
    // inherits it, and so knows the file by the same path.
    let mut file = unsafe {
        match libc::memfd_create(c"sycl-shim".as_ptr(), 0) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(contents)?;
    Ok(format!("/proc/self/fd/{}", file.into_raw_fd()))
}
