//! The devices, and which of them a thread is using.

use crate::{Failure, Result, refuse};
use std::cell::Cell;

pub const PER_VENDOR: i32 = 2;
pub const COMPUTE_UNITS: i32 = 4;
pub const MAX_THREADS: u32 = 1024;
pub const MEMORY_BYTES: usize = 16 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Cuda,
    Hip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    pub vendor: Vendor,
    pub index: i32,
}

thread_local! {
    /// Whether this thread is running a host task, which may not call the driver.
    pub static IN_HOST_TASK: Cell<bool> = const { Cell::new(false) };
    static CURRENT: [Cell<Option<Device>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

impl Vendor {
    pub fn device(self, index: i32) -> Result<Device> {
        let device = Device {
            vendor: self,
            index,
        };
        (0..PER_VENDOR)
            .contains(&index)
            .then_some(device)
            .ok_or(Failure::InvalidDevice)
    }

    pub fn current(self) -> Result<Device> {
        match CURRENT.with(|current| current[self as usize].get()) {
            _ if IN_HOST_TASK.get() => {
                refuse(Failure::InvalidContext, "a host task called the driver")
            }
            Some(device) => Ok(device),
            None => refuse(Failure::InvalidContext, "this thread has no current device"),
        }
    }
}

impl Device {
    pub fn make_current(self) {
        CURRENT.with(|current| current[self.vendor as usize].set(Some(self)));
    }

    pub fn name(self) -> String {
        format!(
            "{:?} stand-in {} (warps of {})",
            self.vendor,
            self.index,
            self.warp_size()
        )
    }

    pub fn warp_size(self) -> u32 {
        if self.vendor == Vendor::Hip && self.index == 0 {
            64
        } else {
            32
        }
    }

    pub fn shared_bytes(self) -> usize {
        if self.vendor == Vendor::Hip {
            64 << 10
        } else {
            48 << 10
        }
    }
}
