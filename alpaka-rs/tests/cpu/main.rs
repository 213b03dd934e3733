//! The CPU layer: ranges, the pool, its settings, and a model check of its protocol.

mod pool;
mod protocol;
mod ranges;
mod settings;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Runs `body` in a process of its own, with these variables, for tests that need the pool or the
/// settings to themselves. Returns that process's standard error, or `None` within it.
fn alone(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    let which = format!("{variables:?}");
    if let Ok(chosen) = std::env::var("CPU_TEST_CHILD") {
        if chosen == which {
            body();
        }
        return None;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ])
        .env_remove("ALPAKA_THREADS")
        .env_remove("ALPAKA_SIMD")
        .env("CPU_TEST_CHILD", which)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "with {variables:?}: {log}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    Some(log)
}

/// Waits until `count` threads have arrived, which forces each part onto its own thread.
fn meet(arrived: &AtomicUsize, count: usize) {
    arrived.fetch_add(1, SeqCst);
    while arrived.load(SeqCst) < count {
        std::thread::yield_now();
    }
}
