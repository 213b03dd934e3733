//! Running named steps, and reporting each one's time and outcome.

use std::sync::Mutex;
use std::thread::ScopedJoinHandle;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub struct Steps {
    only: Vec<String>,
    start: Instant,
    /// Each step's name, its times as they are printed, and whether it passed.
    done: Mutex<Vec<(String, String, bool)>>,
}

impl Steps {
    /// With words in `only`, runs just the steps whose names contain one.
    pub fn new(only: Vec<String>) -> Self {
        Self {
            only,
            start: Instant::now(),
            done: Mutex::default(),
        }
    }

    /// Runs `step`. Later steps run even if it fails, so that one run shows every fault.
    pub fn run(&self, name: &str, step: impl FnOnce() -> Result<()>) {
        if self.only.is_empty() || self.only.iter().any(|word| name.contains(word)) {
            _ = self
                .timed(name, step)
                .inspect_err(|error| eprintln!("error: {error:#}"));
        }
    }

    /// Waits for an installation in the background, which later steps cannot do without.
    pub fn wait_for(&self, name: &str, job: ScopedJoinHandle<Result<()>>) -> Result<()> {
        let wait = || {
            job.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.timed(&format!("waiting for {name}"), wait)
            .with_context(|| format!("cannot install {name}"))
    }

    fn timed(&self, name: &str, step: impl FnOnce() -> Result<()>) -> Result<()> {
        eprintln!(
            "\n== {name} (at {:.0} s)",
            self.start.elapsed().as_secs_f64()
        );
        let (start, before) = (Instant::now(), processor_seconds());
        let outcome = step();
        self.done.lock().expect("no step panicked").push((
            name.to_owned(),
            times(start, before),
            outcome.is_ok(),
        ));
        outcome
    }

    /// Prints the summary, and fails if any step did.
    pub fn finish(self) -> Result<()> {
        let done = self.done.into_inner().expect("no step panicked");
        eprintln!();
        for (name, times, passed) in &done {
            eprintln!(
                "{:6} {times}  {name}",
                if *passed { "ok" } else { "FAILED" }
            );
        }
        eprintln!("{:6} {}  in all", "", times(self.start, 0.0));
        let failed: Vec<&str> = done
            .iter()
            .filter(|(.., passed)| !passed)
            .map(|(name, ..)| name.as_str())
            .collect();
        ensure!(
            failed.is_empty(),
            "these steps failed: {}",
            failed.join("; ")
        );
        Ok(())
    }
}

fn times(start: Instant, processor_before: f64) -> String {
    let (wall, processor) = (
        start.elapsed().as_secs_f64(),
        processor_seconds() - processor_before,
    );
    format!("{wall:5.0} s {processor:5.0} CPU-s")
}

/// The user and system time of the children that have ended, which Linux counts in hundredths.
fn processor_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let fields = stat
        .rsplit(") ")
        .next()
        .unwrap_or_default()
        .split(' ')
        .skip(13)
        .take(2);
    fields
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum::<f64>()
        / 100.0
}
