//! Keeping a worker off its launcher's processor.
//!
//! Linux often queues a woken thread behind its waker although another processor is idle, and moves it
//! only milliseconds later. So a launcher takes its own processor out of the worker's affinity mask,
//! and the worker puts it back once it runs. No thread stays pinned.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use libc::cpu_set_t;

use crate::sync::lock;

#[derive(Default)]
pub(super) struct Steering {
    /// The worker's thread id, or 0 before it starts.
    thread: AtomicI32,
    /// Whether `barred` holds something; this spares the worker the lock.
    is_barred: AtomicBool,
    /// The processor that the worker may not use for now, and its mask before that.
    barred: Mutex<Option<(usize, cpu_set_t)>>,
}

impl Steering {
    /// Says that this thread is the worker.
    pub(super) fn enlist(&self) {
        // SAFETY: the call has no preconditions.
        self.thread.store(unsafe { libc::gettid() }, Relaxed);
    }

    /// Bars the worker from this thread's processor, if it has another.
    #[cold]
    pub(super) fn bar(&self) {
        let thread = self.thread.load(Relaxed);
        // SAFETY: the call has no preconditions. Its -1 for an error fails the test below.
        let here = unsafe { libc::sched_getcpu() } as usize;
        let Ok(mut barred) = self.barred.try_lock() else {
            return;
        };
        if thread == 0
            || here >= libc::CPU_SETSIZE as usize
            || barred.is_some_and(|(cpu, _)| cpu == here)
        {
            return;
        }
        let Some(whole) = barred.map(|(_, mask)| mask).or_else(|| mask_of(thread)) else {
            return;
        };
        let mut rest = whole;
        // SAFETY: `here` is within the set.
        unsafe { libc::CPU_CLR(here, &mut rest) };
        // An empty mask is refused, which leaves the old one.
        set_mask(thread, &rest);
        *barred = Some((here, whole));
        self.is_barred.store(true, Relaxed);
    }

    /// The worker's side: gives it back its whole mask.
    #[inline]
    pub(super) fn release(&self) {
        if self.is_barred.load(Relaxed) {
            let mut barred = lock(&self.barred);
            self.is_barred.store(false, Relaxed);
            barred.take().inspect(|(_, whole)| set_mask(0, whole));
        }
    }
}

fn mask_of(thread: libc::pid_t) -> Option<cpu_set_t> {
    // SAFETY: all zeros is a valid set, and the call gets its true size.
    unsafe {
        let mut mask = std::mem::zeroed();
        (libc::sched_getaffinity(thread, size_of::<cpu_set_t>(), &mut mask) == 0).then_some(mask)
    }
}

/// A failure only costs speed.
fn set_mask(thread: libc::pid_t, mask: &cpu_set_t) {
    // SAFETY: the call gets the set's true size.
    unsafe { libc::sched_setaffinity(thread, size_of::<cpu_set_t>(), mask) };
}
