//! The CPU layer: ranges, the pool, its settings, and a model check of its protocol.

mod elements;
mod pool;
mod protocol;
mod ranges;
mod settings;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Waits until `count` threads have arrived, which forces each part onto its own thread.
fn meet(arrived: &AtomicUsize, count: usize) {
    arrived.fetch_add(1, SeqCst);
    while arrived.load(SeqCst) < count {
        std::thread::yield_now();
    }
}
