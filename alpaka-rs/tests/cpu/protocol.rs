//! The launch protocol's own source, under every interleaving that loom can find.

#[path = "../../src/cpu/slot.rs"]
mod slot;

/// Stands in for `src/cpu/sync.rs`. A bounded wait may end at any time, so here it looks just once.
mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::{AtomicBool, AtomicU64, fence};
    pub use loom::sync::{Condvar, Mutex};

    #[derive(Default)]
    pub struct Steering {}

    impl Steering {
        pub fn bar(&self) {}
        pub fn release(&self) {}
    }

    pub fn prefetch_frames(_: *const u8) {}

    pub const GRACE: u8 = 0;
    pub const LINGER: u8 = 0;

    pub fn poll_for(_: u8, mut ready: impl FnMut() -> bool) -> bool {
        ready()
    }

    pub fn poll(mut ready: impl FnMut() -> bool) {
        while !ready() {
            loom::thread::yield_now();
        }
    }
}

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::Cell;
use loom::sync::atomic::AtomicBool;
use loom::thread;

use self::slot::Slot;

/// Plain memory, in which loom reports any access that is not ordered after the last write.
struct Counts([Cell<u32>; 2]);

// SAFETY: that the protocol orders the accesses is what loom checks.
unsafe impl Sync for Counts {}

impl Counts {
    fn bump(&self, part: usize) {
        self.0[part].set(self.0[part].get() + 1);
    }
}

/// One launch, in which each half must run once and be visible afterwards.
fn launch(slot: &Slot, during: &(dyn Fn(usize) + Sync)) {
    let counts = Counts([Cell::new(0), Cell::new(0)]);
    let job = |parts: Range<usize>| {
        counts.bump(parts.start);
        during(parts.start);
    };
    slot.join(&job, 0..1, 1..2);
    assert_eq!([counts.0[0].get(), counts.0[1].get()], [1, 1]);
}

fn model(preemptions: usize, test: impl Fn(Arc<Slot>) + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(move || test(Arc::default()));
}

/// Runs `launches` beside a worker that serves `times` times, and rouses it if it is left asleep.
fn with_worker(slot: &Arc<Slot>, times: usize, launches: impl FnOnce()) {
    let ended = Arc::new(AtomicBool::new(false));
    let (its_slot, its_end) = (slot.clone(), ended.clone());
    thread::spawn(move || {
        (0..times).for_each(|_| its_slot.serve());
        its_end.store(true, Relaxed);
    });
    launches();
    while !ended.load(Relaxed) {
        if slot.is_asleep() {
            slot.join(&|_| (), 0..1, 1..2);
        }
        thread::yield_now();
    }
}

#[test]
fn a_job_runs_once_whether_the_worker_is_prompt_late_or_asleep() {
    model(2, |slot| {
        with_worker(&slot, 2, || (0..2).for_each(|_| launch(&slot, &|_| ())))
    });
}

#[test]
fn two_launchers_share_one_worker() {
    model(2, |slot| {
        with_worker(&slot, 1, || {
            let its_slot = slot.clone();
            let other = thread::spawn(move || launch(&its_slot, &|_| ()));
            launch(&slot, &|_| ());
            other.join().unwrap();
        });
    });
}

#[test]
fn a_worker_that_falls_asleep_as_a_job_arrives_is_woken() {
    model(3, |slot| {
        let started = Arc::new(AtomicBool::new(false));
        let (its_slot, its_start) = (slot.clone(), started.clone());
        thread::spawn(move || {
            sync::poll(|| {
                its_slot.serve();
                its_start.load(Relaxed)
            });
        });
        // The launcher's half waits for the worker's, so a lost wake-up would never end.
        launch(&slot, &|part| match part {
            0 => sync::poll(|| started.load(Relaxed)),
            _ => started.store(true, Relaxed),
        });
    });
}
