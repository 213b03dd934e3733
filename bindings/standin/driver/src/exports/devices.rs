//! Starting up, and asking about devices.

use crate::Failure;
use crate::device::{COMPUTE_UNITS, MAX_THREADS, MEMORY_BYTES, PER_VENDOR, Vendor};
use std::ffi::c_char;

const ERROR_NAME: *const c_char = c"stand-in error, explained on stderr".as_ptr();

/// Writes `text` as a C string to an array of at least 256 bytes.
unsafe fn write_text(to: *mut u8, text: &str) {
    // SAFETY: every text here is shorter than the array.
    unsafe { to.copy_from(format!("{text}\0").as_ptr(), text.len() + 1) };
}

export! {
    fn cuInit(_: u32) {}
    fn cuDriverGetVersion(version: *mut i32) { *version = 13_000 }
    fn cuGetErrorName(_: i32, name: *mut *const c_char) { *name = ERROR_NAME }
    fn cuDeviceGetCount(count: *mut i32) { *count = PER_VENDOR }
    fn cuDeviceGet(device: *mut i32, index: i32) { *device = Vendor::Cuda.device(index)?.index }
    fn cuDeviceGetName(name: *mut u8, _: i32, index: i32) { write_text(name, &Vendor::Cuda.device(index)?.name()) }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, _: i32) { *bytes = MEMORY_BYTES }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, index: i32) { *context = index as usize + 1 }
    fn cuCtxSetCurrent(context: usize) { Vendor::Cuda.device(context as i32 - 1)?.make_current() }
    fn cuDeviceGetAttribute(value: *mut i32, attribute: i32, index: i32) {
        let device = Vendor::Cuda.device(index)?;
        *value = match attribute {
            1 => MAX_THREADS as i32,
            8 => device.shared_bytes() as i32,
            10 => device.warp_size() as i32,
            16 => COMPUTE_UNITS,
            75 => 9, // the compute capability's major number
            76 => 0, // and its minor number
            89 => 1, // concurrent access to managed memory
            _ => return Err(Failure::InvalidValue),
        }
    }

    fn hipInit(_: u32) {}
    fn hipRuntimeGetVersion(version: *mut i32) { *version = 70_000_000 }
    fn hipGetDeviceCount(count: *mut i32) { *count = PER_VENDOR }
    fn hipSetDevice(index: i32) { Vendor::Hip.device(index)?.make_current() }
    fn hipGetDeviceProperties(about: *mut u8, index: i32) {
        // The offsets are those of `hipDeviceProp_tR0000`.
        let device = Vendor::Hip.device(index)?;
        write_text(about, &device.name());
        *about.add(256).cast() = [MEMORY_BYTES, device.shared_bytes()];
        *about.add(276).cast() = [device.warp_size(), MAX_THREADS];
        *about.add(336).cast() = COMPUTE_UNITS;
        write_text(about.add(396), if device.warp_size() == 64 { "gfx90a:sramecc+:xnack-" } else { "gfx1100" })
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(_: i32) -> *const c_char {
    ERROR_NAME
}
