//! What particle codes are made of: maths, random numbers, atomics, structs of buffers and the unsafe tier.

mod atomics;
mod buffers;
#[cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]
mod lacking;
mod maths;
mod random;
mod raw;

use alpaka::Result;
use alpaka::prelude::*;

/// Launches a kernel that fills `len` zeroed elements, and returns them.
fn output<T: Element>(
    queue: &Queue,
    len: usize,
    launch: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut out = queue.zeros(len)?;
    launch(&mut out)?;
    queue.download(&out)
}
