//! Loops over blocks, for code that runs only on a device.

use alpaka::{Acc, device, raw};

/// The threads in a block.
pub(crate) const BLOCK: usize = 256;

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

/// [`raw::for_each_block`] with exactly [`BLOCK`] threads. It fails on a device that has fewer.
#[device(unsafe faces)]
pub(crate) unsafe fn for_each_block(acc: &Acc, blocks: usize, work: impl Fn(usize)) {
    let work = Work(work);
    // SAFETY: the caller's promise.
    unsafe {
        raw::for_each_block(acc, blocks, BLOCK, |block| {
            let threads = raw::threads();
            assert!(
                threads == BLOCK,
                "this algorithm needs blocks of {} threads, and the device gave {threads}",
                BLOCK
            );
            work.run(block);
        });
    }
}
