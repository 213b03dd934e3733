//! The scan on a device: a block holds a tile in registers while it learns the tile's prefix.

use alpaka::{Acc, Element, Operator, device, raw};

use super::{GROUP, Job, TILE, group_outputs, scan_group};
use crate::chain::blocks::BLOCK;
use crate::chain::device::{for_each_link, join};

/// The groups of each thread. They lie a block's width apart.
const ROWS: usize = TILE / GROUP / BLOCK;
/// The levels of a tile's tree.
const LEVELS: usize = (TILE / GROUP).ilog2() as usize;

/// A thread's part of a tile's tree. Position `i` of a level holds the total of the largest subtree that
/// ends at `i`.
struct Tree<A> {
    groups: [[A; GROUP]; ROWS],
    /// The level of groups, one to a lane.
    lanes: [A; ROWS],
    /// The level of whole warps, in shared memory.
    warps: *mut A,
    total: A,
}

#[device(unsafe faces)]
pub(super) unsafe fn scan<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    job: Job<T, O>,
    initial: T::Accumulator,
) {
    let (op, tiles) = (job.op, job.len.div_ceil(TILE));
    // SAFETY: all threads take the same path, and each writes its own groups once they have been published.
    unsafe {
        let in_place = job.input as usize == job.output as usize;
        for_each_link(acc, op, initial, tiles, |link| {
            let tile = link.tile;
            let total_of = |tile: usize| walk::<T, O, false>(job, tile, initial);
            if raw::prefers_contiguous() {
                walk::<T, O, true>(job, tile, link.carry(total_of(tile), in_place, total_of));
            } else {
                let tree = climb(job, tile);
                let carry = link.carry(tree.total, in_place, total_of);
                raw::unrolled(ROWS, (), |_, row| {
                    let prefix = descend(op, &tree, row, carry);
                    store_group(job, group_start(tile, row), prefix, tree.groups[row]);
                });
            }
        });
    }
}

/// The group at `start`, padded with the identity.
#[device(unsafe faces)]
unsafe fn load_group<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    start: usize,
) -> [T::Accumulator; GROUP] {
    let mut values = [job.op.identity(); GROUP];
    // SAFETY: the sweep stops at the input's end.
    unsafe {
        raw::sweep(start, 1, 0, GROUP, job.len, |lane, index| {
            values[lane] = (*raw::element(job.input, index, job.len)).widen();
        });
    }
    values
}

/// Writes the outputs of the group at `start`.
#[device(unsafe faces)]
unsafe fn store_group<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    start: usize,
    prefix: T::Accumulator,
    scanned: [T::Accumulator; GROUP],
) {
    let (op, counted) = (job.op, if job.exclusive { 0 } else { 1 });
    // SAFETY: the sweep stops at the output's end, and holds no barrier.
    unsafe {
        let outputs = group_outputs(prefix, scanned, job.exclusive, |a, b| join(op, a, b));
        raw::guard(|| {
            raw::sweep(start, 1, 0, GROUP, job.len, |lane, index| {
                let value = T::narrow(op.finish(outputs[lane], index + counted));
                *raw::element(job.output, index, job.len) = value;
            });
        });
    }
}

/// Walks a tile's tree on one thread, and returns its total. If `WRITES`, the outputs follow from `carry`.
#[device(unsafe faces)]
unsafe fn walk<T: Element, O: Operator<T::Accumulator>, const WRITES: bool>(
    job: Job<T, O>,
    tile: usize,
    carry: T::Accumulator,
) -> T::Accumulator {
    let (op, mut prefix) = (job.op, carry);
    // SAFETY: a group's number has at most `LEVELS` bits, and a level is read only after it was written.
    unsafe {
        // For each level, the prefix and the total of a left child whose sibling is not complete.
        let prefixes = raw::shared::<T::Accumulator>(LEVELS + 1);
        let totals = raw::shared::<T::Accumulator>(LEVELS + 1);
        for group in 0..TILE / GROUP {
            let (start, completed) = (tile * TILE + group * GROUP, group.trailing_ones() as usize);
            let scanned = scan_group(load_group(job, start), |a, b| join(op, a, b));
            let total = raw::unrolled(LEVELS, scanned[GROUP - 1], |total, level| {
                if level < completed {
                    join(op, *totals.add(level), total)
                } else {
                    total
                }
            });
            *totals.add(completed) = total;
            if WRITES {
                store_group(job, start, prefix, scanned);
                let first = if completed > 0 {
                    *prefixes.add(completed - 1)
                } else {
                    prefix
                };
                *prefixes.add(completed) = first;
                prefix = join(op, first, total);
            }
        }
        *totals.add(LEVELS)
    }
}

#[device(unsafe faces)]
unsafe fn group_start(tile: usize, row: usize) -> usize {
    // SAFETY: it is called from a kernel.
    tile * TILE + (row * BLOCK + unsafe { raw::thread() }) * GROUP
}

/// Loads a tile, and builds its tree from the leaves up. All threads call this.
#[device(unsafe faces)]
unsafe fn climb<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    tile: usize,
) -> Tree<T::Accumulator> {
    let op = job.op;
    // SAFETY: a barrier follows each level that is in shared memory.
    unsafe {
        let (thread, lane, width) = (raw::thread(), raw::lane(), raw::warp_size());
        let count = TILE / GROUP / width;
        let warps = raw::shared::<T::Accumulator>(count);
        let loaded: [[T::Accumulator; GROUP]; ROWS] =
            std::array::from_fn(|row| load_group(job, group_start(tile, row)));
        let groups = loaded.map(|values| scan_group(values, |a, b| join(op, a, b)));
        let lanes: [T::Accumulator; ROWS] = std::array::from_fn(|row| {
            let node = raw::unrolled(LEVELS, groups[row][GROUP - 1], |node, level| {
                let half = 1usize << level;
                if half >= width {
                    return node;
                }
                let left = raw::shuffle_up(node, half);
                if (lane + 1) & (2 * half - 1) == 0 {
                    join(op, left, node)
                } else {
                    node
                }
            });
            if lane + 1 == width {
                *warps.add((row * BLOCK + thread) / width) = node;
            }
            node
        });
        raw::barrier();
        raw::unrolled(LEVELS, (), |_, level| {
            let half = 1usize << level;
            if half < count {
                for at in ((thread + 1) * 2 * half - 1..count).step_by(BLOCK * 2 * half) {
                    *warps.add(at) = join(op, *warps.add(at - half), *warps.add(at));
                }
                raw::barrier();
            }
        });
        let total = *warps.add(count - 1);
        Tree {
            groups,
            lanes,
            warps,
            total,
        }
    }
}

/// The prefix of this thread's group in `row`, from the root down. All threads call this.
#[device(unsafe faces)]
unsafe fn descend<A: Element, O: Operator<A>>(op: O, tree: &Tree<A>, row: usize, carry: A) -> A {
    // SAFETY: a left sibling lies inside the tile, and inside the warp where it is narrower than one.
    unsafe {
        let (group, width) = (row * BLOCK + raw::thread(), raw::warp_size());
        raw::unrolled(LEVELS, carry, |prefix, depth| {
            let half = 1usize << (LEVELS - 1 - depth);
            let end_of_left = (group & !half) | (half - 1);
            let left = if half < width {
                raw::shuffle(tree.lanes[row], end_of_left % width)
            } else {
                *tree.warps.add(end_of_left / width)
            };
            if group & half == 0 {
                prefix
            } else {
                join(op, prefix, left)
            }
        })
    }
}
