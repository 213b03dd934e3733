//! The launch protocol: one worker's mailbox, on one cache line.
//!
//! ```text
//! free --launcher--> CLAIMED --launcher--> POSTED --worker--> RUNNING --worker--> free, next round
//!                                            `------launcher takes it back------> free, next round
//! ```
//!
//! Any thread may launch. One that finds the slot taken, or the worker late, does the job itself, so
//! a launch waits only for work that has started, and nested and concurrent launches cannot deadlock.

use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{
    AtomicU64, Condvar, GRACE, LINGER, Mutex, Steering, UnsafeCell, poll, poll_for, prefetch_frames,
};

const CLAIMED: u64 = 1;
const POSTED: u64 = 2;
const RUNNING: u64 = 4;
/// The worker sleeps, or is about to. Only a launcher clears this.
const ASLEEP: u64 = 8;
/// The bits from here up count rounds, so that a launcher never takes another's job for its own.
const ROUND: u64 = 16;

/// Work on a range of parts. A panic that leaves it aborts the process.
pub(super) type Job<'a> = dyn Fn(Range<usize>) + Sync + 'a;

// Two lines, because processors fetch them in pairs.
#[repr(C, align(128))]
pub(super) struct Slot {
    state: AtomicU64,
    mail: UnsafeCell<Option<(*const Job<'static>, Range<usize>)>>,
    bed: Mutex<()>,
    alarm: Condvar,
    pub(super) steering: Steering,
}

// SAFETY: `mail` belongs to the launcher that set CLAIMED until it sets POSTED, and to the worker
// while RUNNING is set. The job behind the pointer is `Sync`.
unsafe impl Sync for Slot {}
// SAFETY: as above; a slot that can be moved has no job in flight.
unsafe impl Send for Slot {}

impl Slot {
    pub(super) fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            mail: UnsafeCell::new(None),
            bed: Mutex::new(()),
            alarm: Condvar::new(),
            steering: Steering::default(),
        }
    }

    /// Whether a launch would have to wake the worker.
    pub(super) fn is_asleep(&self) -> bool {
        self.state.load(Relaxed) & ASLEEP != 0
    }

    /// Runs `job(ours)` here and `job(theirs)` on the worker, or else here too.
    pub(super) fn join(&self, job: &Job<'_>, ours: Range<usize>, theirs: Range<usize>) {
        let claim = |state| (state & CLAIMED == 0).then_some(state | CLAIMED);
        let Ok(before) = self.state.fetch_update(Acquire, Relaxed, claim) else {
            run(job, ours);
            return run(job, theirs);
        };
        let round = before & !(ROUND - 1);
        let posted = round | CLAIMED | POSTED;
        // SAFETY: only the lifetime changes. This function cannot unwind, and returns only after the
        // worker has finished the job or lost the right to start it.
        let erased = unsafe { std::mem::transmute::<&Job<'_>, *const Job<'static>>(job) };
        // SAFETY: this thread set CLAIMED, and has not yet set POSTED.
        self.mail
            .with_mut(|mail| unsafe { *mail = Some((erased, theirs.clone())) });
        self.state.store(posted, Release);
        let woken = before & ASLEEP != 0;
        if woken {
            self.steering.bar();
            // The worker holds the lock from its last look at the state until it waits.
            drop(self.bed.lock());
            self.alarm.notify_one();
        }

        run(job, ours);

        let taken = !woken && poll_for(GRACE, || self.state.load(Relaxed) != posted);
        if !taken
            && self
                .state
                .compare_exchange(posted, round + ROUND, Release, Relaxed)
                .is_ok()
        {
            self.steering.bar();
            return run(job, theirs);
        }
        poll(|| self.state.load(Acquire) >= round + ROUND);
    }

    /// The worker's side: runs one job, or sleeps until a launcher calls, or does neither.
    pub(super) fn serve(&self) {
        self.steering.release();
        let mut state = 0;
        let has_mail = poll_for(LINGER, || {
            state = self.state.load(Relaxed);
            state & POSTED != 0
        });
        let advance = |flag| {
            self.state
                .compare_exchange(state, state | flag, Acquire, Relaxed)
                .is_ok()
        };
        if has_mail && advance(RUNNING) {
            // SAFETY: this thread set RUNNING.
            if let Some((job, parts)) = self.mail.with_mut(|mail| unsafe { (*mail).clone() }) {
                prefetch_frames(job.cast());
                // SAFETY: the launcher keeps the job alive until the round ends.
                run(unsafe { &*job }, parts);
            }
            self.state.store((state & !(ROUND - 1)) + ROUND, Release);
        } else if state & CLAIMED == 0 && advance(ASLEEP) {
            let mut bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
            while self.is_asleep() {
                bed = self.alarm.wait(bed).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

/// Unwinding would free a job that another thread still runs, or leave its launcher waiting.
#[inline]
fn run(job: &Job<'_>, parts: Range<usize>) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(parts))).is_err() {
        std::process::abort();
    }
}
