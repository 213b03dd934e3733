//! The launch protocol: one worker's mailbox.
//!
//! 1. A launcher claims the slot, writes its job, and posts the next round's number.
//! 2. The worker takes that round, runs the job, and says that the round is done.
//! 3. If the worker is late, the launcher takes the round itself. Only one of them can.
//!
//! Any thread may launch. One that finds the slot claimed does the job itself too, so a launch waits
//! only for work that has started, and nested and concurrent launches cannot deadlock.
//!
//! Each step has a cache line of its own. The claim and the taking then stay in their own cores, and
//! only the post and the answer travel.

use std::ops::{Deref, Range};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{
    AtomicBool, AtomicU64, Condvar, GRACE, LINGER, Mutex, Steering, UnsafeCell, fence, poll,
    poll_for, prefetch_frames,
};

/// Work on a range of parts. A panic that leaves it aborts the process.
pub(super) type Job<'a> = dyn Fn(Range<usize>) + Sync + 'a;

/// Two lines, because processors fetch them in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

impl<T> Deref for Line<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Default)]
struct Post {
    round: AtomicU64,
    mail: UnsafeCell<Option<(*const Job<'static>, Range<usize>)>>,
}

#[derive(Default)]
pub(super) struct Slot {
    /// The last round that has ended, or [`CLAIMED`].
    claim: Line<AtomicU64>,
    post: Line<Post>,
    taken: Line<AtomicU64>,
    done: Line<AtomicU64>,
    /// It changes only under `bed`.
    asleep: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
    pub(super) steering: Steering,
}

const CLAIMED: u64 = u64::MAX;

// SAFETY: the mail belongs to the launcher that holds the claim until it posts the round, and then to
// whoever takes that round, until it is done. The job behind the pointer is `Sync`.
unsafe impl Sync for Slot {}
// SAFETY: as above; a slot that can be moved has no job in flight.
unsafe impl Send for Slot {}

impl Slot {
    /// Whether a launch would have to wake the worker.
    pub(super) fn is_asleep(&self) -> bool {
        self.asleep.load(Relaxed)
    }

    /// Runs `job(ours)` here and `job(theirs)` on the worker, or else here too.
    pub(super) fn join(&self, job: &Job<'_>, ours: Range<usize>, theirs: Range<usize>) {
        let claim = |last| (last != CLAIMED).then_some(CLAIMED);
        let Ok(round) = self
            .claim
            .try_update(Acquire, Relaxed, claim)
            .map(|last| last + 1)
        else {
            run(job, ours);
            return run(job, theirs);
        };
        // SAFETY: only the lifetime changes. This function cannot unwind, and returns only after the
        // worker has finished the job or lost the right to start it.
        let erased = unsafe { std::mem::transmute::<&Job<'_>, *const Job<'static>>(job) };
        // SAFETY: this thread holds the claim, and has not yet posted.
        self.post
            .mail
            .with_mut(|mail| unsafe { *mail = Some((erased, theirs.clone())) });
        self.post.round.store(round, Release);
        // With the fence in `sleep`: either the worker sees the post, or this thread sees it asleep.
        fence(SeqCst);
        let woken = self.is_asleep();
        if woken {
            self.wake();
        }

        run(job, ours);

        let is_done = || self.done.load(Acquire) == round;
        let taken_back = (woken || !poll_for(GRACE, is_done)) && self.take(round);
        if !taken_back {
            poll(is_done);
        }
        self.claim.store(round, Release);
        if taken_back {
            self.steering.bar();
            run(job, theirs);
        }
    }

    /// The worker's side: runs one job, or sleeps until a launcher calls, or does neither.
    pub(super) fn serve(&self) {
        self.steering.release();
        let (last, mut round) = (self.taken.load(Relaxed), 0);
        let has_mail = poll_for(LINGER, || {
            round = self.post.round.load(Acquire);
            round > last
        });
        if !has_mail {
            self.sleep(last);
        } else if self.take(round) {
            // SAFETY: this thread took the round.
            if let Some((job, parts)) = self.post.mail.with_mut(|mail| unsafe { (*mail).clone() }) {
                prefetch_frames(job.cast());
                // SAFETY: the launcher keeps the job alive until the round is done.
                run(unsafe { &*job }, parts);
            }
            self.done.store(round, Release);
        }
    }

    fn take(&self, round: u64) -> bool {
        self.taken
            .compare_exchange(round - 1, round, Relaxed, Relaxed)
            .is_ok()
    }

    /// Sleeps until a launcher wakes this thread, unless a round after `last` is posted already.
    fn sleep(&self, last: u64) {
        let mut bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
        self.asleep.store(true, Relaxed);
        fence(SeqCst);
        if self.post.round.load(Relaxed) > last {
            self.asleep.store(false, Relaxed);
        }
        while self.is_asleep() {
            bed = self.alarm.wait(bed).unwrap_or_else(PoisonError::into_inner);
        }
    }

    #[cold]
    fn wake(&self) {
        self.steering.bar();
        let bed = self.bed.lock();
        self.asleep.store(false, Relaxed);
        drop(bed);
        self.alarm.notify_one();
    }
}

/// Unwinding would free a job that another thread still runs, or leave its launcher waiting.
#[inline]
fn run(job: &Job<'_>, parts: Range<usize>) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(parts))).is_err() {
        std::process::abort();
    }
}
