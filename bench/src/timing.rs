//! Taking one contestant's turn.

use std::time::{Duration, Instant};

/// The middle value, or the mean of the middle two.
///
/// # Panics
///
/// If there is no value.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Long enough that reading the clock does not count.
const BATCH_SECONDS: f64 = 50e-6;

/// The seconds per call over a turn of about `length`, where `batch(n)` makes `n` calls and returns
/// their time.
///
/// The first third of the turn, and three calls unless they are long, only warm up: it wakes the contestant's
/// threads and moves the data to their caches.
pub(crate) fn turn(length: Duration, batch: &mut dyn FnMut(u32) -> Duration) -> f64 {
    settle();
    let start = Instant::now();
    let mut calls = 1;
    for warmed in 1.. {
        let each = batch(calls).as_secs_f64() / f64::from(calls);
        // A call this long has paid for its warm-up many times over.
        if each > 0.1 {
            return each;
        }
        calls = ((BATCH_SECONDS / each) as u32).clamp(1, 4 * calls);
        if start.elapsed() > length / 3 && (warmed >= 3 || start.elapsed() > 2 * length) {
            break;
        }
    }
    let mut samples = Vec::new();
    while samples.is_empty() || start.elapsed() < length {
        samples.push(batch(calls).as_secs_f64() / f64::from(calls));
    }
    median(samples)
}

/// Waits until the last contestant's workers have stopped spinning, so that they slow nobody else.
fn settle() {
    let start = Instant::now();
    while running_threads() > 1 && start.elapsed() < Duration::from_millis(50) {
        std::thread::sleep(Duration::from_micros(100));
    }
}

fn running_threads() -> usize {
    let threads = std::fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .flatten();
    let states =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
    states.filter(|stat| stat.contains(") R ")).count()
}
