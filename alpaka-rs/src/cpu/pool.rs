//! Forking over rayon's workers, and joining.
//!
//! Entering a rayon pool from outside costs over 10 µs and idles the caller. So each worker of a
//! private pool serves a [`Slot`], and a launch fans out over the slots as a binary tree whose root is
//! the caller. Thread `i` of every launch is then the same worker, and the depth is log₂ of the width.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::slot::Slot;
use super::threads::{MAX_THREADS, threads};
use crate::sync::lock;

/// Thread `i`'s slot. Thread 0 is the caller, and has none.
static SLOTS: [OnceLock<&'static Slot>; MAX_THREADS] = [const { OnceLock::new() }; MAX_THREADS];

/// As much as a main thread has, so that a task that fits on the caller fits on a worker.
const STACK_BYTES: usize = 8 << 20;

/// Runs `task(i)` for each `i` below `width`, on thread `i` if that is free. A task's panic resumes
/// here, after the others have ended.
pub(super) fn fork(width: usize, task: &(dyn Fn(usize) + Sync)) {
    if width > 1 && SLOTS[width - 1].get().is_none() {
        start_workers(width.max(threads()));
    }
    let launch = Launch {
        task,
        panic: Mutex::new(None),
    };
    launch.run(0..width);
    if let Some(payload) = launch
        .panic
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner)
    {
        resume_unwind(payload);
    }
}

/// Whether a fork over `width` threads would begin by waking one.
pub(super) fn is_asleep(width: usize) -> bool {
    SLOTS[middle(&(0..width))]
        .get()
        .is_none_or(|slot| slot.is_asleep())
}

fn middle(threads: &Range<usize>) -> usize {
    threads.start + threads.len().div_ceil(2)
}

struct Launch<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Launch<'_> {
    fn run(&self, threads: Range<usize>) {
        if threads.len() > 1 {
            let middle = middle(&threads);
            let slot = SLOTS[middle].wait();
            slot.join(
                &|threads| self.run(threads),
                threads.start..middle,
                middle..threads.end,
            );
        } else if let Err(payload) = catch_unwind(AssertUnwindSafe(|| (self.task)(threads.start))) {
            lock(&self.panic).get_or_insert(payload);
        }
    }
}

/// Gives each thread below `width` a slot and a worker.
#[cold]
fn start_workers(width: usize) {
    static STARTED: Mutex<usize> = Mutex::new(1);
    let mut started = lock(&STARTED);
    let first = *started;
    if width <= first {
        return;
    }
    *started = width;
    for slot in &SLOTS[first..width] {
        slot.get_or_init(|| Box::leak(Box::default()));
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(width - first)
        .stack_size(STACK_BYTES)
        .thread_name(move |index| format!("alpaka-{}", first + index))
        .build();
    match pool {
        // A pool lives as long as its jobs, and these never end.
        Ok(pool) => pool.spawn_broadcast(move |worker| {
            let slot = SLOTS[first + worker.index()].wait();
            slot.steering.enlist();
            crate::launch::failure::become_worker();
            loop {
                slot.serve();
            }
        }),
        // Launchers take back what nobody serves.
        Err(error) => crate::log::warn(format_args!(
            "cannot start worker threads, so kernels run on the caller: {error}"
        )),
    }
}
