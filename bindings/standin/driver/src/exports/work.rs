//! Streams, events, memory and launches.

use crate::device::{Device, IN_HOST_TASK, Vendor};
use crate::kernel::{Kernel, Module};
use crate::memory::{self, Kind};
use crate::{
    Failure, Result, refuse,
    streams::{self, streams},
};
use std::ffi::{CStr, c_char};

export_both! { device;
    fn cuStreamCreate | hipStreamCreateWithFlags(out: *mut usize, _: u32) { *out = streams().create(device) }
    fn cuStreamDestroy_v2 | hipStreamDestroy(stream: usize) { streams().destroy(device, stream)? }
    fn cuStreamSynchronize | hipStreamSynchronize(stream: usize) { streams::wait(device, stream)? }
    fn cuStreamWaitEvent | hipStreamWaitEvent(stream: usize, event: usize, _: u32) {
        streams().push_wait(device, stream, event)?
    }
    fn cuLaunchHostFunc | hipLaunchHostFunc(stream: usize, task: extern "C" fn(usize), data: usize) {
        streams().push(device, stream, move || {
            IN_HOST_TASK.set(true);
            task(data);
            IN_HOST_TASK.set(false);
            Ok(())
        })?
    }

    fn cuEventCreate | hipEventCreateWithFlags(out: *mut usize, flags: u32) {
        *out = streams().create_event(device, flags & 2 == 0)
    }
    fn cuEventDestroy_v2 | hipEventDestroy(event: usize) { streams().destroy_event(event)? }
    fn cuEventRecord | hipEventRecord(event: usize, stream: usize) { streams().record(device, event, stream)? }
    fn cuEventQuery | hipEventQuery(event: usize) { streams::query(event)? }
    fn cuEventSynchronize | hipEventSynchronize(event: usize) { streams::wait_event(event)? }
    fn cuEventElapsedTime | hipEventElapsedTime(out: *mut f32, start: usize, end: usize) {
        *out = streams().milliseconds(start, end)?
    }

    fn cuMemAlloc_v2 | hipMalloc(out: *mut usize, bytes: usize) {
        *out = memory::allocate(device, Kind::Device, bytes)?
    }
    fn cuMemAllocManaged | hipMallocManaged(out: *mut usize, bytes: usize, _: u32) {
        *out = memory::allocate(device, Kind::Unified, bytes)?
    }
    fn cuMemHostAlloc | hipHostMalloc(out: *mut usize, bytes: usize, _: u32) {
        *out = memory::allocate(device, Kind::Pinned, bytes)?
    }
    fn cuMemFree_v2 | hipFree(address: usize) { free(device, address, false)? }
    fn cuMemFreeHost | hipHostFree(address: usize) { free(device, address, true)? }
    fn cuMemsetD8Async | hipMemsetD8Async(to: usize, word: u8, count: usize, stream: usize) {
        fill(device, stream, to, word, count)?
    }
    fn cuMemsetD16Async | hipMemsetD16Async(to: usize, word: u16, count: usize, stream: usize) {
        fill(device, stream, to, word, count)?
    }
    fn cuMemsetD32Async | hipMemsetD32Async(to: usize, word: u32, count: usize, stream: usize) {
        fill(device, stream, to, word, count)?
    }

    fn cuModuleLoadData | hipModuleLoadData(out: *mut &'static Module, image: *const u8) {
        *out = Box::leak(Box::new(Module::load(device, image)?))
    }
    fn cuModuleGetFunction | hipModuleGetFunction(out: *mut &'static Kernel, module: &Module, name: *const c_char) {
        *out = Box::leak(Box::new(module.kernel(CStr::from_ptr(name))?))
    }
    fn cuLaunchKernel | hipModuleLaunchKernel(
        kernel: &'static Kernel, blocks: u32, y: u32, z: u32, threads: u32, block_y: u32, block_z: u32,
        shared: u32, stream: usize, params: *const *const u8, extra: usize
    ) {
        if [y, z, block_y, block_z] != [1; 4] || extra != 0 {
            return refuse(Failure::InvalidValue, "only one-dimensional launches are modelled");
        }
        kernel.launch(stream, blocks, threads, shared, params)?
    }
}

export! {
    fn cuMemcpyAsync(to: usize, from: usize, bytes: usize, stream: usize) {
        copy(Vendor::Cuda, stream, [to, bytes], [from, bytes], bytes, 1)?
    }
    fn hipMemcpyAsync(to: usize, from: usize, bytes: usize, _: i32, stream: usize) {
        copy(Vendor::Hip, stream, [to, bytes], [from, bytes], bytes, 1)?
    }
    fn cuMemcpy2DAsync_v2(fields: &[usize; 16], stream: usize) {
        let [_, _, _, _, from, _, from_pitch, _, _, _, _, to, _, to_pitch, width, rows] = *fields;
        copy(Vendor::Cuda, stream, [to, to_pitch], [from, from_pitch], width, rows)?
    }
    fn hipMemcpy2DAsync(
        to: usize, to_pitch: usize, from: usize, from_pitch: usize, width: usize, rows: usize,
        _: i32, stream: usize
    ) {
        copy(Vendor::Hip, stream, [to, to_pitch], [from, from_pitch], width, rows)?
    }
}

fn free(device: Device, address: usize, pinned: bool) -> Result {
    streams::wait_all(device);
    memory::free(address, pinned)
}

/// `to` and `from` are each an address and a pitch.
unsafe fn copy(
    vendor: Vendor,
    stream: usize,
    to: [usize; 2],
    from: [usize; 2],
    width: usize,
    rows: usize,
) -> Result {
    let locate = |[address, pitch]: [usize; 2]| {
        if pitch < width || rows == 0 {
            return refuse(
                Failure::InvalidValue,
                "a copy has no rows, or a pitch below its width",
            );
        }
        Ok((
            memory::for_transfer(address, (rows - 1) * pitch + width, true)?,
            pitch,
        ))
    };
    let (to, from) = (locate(to)?, locate(from)?);
    streams().push(vendor.current()?, stream, move || {
        for row in 0..rows {
            let (to, from) = (to.0 + row * to.1, from.0 + row * from.1);
            if to.abs_diff(from) < width {
                return refuse(Failure::InvalidValue, "the ranges of a copy overlap");
            }
            // SAFETY: the caller keeps both ranges valid until the copy has run.
            unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, width) };
        }
        Ok(())
    })
}

fn fill<T: Copy + Send + 'static>(
    device: Device,
    stream: usize,
    to: usize,
    word: T,
    count: usize,
) -> Result {
    if !to.is_multiple_of(size_of::<T>()) {
        return refuse(Failure::InvalidValue, "a fill is misaligned");
    }
    let to = memory::for_transfer(to, count * size_of::<T>(), false)?;
    streams().push(device, stream, move || {
        // SAFETY: the range is aligned and within an allocation, which is not freed before this runs.
        unsafe { std::slice::from_raw_parts_mut(to as *mut T, count) }.fill(word);
        Ok(())
    })
}
