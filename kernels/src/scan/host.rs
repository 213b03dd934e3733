//! The scan on `Cpu`.
//!
//! One thread walks each tile's tree in a single pass. Several threads first total a chunk, which brings it
//! into their cache, pass the running total on, and then scan it.

use std::mem::MaybeUninit;
use std::ops::Range;

use alpaka::{Element, Operator, cpu};

use super::{GROUP, Job, TILE, group_outputs, scan_group};
use crate::chain::host::Relay;
use crate::vectors::prefetch;

/// The elements in one step of the walk: a subtree of eight groups.
const STEP: usize = 8 * GROUP;
/// The most tiles in a chunk.
const CHUNK_TILES: usize = 8;
/// The most bytes in a chunk of more than one tile. Two chunks should fit the second-level cache.
const CHUNK_BYTES: usize = 128 << 10;
/// Fewer tiles than this do not repay a second thread and a second pass.
const PARALLEL_TILES: usize = 8;

/// How to treat memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    /// Whether to write past the caches.
    pub(super) streaming: bool,
    /// How many elements further on this thread will probably read next, or 0 not to fetch them.
    ahead: usize,
}

/// A way to do the arithmetic of steps.
pub(super) trait Steps<T: Element, O: Operator<T::Accumulator>> {
    /// One accumulator, in whatever form is fastest to use.
    type Wide: Copy;
    /// What can be worked out of a step before its prefix is known.
    type Begun;

    unsafe fn widen(value: T::Accumulator) -> Self::Wide;
    unsafe fn join(op: O, left: Self::Wide, right: Self::Wide) -> Self::Wide;

    /// Starts on the whole step at `at`. Done a step early, this overlaps two long chains of latencies.
    unsafe fn begin(job: Job<T, O>, at: usize) -> Self::Begun;

    /// Scans the whole step at `at` in the job, which is `position` in the input, and returns its total.
    unsafe fn scan_step(
        job: Job<T, O>,
        at: usize,
        position: usize,
        begun: Self::Begun,
        prefix: Self::Wide,
        streaming: bool,
    ) -> Self::Wide;
}

/// # Safety
///
/// The memory is as [`Job`] says.
#[inline]
pub(super) unsafe fn scan<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    initial: T::Accumulator,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if job.len < PARALLEL_TILES * TILE {
            scan_range(job, 0..job.len, initial, Traffic::default());
        } else {
            scan_large(job, initial);
        }
    }
}

unsafe fn scan_large<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    initial: T::Accumulator,
) {
    let (threads, tiles) = (cpu::threads(), job.len.div_ceil(TILE));
    let bytes = job.len.saturating_mul(size_of::<T>());
    let streaming = job.input != job.output && bytes > cpu::streaming_threshold() / 2;
    if threads == 1 {
        // SAFETY: the caller's promise.
        return unsafe {
            scan_range(
                job,
                0..job.len,
                initial,
                Traffic {
                    streaming,
                    ahead: 0,
                },
            )
        };
    }
    let fitting = (CHUNK_BYTES / (TILE * size_of::<T>().max(1))).clamp(1, CHUNK_TILES);
    // As few chunks as fit the cache and give each thread as many.
    let each = tiles.div_ceil(tiles.div_ceil(fitting).next_multiple_of(threads));
    let (chunks, op) = (tiles.div_ceil(each), job.op);
    let ahead = if bytes > cpu::cache_sizes().l2 {
        threads * each * TILE
    } else {
        0
    };
    Relay::run(chunks, initial, &move |chunk, relay| {
        let (job, start) = (job, chunk * each * TILE);
        // Nobody needs the total of the last chunk, which alone may be ragged.
        let wanted = if chunk + 1 < chunks { each } else { 0 };
        let mut totals = [op.identity(); CHUNK_TILES];
        for (tile, total) in totals[..wanted].iter_mut().enumerate() {
            // SAFETY: the tile is whole, and only this thread writes it.
            *total = unsafe { tile_total(op, job.input.add(start + tile * TILE)) };
        }
        let add = |carry| {
            totals[..wanted]
                .iter()
                .fold(carry, |a, b| op.combine(a, *b))
        };
        if let Some(carry) = relay.advance(chunk, add) {
            let range = start..job.len.min(start + each * TILE);
            // SAFETY: the chunk is this thread's.
            unsafe { scan_range(job, range, carry, Traffic { streaming, ahead }) };
        }
    });
}

/// Scans `range`, which starts a tile whose prefix is `carry`.
unsafe fn scan_range<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    range: Range<usize>,
    carry: T::Accumulator,
    traffic: Traffic,
) {
    #[cfg(target_arch = "x86_64")]
    if const { matches!(size_of::<T>(), 4 | 8) } && crate::vectors::fits_avx2::<T>() {
        // SAFETY: the caller's promise, and the test above.
        return unsafe { super::avx2::scan_range(job, range, carry, traffic) };
    }
    cpu::vectorized(
        #[inline(always)]
        // SAFETY: the caller's promise.
        move || unsafe { walk::<T, O, Portable>(job, range, carry, traffic) },
    );
}

/// [`scan_range`] with the arithmetic of `G`.
#[inline(always)]
pub(super) unsafe fn walk<T: Element, O: Operator<T::Accumulator>, G: Steps<T, O>>(
    job: Job<T, O>,
    range: Range<usize>,
    carry: T::Accumulator,
    traffic: Traffic,
) {
    let (op, steps) = (job.op, range.len() / STEP);
    // SAFETY: whole steps lie inside the range, and the ragged one works on a copy. An entry of `pending` is
    // read only where the step's number has a bit set, and an earlier step has then written it.
    unsafe {
        // For each level, the prefix and the total of a left child whose sibling is not complete.
        let mut pending =
            [MaybeUninit::<(G::Wide, G::Wide)>::uninit(); (TILE / STEP).ilog2() as usize + 1];
        let mut prefix = G::widen(carry);
        let mut next = (steps > 0).then(
            #[inline(always)]
            || G::begin(job, range.start),
        );
        for step in 0..steps {
            let at = range.start + step * STEP;
            if traffic.ahead > 0 {
                let coming = job
                    .input
                    .wrapping_add(at + traffic.ahead)
                    .cast::<[u8; 64]>();
                for line in 0..(STEP * size_of::<T>()).div_ceil(64) {
                    prefetch(coming.wrapping_add(line));
                }
            }
            let following = G::begin(job, if step + 1 < steps { at + STEP } else { at });
            let Some(begun) = next.replace(following) else {
                break;
            };
            let mut total = G::scan_step(job, at, at, begun, prefix, traffic.streaming);
            if !O::EXACT {
                let completed = (step % (TILE / STEP)).trailing_ones() as usize;
                for sibling in &pending[..completed] {
                    let (start, left) = sibling.assume_init();
                    (prefix, total) = (start, G::join(op, left, total));
                }
                pending[completed].write((prefix, total));
            }
            prefix = G::join(op, prefix, total);
        }
        let (at, rest) = (range.start + steps * STEP, range.len() % STEP);
        if rest > 0 {
            let mut copy = [T::narrow(op.identity()); STEP];
            let output = copy.as_mut_ptr();
            output.copy_from_nonoverlapping(job.input.add(at), rest);
            let padded = Job {
                input: output,
                output,
                ..job
            };
            G::scan_step(padded, 0, at, G::begin(padded, 0), prefix, false);
            output.copy_to_nonoverlapping(job.output.add(at), rest);
        }
    }
}

/// Step 2 of the order for eight groups with these `totals`: the prefix of each, and the total of all.
#[inline(always)]
pub(super) fn subtree<W: Copy>(prefix: W, totals: [W; 8], join: impl Fn(W, W) -> W) -> ([W; 8], W) {
    let [a, b, c, d, e, f, g, h] = totals;
    let (ab, ef) = (join(a, b), join(e, f));
    let (left, right) = (join(ab, join(c, d)), join(ef, join(g, h)));
    let (second, third) = (join(prefix, ab), join(prefix, left));
    let fourth = join(third, ef);
    let prefixes = [
        prefix,
        join(prefix, a),
        second,
        join(second, c),
        third,
        join(third, e),
        fourth,
        join(fourth, g),
    ];
    (prefixes, join(left, right))
}

/// The total of the whole tile at `start`.
unsafe fn tile_total<T: Element, O: Operator<T::Accumulator>>(
    op: O,
    start: *const T,
) -> T::Accumulator {
    // SAFETY: the caller's promise.
    let tile = unsafe { &*start.cast::<[T; TILE]>() };
    #[cfg(target_arch = "x86_64")]
    if const { matches!(size_of::<T>(), 4 | 8) } && crate::vectors::fits_avx2::<T>() {
        // SAFETY: the test above.
        return unsafe { super::avx2::tile_total(op, tile) };
    }
    cpu::vectorized(
        #[inline(always)]
        move || {
            let mut totals = [op.identity(); TILE / GROUP];
            for (total, group) in totals.iter_mut().zip(tile.as_chunks::<GROUP>().0) {
                *total = pair_up(op, &mut group.map(T::widen));
            }
            pair_up(op, &mut totals)
        },
    )
}

/// The root of the tree of neighbouring pairs over a power of two of values, which it overwrites.
#[inline(always)]
pub(super) fn pair_up<A: Element>(op: impl Operator<A>, values: &mut [A]) -> A {
    for level in 1..=values.len().ilog2() {
        for pair in 0..values.len() >> level {
            values[pair] = op.combine(values[2 * pair], values[2 * pair + 1]);
        }
    }
    values[0]
}

/// Steps of any type, on any processor.
struct Portable;

impl<T: Element, O: Operator<T::Accumulator>> Steps<T, O> for Portable {
    type Wide = T::Accumulator;
    type Begun = ();

    #[inline(always)]
    unsafe fn begin(_: Job<T, O>, _: usize) {}

    #[inline(always)]
    unsafe fn widen(value: Self::Wide) -> Self::Wide {
        value
    }

    #[inline(always)]
    unsafe fn join(op: O, left: Self::Wide, right: Self::Wide) -> Self::Wide {
        op.combine(left, right)
    }

    #[inline(always)]
    unsafe fn scan_step(
        job: Job<T, O>,
        at: usize,
        position: usize,
        (): (),
        prefix: Self::Wide,
        _: bool,
    ) -> Self::Wide {
        let (op, counted) = (job.op, position + usize::from(!job.exclusive));
        let join = |left, right| op.combine(left, right);
        let (mut groups, mut totals) = ([[prefix; GROUP]; 8], [prefix; 8]);
        for (index, (group, total)) in groups.iter_mut().zip(&mut totals).enumerate() {
            // SAFETY: the caller gives a whole step.
            let [a, b, c, d] = unsafe { *job.input.add(at + index * GROUP).cast::<[T; GROUP]>() };
            *group = scan_group([a.widen(), b.widen(), c.widen(), d.widen()], join);
            *total = group[GROUP - 1];
        }
        let (prefixes, total) = subtree(prefix, totals, join);
        for (index, (group, prefix)) in groups.into_iter().zip(prefixes).enumerate() {
            for (lane, value) in group_outputs(prefix, group, job.exclusive, join)
                .into_iter()
                .enumerate()
            {
                let offset = index * GROUP + lane;
                // SAFETY: as above.
                unsafe {
                    *job.output.add(at + offset) = T::narrow(op.finish(value, counted + offset))
                };
            }
        }
        total
    }
}
