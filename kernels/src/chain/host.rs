//! The chain on `Cpu`: threads take chunks in order, and each waits for the one before it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use alpaka::cpu;

/// Polls before a waiting thread starts to yield its core.
const SPINS: usize = 2000;

/// A running total, and the chunk whose turn it is to add to it.
pub(crate) struct Relay<S> {
    total: Mutex<S>,
    turn: AtomicUsize,
    abandoned: AtomicBool,
}

impl<S: Copy + Send> Relay<S> {
    /// Runs `work(chunk, relay)` for each chunk on all threads, and returns the last total.
    ///
    /// Each call of `work` must [`advance`](Self::advance) the relay. A chunk waits only for chunks that
    /// have started.
    pub(crate) fn run(chunks: usize, first: S, work: &(dyn Fn(usize, &Self) + Sync)) -> S {
        let relay = Self {
            total: Mutex::new(first),
            turn: AtomicUsize::new(0),
            abandoned: AtomicBool::new(false),
        };
        let tickets = AtomicUsize::new(0);
        cpu::for_each_part(cpu::threads().min(chunks), |_| {
            let on_panic = Abandon(&relay.abandoned);
            loop {
                let chunk = tickets.fetch_add(1, Relaxed);
                if chunk >= chunks || relay.abandoned.load(Relaxed) {
                    break;
                }
                work(chunk, &relay);
            }
            std::mem::forget(on_panic);
        });
        let total = relay.total.into_inner();
        total.unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for `chunk`'s turn, replaces the total with `next(total)`, and returns the one before.
    ///
    /// `None` says that another chunk has panicked.
    pub(crate) fn advance(&self, chunk: usize, next: impl FnOnce(S) -> S) -> Option<S> {
        let mut polls = 0;
        while self.turn.load(Acquire) != chunk {
            if self.abandoned.load(Relaxed) {
                return None;
            }
            polls += 1;
            if polls < SPINS {
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        let mut total = self.total.lock().ok()?;
        let before = *total;
        *total = next(before);
        drop(total);
        self.turn.store(chunk + 1, Release);
        Some(before)
    }
}

/// Releases the waiting threads when a chunk panics.
struct Abandon<'a>(&'a AtomicBool);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
