//! Loading a compiled module, and launching its kernels.

use crate::block::{Body, Scheduler, Shape, order};
use crate::device::{Device, MAX_THREADS, Vendor};
use crate::{Failure, Result, compiler, lock, memory, os, refuse, streams::streams};
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

/// What a module says about a kernel: `standin::Kernel` in `device.hpp`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    body: Body,
    /// Fills shared memory with rubbish, given the size of its launch-sized part.
    reset_shared: extern "C" fn(u32),
    /// The start and end of the fixed part.
    fixed_shared: [usize; 2],
    max_threads: u32,
    params: u32,
    /// Each parameter's size, or 0 for a pointer.
    sizes: [u8; 512],
}

pub struct Module {
    device: Device,
    library: *mut c_void,
}

pub struct Kernel {
    device: Device,
    name: String,
    description: Description,
}

impl Module {
    /// # Safety
    /// `image` is what the stand-in compiler gave, or at least starts with 16 readable bytes.
    pub unsafe fn load(device: Device, image: *const u8) -> Result<Self> {
        // SAFETY: the caller vouches for the image.
        let object =
            unsafe { compiler::unpack(device.vendor, image) }.ok_or(Failure::InvalidImage)?;
        let file = compiler::scratch_file();
        std::fs::write(&file, object).map_err(|_| Failure::OutOfMemory)?;
        let path = CString::new(file.as_os_str().as_bytes()).expect("a path has no zero byte");
        // SAFETY: a module has no initialisers. The flag is RTLD_NOW.
        let library = unsafe { os::dlopen(path.as_ptr(), 2) };
        _ = std::fs::remove_file(file);
        (!library.is_null())
            .then_some(Self { device, library })
            .ok_or(Failure::InvalidImage)
    }

    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let name = name.to_string_lossy().into_owned();
        let symbol = CString::new(format!("standin_{name}")).expect("it was a C string");
        // SAFETY: the compiler defines each such symbol as a `standin::Kernel`.
        let description = unsafe {
            os::dlsym(self.library, symbol.as_ptr())
                .cast::<Description>()
                .as_ref()
        };
        Ok(Kernel {
            device: self.device,
            name,
            description: *description.ok_or(Failure::NotFound)?,
        })
    }
}

impl Kernel {
    /// # Safety
    /// `params` has the address of a valid value for each parameter.
    pub unsafe fn launch(
        &'static self,
        stream: usize,
        blocks: u32,
        threads: u32,
        shared: u32,
        params: *const *const u8,
    ) -> Result {
        let (device, about) = (self.device.vendor.current()?, &self.description);
        if device != self.device {
            return refuse(
                Failure::InvalidHandle,
                format!("{} was loaded on another device", self.name),
            );
        }
        let shared_total = about.fixed_shared[1] - about.fixed_shared[0] + shared as usize;
        let fits = (1..=about.max_threads.min(MAX_THREADS)).contains(&threads)
            && blocks > 0
            && blocks.checked_mul(threads).is_some()
            && shared_total <= device.shared_bytes();
        if !fits {
            let shape =
                format!("{blocks} blocks of {threads} threads with {shared_total} shared bytes");
            return refuse(
                Failure::InvalidValue,
                format!("{} cannot run as {shape}", self.name),
            );
        }
        let read = |(index, &size): (usize, &u8)| {
            let mut word = [0; 8];
            // SAFETY: the caller vouches for the parameter, which has at most 8 bytes.
            unsafe {
                (*params.add(index))
                    .copy_to(word.as_mut_ptr(), if size == 0 { 8 } else { size.into() })
            };
            let word = u64::from_ne_bytes(word);
            if size == 0 {
                memory::for_kernel(word as usize, device) as u64
            } else {
                word
            }
        };
        let args: Vec<u64> = about.sizes[..about.params as usize]
            .iter()
            .enumerate()
            .map(read)
            .collect();
        streams().push(device, stream, move || {
            self.run(blocks, threads, shared, &args)
        })
    }

    fn run(&self, blocks: u32, threads: u32, shared: u32, args: &[u64]) -> Result {
        // Its lock lets one kernel run at a time.
        static SCHEDULER: Mutex<Scheduler> = Mutex::new(Scheduler { stacks: Vec::new() });
        let (mut scheduler, backwards) = (lock(&SCHEDULER), self.device.vendor == Vendor::Hip);
        for block in order(blocks as usize, backwards) {
            (self.description.reset_shared)(shared);
            let shape = Shape {
                threads,
                block: block as u32,
                blocks,
                warp_size: self.device.warp_size(),
            };
            // SAFETY: whoever launched the kernel vouched for its arguments.
            let ran = unsafe { scheduler.run(self.description.body, args, shape, backwards) };
            if let Err(why) = ran {
                return refuse(
                    Failure::LaunchFailed,
                    format!("{}, block {block}: {why}", self.name),
                );
            }
        }
        Ok(())
    }
}
