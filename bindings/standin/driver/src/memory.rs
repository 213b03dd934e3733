//! Allocations. A device pointer leads to inaccessible pages, and the data lies behind those.

use crate::device::{Device, MEMORY_BYTES};
use crate::os::{self, PAGE};
use crate::{Failure, Result, lock, refuse};
use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Unified,
}

#[derive(Clone, Copy)]
struct Allocation {
    kind: Kind,
    device: Device,
    address: usize,
    bytes: usize,
    /// The distance from an address to its data.
    shift: usize,
    mapping: (usize, usize),
}

static ALLOCATIONS: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

pub fn allocate(device: Device, kind: Kind, bytes: usize) -> Result<usize> {
    if bytes == 0 {
        return refuse(Failure::InvalidValue, "an allocation of no bytes");
    } else if bytes > MEMORY_BYTES {
        return Err(Failure::OutOfMemory);
    }
    let open = bytes.next_multiple_of(PAGE);
    let shift = if kind == Kind::Device { open + PAGE } else { 0 };
    let closed = shift + PAGE;
    let start = os::map_guarded(closed, open).ok_or(Failure::OutOfMemory)?;
    // As close to the closing guard page as the promised alignment allows.
    let data = start + closed + open - bytes.next_multiple_of(256);
    // SAFETY: the range was just mapped. The rest of a huge one is left untouched, and so free.
    unsafe { (data as *mut u8).write_bytes(0xcd, bytes.min(16 << 20)) };
    let (address, mapping) = (data - shift, (start, closed + open + PAGE));
    lock(&ALLOCATIONS).insert(
        address,
        Allocation {
            kind,
            device,
            address,
            bytes,
            shift,
            mapping,
        },
    );
    Ok(address)
}

pub fn free(address: usize, pinned: bool) -> Result {
    match lock(&ALLOCATIONS).remove(&address) {
        Some(Allocation { kind, mapping, .. }) if (kind == Kind::Pinned) == pinned => {
            // SAFETY: `allocate` mapped this range, and it is no longer listed.
            unsafe { os::munmap(mapping.0, mapping.1) };
            Ok(())
        }
        _ => refuse(
            Failure::InvalidValue,
            format!("{address:#x} cannot be freed by this call"),
        ),
    }
}

/// The allocation whose mapping holds `address`.
fn find(address: usize) -> Option<Allocation> {
    let allocations = lock(&ALLOCATIONS);
    let (_, found) = allocations.range(..=address).next_back()?;
    (address < found.mapping.0 + found.mapping.1).then_some(*found)
}

/// Where a copy or fill finds `bytes` at `address`. Only a copy may use ordinary host memory.
pub fn for_transfer(address: usize, bytes: usize, allow_ordinary: bool) -> Result<usize> {
    match find(address) {
        Some(found) if address + bytes <= found.address + found.bytes => Ok(address + found.shift),
        None if allow_ordinary && address != 0 => Ok(address),
        _ => refuse(
            Failure::InvalidValue,
            format!("{bytes} bytes at {address:#x} are not within an allocation"),
        ),
    }
}

/// Where a kernel on `device` finds `address`. What it may not touch leads to the null page.
pub fn for_kernel(address: usize, device: Device) -> usize {
    let reachable = |found: &Allocation| match found.kind {
        Kind::Device => found.device == device,
        Kind::Pinned | Kind::Unified => found.device.vendor == device.vendor,
    };
    find(address)
        .filter(reachable)
        .map_or(address % PAGE, |found| address + found.shift)
}
