//! Blocks and their threads.

use crate::{Acc, cpu, device};

/// Declares functions that have a fixed answer on `Cpu`, and are an intrinsic elsewhere.
macro_rules! queries {
    ($($(#[$doc:meta])* fn $name:ident() -> $ty:ty = $host:expr;)*) => {$(
        $(#[$doc])*
        #[device(unsafe)]
        pub unsafe fn $name() -> $ty {
            if on_host!() { $host } else { intrinsic!($name()) }
        }
    )*};
}
pub(super) use queries;

queries! {
    /// This thread's position in its block.
    fn thread() -> usize = 0;
    /// The threads in a block.
    fn threads() -> usize = 1;
    /// The bytes that a thread loads best at once: [`HardwareTraits::simd_bytes`](crate::HardwareTraits). A constant
    /// on every device but `Cpu`.
    fn vector_bytes() -> usize = cpu::simd_bytes();
    /// Whether a thread works best on neighbouring elements, as on a CPU. A constant.
    fn prefers_contiguous() -> bool = true;
}

/// Waits for all threads of the block, and makes their writes visible to each other.
#[device(unsafe)]
pub unsafe fn barrier() {
    if on_host!() {
    } else {
        intrinsic!(barrier())
    }
}

macro_rules! fences {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[device(unsafe)]
        pub unsafe fn $name() {
            if on_host!() {
                std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            } else {
                intrinsic!($name())
            }
        }
    )*};
}

fences! {
    /// Orders this thread's earlier accesses before its later ones, as its block sees them.
    fence_block
    /// Orders this thread's earlier accesses before its later ones, as its device sees them.
    fence_device
    /// Orders this thread's earlier accesses before its later ones, as the host sees them too.
    fence_system
}

/// Runs `work(block)` for each block below `blocks`, in parallel and in no order, on all threads of a block.
///
/// A block gets `threads` threads, a constant, or as many as the device allows if that is fewer. If a kernel
/// asks for several sizes, all its loops get the largest. So read [`threads`], which in a kernel with warp
/// operations is a multiple of [`warp_size`](super::warp_size). A barrier follows each block's work.
#[device(unsafe)]
pub unsafe fn for_each_block(
    acc: &Acc,
    blocks: usize,
    threads: usize,
    work: impl Fn(usize) + Sync,
) {
    if on_host!() {
        let _ = (acc, threads);
        cpu::for_each_range(blocks, 1, move |range| {
            for block in range {
                work(block);
            }
        });
    } else {
        let (first, launched, has_all) = request(blocks, threads);
        take_turns(first, blocks, launched, has_all, |block| {
            guard(|| work(block));
            barrier();
        });
    }
}

/// Runs `work(item)` once for each item below `items`, each on one thread, in blocks of about `threads`, a
/// constant. The device's index mapping says which thread gets which. `work` holds no barrier or warp operation.
#[device(unsafe)]
pub unsafe fn spread(acc: &Acc, items: usize, threads: usize, work: impl Fn(usize) + Sync) {
    if on_host!() {
        // SAFETY: a block is one thread here.
        unsafe { for_each_block(acc, items, threads, work) }
    } else {
        // A CPU runs a block's threads in turn, so more of them would only cut its range into pieces.
        let threads = if prefers_contiguous() { 1 } else { threads };
        let (block, blocks, has_all) = request(items.div_ceil(threads), threads);
        let (rank, ranks) = (block * self::threads() + thread(), blocks * self::threads());
        guard(|| {
            if prefers_contiguous() {
                let share = items.div_ceil(ranks.max(1));
                for item in rank * share..items.min((rank + 1) * share) {
                    work(item);
                }
            } else {
                take_turns(rank, items, ranks, has_all, |item| work(item));
            }
        });
    }
}

/// Calls `work` for every `step`th number from `first` up to `end`. If that is at most `once`, a constant, there
/// is no loop, round which a compiler would keep values in registers.
#[device(unsafe faces)]
fn take_turns(first: usize, end: usize, step: usize, once: bool, work: impl Fn(usize)) {
    if !once {
        for turn in (first..end).step_by(step.max(1)) {
            work(turn);
        }
    } else if first < end {
        work(first);
    }
}

/// Asks the host for a launch of this size. Returns this block's position, the blocks launched, and as a constant
/// whether those are sure to be enough.
///
/// The host works `blocks` out from the kernel's arguments where it can, and else fills the device.
#[device(unsafe faces)]
unsafe fn request(blocks: usize, threads: usize) -> (usize, usize, bool) {
    let has_all: bool = intrinsic!(request(blocks, threads));
    (intrinsic!(block()), intrinsic!(blocks()), has_all)
}

/// Runs `work`. On a device, a check that fails inside it is recorded and ends only `work`.
#[device(unsafe)]
pub unsafe fn guard(work: impl FnOnce()) {
    if on_host!() {
        work();
    } else {
        intrinsic!(guard(work))
    }
}
