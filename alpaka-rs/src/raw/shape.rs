//! Launches of an explicit shape, in one to four dimensions.

use super::{for_each_block, guard, thread, threads};
use crate::lang::{position_count, unflatten};
use crate::{Acc, device};

/// One block of [`for_each_block_in`].
#[derive(Clone, Copy, Debug)]
pub struct Block<const D: usize> {
    /// Its position in the grid: CUDA's `blockIdx`, with `x` last.
    pub index: [usize; D],
    /// The extents that were asked for it: CUDA's `blockDim`.
    pub shape: [usize; D],
}

/// As [`for_each_block`], for a `grid` of blocks that each have `shape`, a constant.
///
/// ```
/// use alpaka::{prelude::*, raw};
///
/// /// Reverses each run of 32 elements.
/// #[kernel]
/// fn reverse_runs(acc: &Acc, data: ViewMut<u32>) {
///     // SAFETY: each block has its own run, and a barrier parts the reads from the writes.
///     unsafe {
///         raw::for_each_block_in(acc, [data.len() / 32], [32], move |block| {
///             let first = 32 * block.index[0];
///             raw::with_shared(32, |run: *mut u32| {
///                 block.for_each_thread(|[t]| *run.add(t) = *data.get_unchecked_mut(first + t));
///                 raw::barrier();
///                 block.for_each_thread(|[t]| *data.get_unchecked_mut(first + t) = *run.add(31 - t));
///             });
///         });
///     }
/// }
///
/// let mut data: Vec<u32> = (0..64).collect();
/// Queue::cpu()?.launch(reverse_runs(&mut data))?;
/// assert_eq!(data[30..34], [1, 0, 63, 62]);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[device]
#[track_caller]
pub unsafe fn for_each_block_in<const D: usize>(
    acc: &Acc,
    grid: [usize; D],
    shape: [usize; D],
    work: impl Fn(Block<D>) + Sync,
) {
    let (blocks, threads) = (position_count(grid), position_count(shape));
    // SAFETY: the caller's promise.
    unsafe {
        for_each_block(acc, blocks, threads.max(1), move |block| {
            let index = unflatten(grid, block);
            work(Block { index, shape });
        });
    }
}

#[device]
impl<const D: usize> Block<D> {
    /// Calls `work` with each position in the block's shape: CUDA's `threadIdx`, with `x` last.
    ///
    /// Row-major position `p` runs on thread `p % threads()`, so on `Cpu` this is a loop. It is a [`guard`],
    /// and no barrier follows.
    pub unsafe fn for_each_thread(&self, mut work: impl FnMut([usize; D])) {
        let shape = self.shape;
        let len = position_count(shape);
        // SAFETY: the caller's promise.
        unsafe {
            guard(|| {
                for position in (thread()..len).step_by(threads().max(1)) {
                    work(unflatten(shape, position));
                }
            });
        }
    }
}
