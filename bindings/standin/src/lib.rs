//! Strict stand-ins for the CUDA and HIP drivers and their compilers, for tests only.
//!
//! They are shared libraries under the vendors' names, which compile the emitted source with the
//! host's `g++` and run it. alpaka-rs has no hook for them: it loads them as it would the real
//! ones, and only in a process that called [`install`] or has [`folder`] on its library path.
//!
//! Cuda gets two devices. Hip's device 0 has warps of 64 and its device 1 warps of 32.

use std::path::Path;
use std::sync::Once;

/// The folder with the libraries, for a child process's `LD_LIBRARY_PATH`.
pub fn folder() -> &'static Path {
    Path::new(env!("OUT_DIR"))
}

/// Loads the stand-ins, so that a later look-up by the vendors' names finds them.
///
/// A vendor whose GPU is present keeps its real driver. Nothing is loaded where the stand-ins
/// were not built: off x86-64 Linux, or on a machine that the tests were copied to.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let vendors = [
            ("/dev/nvidiactl", ["libcuda.so.1", "libnvrtc.so.13"]),
            ("/dev/kfd", ["libamdhip64.so.7", "libhiprtc.so.7"]),
        ];
        let absent = vendors
            .iter()
            .filter(|(device, _)| !Path::new(device).exists());
        for name in absent.flat_map(|(_, names)| names) {
            // SAFETY: these libraries have no initialisers, and are never unloaded.
            std::mem::forget(unsafe { libloading::Library::new(folder().join(name)) });
        }
    });
}
