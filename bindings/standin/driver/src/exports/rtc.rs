//! NVRTC and hipRTC.

use crate::{Failure, Result, compiler, device::Vendor};
use std::ffi::{CStr, c_char};

#[derive(Default)]
struct Program {
    source: String,
    image: Vec<u8>,
    log: String,
}

impl Program {
    /// Refuses `options` without `no_contraction`, since a real compiler would then fuse.
    fn compile(&mut self, vendor: Vendor, options: &[&CStr], no_contraction: &CStr) -> Result {
        let outcome = if options.contains(&no_contraction) {
            compiler::compile(vendor, &self.source)
        } else {
            Err(format!("the option {no_contraction:?} is missing"))
        };
        self.image = outcome.map_err(|log| {
            self.log = log;
            Failure::InvalidValue
        })?;
        Ok(())
    }
}

macro_rules! compiler {
    ($vendor:ident, $no_contraction:literal, $version:ident, $error:ident, $create:ident, $destroy:ident,
     $compile:ident, $log_size:ident, $log:ident, $image_size:ident, $image:ident) => {
        export! {
            fn $version(major: *mut i32, minor: *mut i32) { (*major, *minor) = (0, 0) }
            fn $create(out: *mut *mut Program, source: *const c_char, _: usize, _: i32, _: usize, _: usize) {
                let source = CStr::from_ptr(source).to_string_lossy().into_owned();
                *out = Box::into_raw(Box::new(Program { source, ..Program::default() }))
            }
            fn $destroy(program: *mut *mut Program) { drop(Box::from_raw(*program)) }
            fn $compile(program: &mut Program, count: i32, options: *const *const c_char) {
                let options: Vec<_> = (0..count as usize).map(|i| CStr::from_ptr(*options.add(i))).collect();
                program.compile(Vendor::$vendor, &options, $no_contraction)?
            }
            fn $log_size(program: &Program, size: *mut usize) { *size = program.log.len() }
            fn $log(program: &Program, to: *mut u8) { to.copy_from(program.log.as_ptr(), program.log.len()) }
            fn $image_size(program: &Program, size: *mut usize) { *size = program.image.len() }
            fn $image(program: &Program, to: *mut u8) { to.copy_from(program.image.as_ptr(), program.image.len()) }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $error(_: i32) -> *const c_char {
            c"the stand-in compiler failed".as_ptr()
        }
    };
}

compiler! {
    Cuda, c"--fmad=false", nvrtcVersion, nvrtcGetErrorString, nvrtcCreateProgram, nvrtcDestroyProgram,
    nvrtcCompileProgram, nvrtcGetProgramLogSize, nvrtcGetProgramLog, nvrtcGetCUBINSize, nvrtcGetCUBIN
}
compiler! {
    Hip, c"-ffp-contract=off", hiprtcVersion, hiprtcGetErrorString, hiprtcCreateProgram, hiprtcDestroyProgram,
    hiprtcCompileProgram, hiprtcGetProgramLogSize, hiprtcGetProgramLog, hiprtcGetCodeSize, hiprtcGetCode
}

export! {
    fn nvrtcGetNumSupportedArchs(count: *mut i32) { *count = 1 }
    fn nvrtcGetSupportedArchs(list: *mut i32) { *list = 90 }
}
