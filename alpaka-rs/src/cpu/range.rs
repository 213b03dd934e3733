//! Splitting a launch among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::simd::vectorized_with;
use super::{MAX_THREADS, cost, pool, threads};

/// A share is cut into pieces of at least this long, which idle threads may take over.
const PIECE_NS: f32 = 20_000.0;
const MOST_PIECES: usize = 32;

/// Covers `0..len` with disjoint, non-empty ranges that start at multiples of `granule`, and runs
/// `task` on each, as [`vectorized`](super::vectorized) does.
///
/// The launch runs on as many threads as pay for themselves, judged by this task's earlier launches; a
/// small one is a plain call. Equal lengths split equally, so a thread meets the data that it cached
/// last time, unless it falls behind and another takes over. Nothing is allocated.
///
/// # Panics
///
/// If `task` does: on the caller, once no other thread runs `task`.
#[inline(always)]
pub fn for_each_range(len: usize, granule: usize, task: impl Fn(Range<usize>) + Sync) {
    for_each_range_weighted(len, granule, 1, task);
}

/// As [`for_each_range`], for items whose cost is proportional to `weight`, such as a row's length.
#[inline(always)]
pub fn for_each_range_weighted<F>(len: usize, granule: usize, weight: usize, task: F)
where
    F: Fn(Range<usize>) + Sync,
{
    if len == 0 {
        return;
    }
    let name = run_range::<F> as fn(&F, Range<usize>) as usize;
    let work = len.saturating_mul(weight.max(1)).min(isize::MAX as usize);
    if len <= granule || cost::is_small(name, work) {
        run_range(&task, 0..len);
    } else {
        launch_nearby(name, len, granule.max(1), work, task);
    }
}

/// Moves the task to the top of the stack, where workers prefetch.
#[inline(never)]
fn launch_nearby<F: Fn(Range<usize>) + Sync>(
    name: usize,
    len: usize,
    granule: usize,
    work: usize,
    task: F,
) {
    let task = std::hint::black_box(task);
    launch(name, len, granule, work, &move |range| {
        run_range(&task, range)
    });
}

/// Runs `task(part)` for each part below `parts`, as [`vectorized`](super::vectorized) does, on up to
/// [`threads`] threads however little work there is.
///
/// With `threads()` parts or fewer, part `i` goes to thread `i`, and part 0 to the caller. A busy or
/// late thread's part is run by another, so a part must never wait for one that has not started.
///
/// # Panics
///
/// If `task` does: on the caller, once no other thread runs `task`.
#[inline]
pub fn for_each_part(parts: usize, task: impl Fn(usize) + Sync) {
    let width = parts.min(threads());
    if width > 0 {
        pool::fork(width, &|thread| {
            for part in share(0..parts, thread, width) {
                vectorized_with(
                    &task,
                    #[inline(always)]
                    move |task| task(part),
                );
            }
        });
    }
}

/// The only place where a task is compiled, once per SIMD level.
#[inline(never)]
fn run_range<F: Fn(Range<usize>)>(task: &F, range: Range<usize>) {
    vectorized_with(
        task,
        #[inline(always)]
        move |task| task(range),
    );
}

/// Share `index` of `count` nearly equal ones.
#[inline]
fn share(whole: Range<usize>, index: usize, count: usize) -> Range<usize> {
    let (each, extra) = (whole.len() / count, whole.len() % count);
    let start = |index: usize| whole.start + index * each + index.min(extra);
    start(index)..start(index + 1)
}

fn launch(
    name: usize,
    len: usize,
    granule: usize,
    work: usize,
    task: &(dyn Fn(Range<usize>) + Sync),
) {
    let granules = len.div_ceil(granule);
    let plan = cost::plan(name, work, granules);
    let width = plan.width;
    let run = move |granules: Range<usize>| {
        task(granules.start * granule..granules.end.saturating_mul(granule).min(len))
    };
    if plan.timed {
        let pieces = ((plan.serial_ns / PIECE_NS) as usize).min(granules) / width;
        let total_ns = launch_timed(granules, width, pieces, &run);
        cost::learn(name, work as f32, Duration::from_nanos(total_ns));
        cost::time_a_fork(total_ns);
    } else if width == 1 {
        task(0..len);
    } else {
        pool::fork(width, &move |thread| run(share(0..granules, thread, width)));
    }
}

/// Runs each thread's share in `pieces` pieces, and returns the nanoseconds of all threads together, so
/// that uneven items do not mislead.
// Its large frame would push the task out of the reach of the workers' prefetch.
#[inline(never)]
fn launch_timed(
    granules: usize,
    width: usize,
    pieces: usize,
    run: &(dyn Fn(Range<usize>) + Sync),
) -> u64 {
    let pieces = (width > 1 && pieces > 1).then(|| Pieces::new(width, pieces.min(MOST_PIECES)));
    let pieces = pieces.as_ref();
    let total_ns = &AtomicU64::new(0);
    pool::fork(width, &move |thread| {
        let start = Instant::now();
        let share_of = |owner| share(0..granules, owner, width);
        match pieces {
            Some(pieces) => pieces.drain(thread, |owner, piece| {
                run(share(share_of(owner), piece, pieces.each))
            }),
            None => run(share_of(thread)),
        }
        total_ns.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    });
    total_ns.load(Relaxed)
}

/// Which pieces of each thread's share are taken. The owner takes them from the front and the others
/// from the back, so that most stay where they were in the last launch.
struct Pieces {
    /// Per thread, the first free piece in the high byte, and the end of the free ones in the low.
    free: [AtomicU16; MAX_THREADS],
    width: usize,
    each: usize,
}

impl Pieces {
    fn new(width: usize, each: usize) -> Self {
        Self {
            free: std::array::from_fn(|_| AtomicU16::new(each as u16)),
            width,
            each,
        }
    }

    /// Calls `run(owner, piece)` for `thread`'s own pieces, then for any that others have left.
    fn drain(&self, thread: usize, run: impl Fn(usize, usize)) {
        for owner in (thread..self.width).chain(0..thread) {
            let take = |free: u16| {
                let [first, end] = free.to_be_bytes();
                (first < end).then(|| {
                    if owner == thread {
                        free + 0x100
                    } else {
                        free - 1
                    }
                })
            };
            while let Ok(free) = self.free[owner].try_update(Relaxed, Relaxed, take) {
                let [first, end] = free.to_be_bytes();
                run(owner, if owner == thread { first } else { end - 1 }.into());
            }
        }
    }
}
