//! Selection on a device: warps vote, and each element goes straight to its place.

use alpaka::ops::Sum;
use alpaka::{Acc, Element, Function, device, raw};

use super::{Job, require_fit};
use crate::chain::blocks::BLOCK;
use crate::chain::device::for_each_link;

/// The elements of each thread. A warp's rows follow one another.
const ROWS: usize = 16;
const TILE: usize = ROWS * BLOCK;

/// What a thread knows once its block has voted on a tile.
struct Votes {
    /// Whether its element in each row is kept.
    kept: [bool; ROWS],
    /// The kept elements of its warp before each of those.
    ranks: [u32; ROWS],
    /// The kept elements of the warps before its own.
    before: u32,
    total: u32,
}

#[device(unsafe faces)]
pub(super) unsafe fn select<
    T: Element,
    K: Element,
    F: Function<K, Output = bool>,
    const PARTITION: bool,
>(
    acc: &Acc,
    job: Job<T, K, F>,
    count: *mut usize,
) {
    let tiles = job.len.div_ceil(TILE);
    // SAFETY: all threads take the same path through the barriers. Each place is checked, and belongs to one element.
    unsafe {
        for_each_link(acc, Sum, 0usize, tiles, |link| {
            let tile = link.tile;
            let put = |index: usize, kept: bool, rank: usize| {
                let (place, end) = if kept {
                    (rank, job.room)
                } else {
                    (job.room + index - rank, job.len)
                };
                if (kept | (PARTITION & (index < job.len))) & (place < end) {
                    *job.output.add(place) = *job.input.add(index);
                }
            };
            let total_of = |tile: usize| walk(job, tile, 0, |_, _, _| {});
            let kept = if raw::prefers_contiguous() {
                walk(job, tile, link.carry(total_of(tile), false, total_of), put)
            } else {
                let votes = vote(job, tile);
                let carry = link.carry(votes.total as usize, false, total_of);
                raw::unrolled(ROWS, (), |_, row| {
                    let rank = carry + (votes.before + votes.ranks[row]) as usize;
                    put(position(tile, row), votes.kept[row], rank);
                });
                carry + votes.total as usize
            };
            if (tile + 1 == tiles) & (raw::thread() == 0) {
                if !PARTITION {
                    *count = kept;
                }
                raw::guard(|| require_fit::<PARTITION>(kept, job.room));
            }
        });
    }
}

/// Calls `visit(index, kept, rank)` along a tile on one thread, and returns the rank at its end.
#[device(unsafe faces)]
unsafe fn walk<T: Element, K: Element, F: Function<K, Output = bool>>(
    job: Job<T, K, F>,
    tile: usize,
    first_rank: usize,
    visit: impl Fn(usize, bool, usize),
) -> usize {
    let mut rank = first_rank;
    for index in tile * TILE..job.len.min((tile + 1) * TILE) {
        let mut kept = false;
        // SAFETY: the index is inside the keys.
        unsafe { raw::guard(|| kept = job.keep.call(*job.keys.add(index))) };
        visit(index, kept, rank);
        rank += kept as usize;
    }
    rank
}

#[device(unsafe faces)]
unsafe fn position(tile: usize, row: usize) -> usize {
    // SAFETY: it is called from a kernel.
    unsafe {
        tile * TILE + (raw::thread() - raw::lane()) * ROWS + row * raw::warp_size() + raw::lane()
    }
}

/// All threads call this.
#[device(unsafe faces)]
unsafe fn vote<T: Element, K: Element, F: Function<K, Output = bool>>(
    job: Job<T, K, F>,
    tile: usize,
) -> Votes {
    // SAFETY: the guard keeps every lane in the ballots, and the barrier lies between the writes and the reads.
    unsafe {
        let (warp, warps) = (raw::thread() / raw::warp_size(), BLOCK / raw::warp_size());
        let totals = raw::shared::<u32>(warps);
        // All loads start before the first is needed.
        let keys: [K; ROWS] =
            std::array::from_fn(|row| *job.keys.add(position(tile, row).min(job.len - 1)));
        let kept: [bool; ROWS] = std::array::from_fn(|row| {
            let mut kept = false;
            raw::guard(|| kept = job.keep.call(keys[row]));
            kept & (position(tile, row) < job.len)
        });
        let (lower_lanes, mut so_far) = ((1u64 << raw::lane()) - 1, 0u32);
        let ranks = kept.map(|kept| {
            let ballot = raw::ballot(kept);
            let rank = so_far + (ballot & lower_lanes).count_ones();
            so_far += ballot.count_ones();
            rank
        });
        if raw::lane() == 0 {
            *totals.add(warp) = so_far;
        }
        raw::barrier();
        let (mut before, mut total) = (0u32, 0u32);
        for other in 0..warps {
            if other == warp {
                before = total;
            }
            total += *totals.add(other);
        }
        Votes {
            kept,
            ranks,
            before,
            total,
        }
    }
}
