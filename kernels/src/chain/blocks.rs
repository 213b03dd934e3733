//! Loops over blocks, for code that runs only on a device.

use alpaka::{Acc, device, raw};

/// The threads in a block.
pub(crate) const BLOCK: usize = 256;
/// Debug builds take tiles in swapped pairs, so that every test meets tiles that are late.
const SWAPS_TILES: bool = cfg!(debug_assertions);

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

/// Runs `work(tile)` for each tile on a block of [`tile_threads`]. Tiles start nearly in order.
#[device(unsafe faces)]
pub(crate) unsafe fn for_each_tile(acc: &Acc, tiles: usize, work: impl Fn(usize)) {
    // SAFETY: the barrier lies between the write and the reads, and the last ticket's taker resets the counter.
    unsafe {
        let (started, shared_ticket) = (raw::zeroed_scratch::<u32>(1), raw::shared::<u32>(1));
        for_each_block(acc, tiles, tile_threads(), |_| {
            if raw::thread() == 0 {
                let ticket = raw::atomic_add(started, 1);
                if ticket as usize + 1 == tiles {
                    raw::atomic_store(started, 0);
                }
                *shared_ticket = ticket;
            }
            raw::barrier();
            let ticket = *shared_ticket as usize;
            let swapped = SWAPS_TILES & ((ticket ^ 1) < tiles);
            work(if swapped { ticket ^ 1 } else { ticket });
        });
    }
}
