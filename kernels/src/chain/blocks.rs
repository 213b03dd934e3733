//! Loops over blocks, for code that runs only on a device.

use alpaka::{Acc, device, raw};

/// The threads in a block.
pub(crate) const BLOCK: usize = 256;

/// The threads that share a tile, a constant. Where threads are a CPU's it is one, since warp operations
/// there are slow to run and take minutes to compile.
#[device(unsafe faces)]
pub(crate) unsafe fn tile_threads() -> usize {
    // SAFETY: it is called from a kernel.
    if unsafe { raw::prefers_contiguous() } {
        1
    } else {
        BLOCK
    }
}

/// A block's work, which may hold raw pointers.
struct Work<F>(F);

// SAFETY: it exists only in device code, where each thread has its own.
unsafe impl<F> Sync for Work<F> {}

#[device(unsafe faces)]
impl<F: Fn(usize)> Work<F> {
    fn run(&self, block: usize) {
        (self.0)(block);
    }
}

/// [`raw::for_each_block`] with exactly `wanted` threads, a constant. It fails on a device that has fewer.
#[device(unsafe faces)]
pub(crate) unsafe fn for_each_block(acc: &Acc, blocks: usize, wanted: usize, work: impl Fn(usize)) {
    let work = Work(work);
    // SAFETY: the caller's promise.
    unsafe {
        raw::for_each_block(acc, blocks, wanted, |block| {
            let threads = raw::threads();
            assert!(
                threads == wanted,
                "this algorithm needs blocks of {wanted} threads, and the device gave {threads}"
            );
            work.run(block);
        });
    }
}
