//! Telling a device's memory from the host's, in a program whose GPU runtime we do not control.
//!
//! Only a runtime that the program has loaded can have given it a device pointer, so a program
//! with none pays for one look at the loader's counter. No runtime is loaded or initialised here.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_uint, c_void};
use std::{mem, ptr};

/// `cuPointerGetAttribute`.
type CudaQuery = unsafe extern "C" fn(*mut c_void, c_uint, u64) -> c_uint;

/// The GPU runtimes in this process.
#[derive(Clone, Copy)]
struct Runtimes {
    /// How many libraries had ever been loaded when we looked.
    loads: u64,
    cuda: Option<CudaQuery>,
    /// Whether there is one that we cannot ask: HIP's query would start it and set the program's
    /// last error, and Level Zero's needs a context.
    others: bool,
}

fn loads() -> u64 {
    unsafe extern "C" fn first(info: *mut libc::dl_phdr_info, _: usize, out: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `out` is the counter below.
        unsafe { *out.cast::<u64>() = (*info).dlpi_adds };
        1
    }
    let mut loads = 0u64;
    // SAFETY: the callback writes the counter and nothing else.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut loads).cast()) };
    loads
}

impl Runtimes {
    #[cold]
    fn find(loads: u64) -> Self {
        const OTHERS: [&CStr; 4] = [
            c"libamdhip64.so.7",
            c"libamdhip64.so.6",
            c"libamdhip64.so.5",
            c"libze_loader.so.1",
        ];
        // SAFETY: this only finds libraries that are loaded, and keeps them so. Where the symbol
        // exists it has this type. `dlerror` takes back our failures.
        unsafe {
            let loaded = |name: &CStr| {
                ptr::NonNull::new(libc::dlopen(
                    name.as_ptr(),
                    libc::RTLD_LAZY | libc::RTLD_NOLOAD,
                ))
            };
            let driver = loaded(c"libcuda.so.1");
            let cuda = driver.and_then(|driver| {
                let query = libc::dlsym(driver.as_ptr(), c"cuPointerGetAttribute".as_ptr());
                mem::transmute::<*mut c_void, Option<CudaQuery>>(query)
            });
            let others = driver.is_some() != cuda.is_some()
                || OTHERS.into_iter().any(|name| loaded(name).is_some());
            libc::dlerror();
            Self {
                loads,
                cuda,
                others,
            }
        }
    }

    fn is_host(self, pointer: *const u8) -> bool {
        self.cuda
            .is_none_or(|query| cuda_calls_it_host(query, pointer))
            && (!self.others || is_ordinary_memory(pointer))
    }
}

fn cuda_calls_it_host(query: CudaQuery, pointer: *const u8) -> bool {
    const MEMORY_TYPE: c_uint = 2;
    const HOST: c_uint = 1;
    // Invalid value (memory that the driver has never seen), not initialised, shut down, no device.
    const NOT_CUDAS: [c_uint; 4] = [1, 3, 4, 100];
    let mut kind: c_uint = 0;
    // SAFETY: this attribute is an `unsigned int`, and the pointer is only looked up.
    match unsafe { query((&raw mut kind).cast(), MEMORY_TYPE, pointer.addr() as u64) } {
        0 => kind == HOST,
        code => NOT_CUDAS.contains(&code) || is_ordinary_memory(pointer),
    }
}

/// Whether the kernel can read there for us. It cannot in a device's memory, be that unmapped or
/// mapped through the bus. Where the call itself is forbidden, everything goes to MPI.
fn is_ordinary_memory(pointer: *const u8) -> bool {
    let mut byte = 0u8;
    let [local, remote] = [&raw mut byte, pointer.cast_mut()].map(|start| libc::iovec {
        iov_base: start.cast(),
        iov_len: 1,
    });
    // SAFETY: the kernel checks the source, and writes one byte of ours.
    unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) == 1 }
}

/// Whether all of `pointers` are to host memory.
#[inline]
pub(crate) fn on_host(pointers: &[*const u8]) -> bool {
    thread_local!(static SEEN: Cell<Runtimes> = const {
        Cell::new(Runtimes { loads: 0, cuda: None, others: false })
    });
    let (mut runtimes, loads) = (SEEN.get(), loads());
    if runtimes.loads != loads {
        runtimes = Runtimes::find(loads);
        SEEN.set(runtimes);
    }
    pointers.iter().all(|&pointer| runtimes.is_host(pointer))
}
