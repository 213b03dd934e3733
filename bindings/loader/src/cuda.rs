//! NVIDIA's driver, through the declarations of `cust`.

use crate::Search;
use crate::rtc::Compiler;
use crate::vendor::{Calls, Properties, Status, Vendor, bind, call, owned, text};
use cust::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUmemorytype, CUstream,
};
use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

/// The loaded driver.
pub struct Cuda {
    calls: Calls<Self>,
    version: c_int,
    /// Each device, and its primary context once that has been retained.
    devices: Vec<(CUdevice, AtomicPtr<sys::CUctx_st>)>,
    error_name: call!(Status, *mut *const c_char),
    device_name: call!(*mut c_char, c_int, CUdevice),
    attribute: call!(*mut c_int, CUdevice_attribute, CUdevice),
    total_memory: call!(*mut usize, CUdevice),
    retain: call!(*mut CUcontext, CUdevice),
    set_current: call!(CUcontext),
    copy: call!(CUdeviceptr, CUdeviceptr, usize, CUstream),
    copy_rows: call!(*const sys::CUDA_MEMCPY2D, CUstream),
}

impl Vendor for Cuda {
    const PCI_ID: u32 = 0x10de;
    type Stream = sys::CUstream_st;
    type Event = sys::CUevent_st;
    type Module = sys::CUmod_st;
    type Function = sys::CUfunc_st;
    type Pointer = CUdeviceptr;
    type Word = u32;

    fn load() -> Result<Self, String> {
        let search = Search {
            variables: &[],
            roots: &[],
            runtime: None,
        };
        let lib = search
            .open(&["libcuda.so.1"])
            .map_err(|why| format!("NVIDIA's driver is not installed: {why}"))?;
        let mut cuda = Self {
            calls: Calls {
                stream_create: bind!(lib, cuStreamCreate(_, _)),
                stream_destroy: bind!(lib, cuStreamDestroy_v2(_)),
                stream_synchronize: bind!(lib, cuStreamSynchronize(_)),
                stream_wait_event: bind!(lib, cuStreamWaitEvent(_, _, _)),
                event_create: bind!(lib, cuEventCreate(_, _)),
                event_destroy: bind!(lib, cuEventDestroy_v2(_)),
                event_record: bind!(lib, cuEventRecord(_, _)),
                event_query: bind!(lib, cuEventQuery(_)),
                event_synchronize: bind!(lib, cuEventSynchronize(_)),
                event_elapsed_time: bind!(lib, cuEventElapsedTime(_, _, _)),
                malloc: bind!(lib, cuMemAlloc_v2(_, _)),
                malloc_managed: bind!(lib, cuMemAllocManaged(_, _, _)),
                malloc_host: bind!(lib, cuMemHostAlloc(_, _, _)),
                free: bind!(lib, cuMemFree_v2(_)),
                free_host: bind!(lib, cuMemFreeHost(_)),
                memset_8: bind!(lib, cuMemsetD8Async(_, _, _, _)),
                memset_16: bind!(lib, cuMemsetD16Async(_, _, _, _)),
                memset_32: bind!(lib, cuMemsetD32Async(_, _, _, _)),
                module_load_data: bind!(lib, cuModuleLoadData(_, _)),
                module_get_function: bind!(lib, cuModuleGetFunction(_, _, _)),
                launch_host_func: bind!(lib, cuLaunchHostFunc(_, _, _)),
                launch_kernel: bind!(lib, cuLaunchKernel(_, _, _, _, _, _, _, _, _, _, _)),
            },
            version: 0,
            devices: Vec::new(),
            // SAFETY: this is its signature, with an `int` for the enum that lacks newer codes.
            error_name: unsafe { lib.function("cuGetErrorName")? },
            device_name: bind!(lib, cuDeviceGetName(_, _, _)),
            attribute: bind!(lib, cuDeviceGetAttribute(_, _, _)),
            total_memory: bind!(lib, cuDeviceTotalMem_v2(_, _)),
            retain: bind!(lib, cuDevicePrimaryCtxRetain(_, _)),
            set_current: bind!(lib, cuCtxSetCurrent(_)),
            copy: bind!(lib, cuMemcpyAsync(_, _, _, _)),
            copy_rows: bind!(lib, cuMemcpy2DAsync_v2(_, _)),
        };
        let check = |status: Status| {
            status.ok().map_err(|status| {
                format!(
                    "NVIDIA's driver finds no usable GPU: {}",
                    cuda.describe(status)
                )
            })
        };
        let (mut version, mut count, mut devices) = (0, 0, Vec::new());
        // SAFETY: each call only writes to the variable that it is given.
        unsafe {
            check(bind!(lib, cuInit(_))(0u32))?;
            check(bind!(lib, cuDriverGetVersion(_))(&raw mut version))?;
            check(bind!(lib, cuDeviceGetCount(_))(&raw mut count))?;
            for ordinal in 0..count {
                let mut device = 0;
                check(bind!(lib, cuDeviceGet(_, _))(&raw mut device, ordinal))?;
                devices.push((device, AtomicPtr::default()));
            }
        }
        (cuda.version, cuda.devices) = (version, devices);
        Ok(cuda)
    }

    fn calls(&self) -> &Calls<Self> {
        &self.calls
    }

    fn version(&self) -> String {
        format!("CUDA {}.{}", self.version / 1000, self.version % 1000 / 10)
    }

    fn device_count(&self) -> usize {
        self.devices.len()
    }

    fn properties(&self, device: usize) -> Result<Properties, Status> {
        use CUdevice_attribute::*;
        let device = self.devices[device].0;
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the call writes one `int`.
            unsafe { (self.attribute)(&mut value, attribute, device) }
                .ok()
                .map(|()| value)
        };
        let (mut name, mut memory_bytes) = ([0; 256], 0);
        // SAFETY: the calls write within the array and to the variable.
        unsafe {
            (self.device_name)(name.as_mut_ptr(), name.len() as c_int, device).ok()?;
            (self.total_memory)(&mut memory_bytes, device).ok()?;
        }
        let capability = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Properties {
            name: text(&name),
            architecture: format!("sm_{capability}"),
            compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            max_threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32,
            warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as u32,
            shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)? as usize,
            memory_bytes,
            has_unified_memory: get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
            compiler: Compiler::nvrtc(capability, self.version / 1000),
        })
    }

    fn activate(&self, device: usize) -> Status {
        let (device, retained) = &self.devices[device];
        let mut context = retained.load(Ordering::Acquire);
        if context.is_null() {
            // SAFETY: the call writes one handle. Threads that race here get the same one, and it
            // is never released.
            if let Err(status) = unsafe { (self.retain)(&mut context, *device) }.ok() {
                return status;
            }
            retained.store(context, Ordering::Release);
        }
        // SAFETY: the context is retained.
        unsafe { (self.set_current)(context) }
    }

    fn status_name(&self, status: Status) -> Option<String> {
        let mut name = null();
        // SAFETY: the call gives a static string or null.
        unsafe {
            (self.error_name)(status, &mut name).ok().ok()?;
            owned(name)
        }
    }

    fn pointer(address: *const u8) -> CUdeviceptr {
        address as CUdeviceptr
    }

    fn word(bits: u32) -> u32 {
        bits
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, stream: CUstream) -> Status {
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { (self.copy)(Self::pointer(to), Self::pointer(from), bytes, stream) }
    }

    unsafe fn copy_rows(
        &self,
        to: (*mut u8, usize),
        from: (*const u8, usize),
        [width, rows]: [usize; 2],
        stream: CUstream,
    ) -> Status {
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcHost: null(),
            srcDevice: Self::pointer(from.0),
            srcArray: null_mut(),
            srcPitch: from.1,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstHost: null_mut(),
            dstDevice: Self::pointer(to.0),
            dstArray: null_mut(),
            dstPitch: to.1,
            WidthInBytes: width,
            Height: rows,
        };
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { (self.copy_rows)(&copy, stream) }
    }
}
