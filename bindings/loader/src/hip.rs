//! AMD's HIP runtime, through the declarations of `hip-sys`.

use crate::rtc::{Compiler, ROCM};
use crate::vendor::{Calls, Properties, Status, Vendor, bind, call, owned, text};
use hip_sys::hiprt::{self as sys, hipDeviceProp_t, hipMemcpyKind, hipStream_t};
use std::ffi::{c_char, c_int, c_void};

/// The loaded runtime.
pub struct Hip {
    calls: Calls<Self>,
    version: c_int,
    devices: usize,
    error_name: unsafe extern "C" fn(Status) -> *const c_char,
    properties: call!(*mut hipDeviceProp_t, c_int),
    set_device: call!(c_int),
    copy: call!(
        *mut c_void,
        *const c_void,
        usize,
        hipMemcpyKind,
        hipStream_t
    ),
    copy_rows: call!(
        *mut c_void,
        usize,
        *const c_void,
        usize,
        usize,
        usize,
        hipMemcpyKind,
        hipStream_t
    ),
}

impl Vendor for Hip {
    const PCI_ID: u32 = 0x1002;
    type Stream = sys::ihipStream_t;
    type Event = sys::ihipEvent_t;
    type Module = sys::ihipModule_t;
    type Function = sys::ihipModuleSymbol_t;
    type Pointer = *mut c_void;
    type Word = c_int;

    fn load() -> Result<Self, String> {
        let lib = ROCM
            .open(&["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"])
            .map_err(|why| format!("ROCm is not installed: {why}"))?;
        let mut hip = Self {
            calls: Calls {
                stream_create: bind!(lib, hipStreamCreateWithFlags(_, _)),
                stream_destroy: bind!(lib, hipStreamDestroy(_)),
                stream_synchronize: bind!(lib, hipStreamSynchronize(_)),
                stream_wait_event: bind!(lib, hipStreamWaitEvent(_, _, _)),
                event_create: bind!(lib, hipEventCreateWithFlags(_, _)),
                event_destroy: bind!(lib, hipEventDestroy(_)),
                event_record: bind!(lib, hipEventRecord(_, _)),
                event_query: bind!(lib, hipEventQuery(_)),
                event_synchronize: bind!(lib, hipEventSynchronize(_)),
                event_elapsed_time: bind!(lib, hipEventElapsedTime(_, _, _)),
                malloc: bind!(lib, hipMalloc(_, _)),
                malloc_managed: bind!(lib, hipMallocManaged(_, _, _)),
                malloc_host: bind!(lib, hipHostMalloc(_, _, _)),
                free: bind!(lib, hipFree(_)),
                free_host: bind!(lib, hipHostFree(_)),
                memset_8: bind!(lib, hipMemsetD8Async(_, _, _, _)),
                memset_16: bind!(lib, hipMemsetD16Async(_, _, _, _)),
                memset_32: bind!(lib, hipMemsetD32Async(_, _, _, _)),
                module_load_data: bind!(lib, hipModuleLoadData(_, _)),
                module_get_function: bind!(lib, hipModuleGetFunction(_, _, _)),
                launch_host_func: bind!(lib, hipLaunchHostFunc(_, _, _)),
                launch_kernel: bind!(lib, hipModuleLaunchKernel(_, _, _, _, _, _, _, _, _, _, _)),
            },
            version: 0,
            devices: 0,
            // SAFETY: this is its signature, with an `int` for the enum that lacks newer codes.
            error_name: unsafe { lib.function("hipGetErrorName")? },
            // ROCm 6 changed the struct under a new symbol. This one keeps the layout of ROCm 5.
            properties: bind!(lib, hipGetDeviceProperties(_, _)),
            set_device: bind!(lib, hipSetDevice(_)),
            copy: bind!(lib, hipMemcpyAsync(_, _, _, _, _)),
            copy_rows: bind!(lib, hipMemcpy2DAsync(_, _, _, _, _, _, _, _)),
        };
        let check = |status: Status| {
            status.ok().map_err(|status| {
                let status = hip.describe(status);
                format!("ROCm finds no usable GPU: {status}; it needs the amdgpu driver and access to /dev/kfd")
            })
        };
        let (mut version, mut count) = (0, 0);
        // SAFETY: each call only writes to the variable that it is given.
        unsafe {
            check(bind!(lib, hipInit(_))(0u32))?;
            check(bind!(lib, hipGetDeviceCount(_))(&raw mut count))?;
            check(bind!(lib, hipRuntimeGetVersion(_))(&raw mut version))?;
        }
        (hip.version, hip.devices) = (version, count as usize);
        Ok(hip)
    }

    fn calls(&self) -> &Calls<Self> {
        &self.calls
    }

    fn version(&self) -> String {
        format!(
            "HIP {}.{}",
            self.version / 10_000_000,
            self.version / 100_000 % 100
        )
    }

    fn device_count(&self) -> usize {
        self.devices
    }

    fn properties(&self, device: usize) -> Result<Properties, Status> {
        // Room to spare, should a runtime write a longer struct.
        let mut room = [hipDeviceProp_t::default(); 4];
        // SAFETY: the call writes integers within `room`.
        unsafe { (self.properties)(room.as_mut_ptr(), device as c_int) }.ok()?;
        let about = &room[0];
        let architecture = text(&about.gcnArchName);
        Ok(Properties {
            name: text(&about.name),
            compute_units: about.multiProcessorCount as u32,
            max_threads_per_block: about.maxThreadsPerBlock as u32,
            warp_size: about.warpSize as u32,
            shared_bytes_per_block: about.sharedMemPerBlock,
            memory_bytes: about.totalGlobalMem,
            // Where pages cannot migrate, `hipMallocManaged` gives pinned memory.
            has_unified_memory: true,
            compiler: Compiler::hiprtc(&architecture),
            architecture,
        })
    }

    fn activate(&self, device: usize) -> Status {
        // SAFETY: the call takes any number.
        unsafe { (self.set_device)(device as c_int) }
    }

    fn status_name(&self, status: Status) -> Option<String> {
        // SAFETY: the call gives a static string for any number.
        unsafe { owned((self.error_name)(status)) }
    }

    fn pointer(address: *const u8) -> *mut c_void {
        address.cast_mut().cast()
    }

    fn word(bits: u32) -> c_int {
        bits.cast_signed()
    }

    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: hipStream_t,
    ) -> Status {
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe {
            (self.copy)(
                to.cast(),
                from.cast(),
                bytes,
                hipMemcpyKind::hipMemcpyDefault,
                stream,
            )
        }
    }

    unsafe fn copy_rows(
        &self,
        to: (*mut u8, usize),
        from: (*const u8, usize),
        [width, rows]: [usize; 2],
        stream: hipStream_t,
    ) -> Status {
        let kind = hipMemcpyKind::hipMemcpyDefault;
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe {
            (self.copy_rows)(
                to.0.cast(),
                to.1,
                from.0.cast(),
                from.1,
                width,
                rows,
                kind,
                stream,
            )
        }
    }
}
