//! The primitives under the launch protocol. Its model check swaps this file for loom's.

use std::time::{Duration, Instant};

pub(super) use std::sync::atomic::{AtomicBool, AtomicU64, fence};
pub(super) use std::sync::{Condvar, Mutex};

#[cfg(target_os = "linux")]
pub(super) use super::steer::Steering;

/// Other systems place threads as they see fit.
#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub(super) struct Steering {}

#[cfg(not(target_os = "linux"))]
impl Steering {
    pub(super) fn enlist(&self) {}
    pub(super) fn bar(&self) {}
    pub(super) fn release(&self) {}
}

/// How long a waiter spins before it offers its processor to other threads.
const SPIN: Duration = Duration::from_micros(20);

/// How long a waiter stays awake: several times what it costs to sleep and be woken.
pub(super) const LINGER: Duration = Duration::from_micros(300);

/// How long a launcher leaves a job to a worker that is awake, before it takes the job back.
pub(super) const GRACE: Duration = Duration::from_micros(2);

/// A cell whose accesses the model checker can watch.
#[derive(Default)]
pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(super) fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        f(self.0.get())
    }
}

/// Starts to fetch the launcher's stack from `job` upwards. A job is a chain of closures in those
/// frames, and following it would miss the cache once per link.
#[inline]
pub(super) fn prefetch_frames(job: *const u8) {
    for line in (0..10).map(|index| job.wrapping_add(64 * index)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch accepts any address.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(line.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}

/// Polls `ready` for about `limit`, and returns whether it came true.
#[inline]
pub(super) fn poll_for(limit: Duration, mut ready: impl FnMut() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if waited > limit {
            return false;
        } else if waited > LINGER {
            std::thread::sleep((waited / 32).min(Duration::from_millis(1)));
        } else if waited > SPIN {
            std::thread::yield_now();
        }
    }
}

/// Polls `ready` until it comes true.
#[inline]
pub(super) fn poll(ready: impl FnMut() -> bool) {
    poll_for(Duration::MAX, ready);
}
