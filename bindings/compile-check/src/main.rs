//! `alpaka-compile-check FOLDER [--suites]` compiles every kernel that `ALPAKA_DUMP` wrote there
//! with the real NVRTC, hipRTC and ocloc, none of which needs a GPU.
//!
//! `--suites` is for the dump of this project's own tests. It demands kernels in every dialect, and
//! holds the headline kernels to what `demands.rs` lists.

mod demands;
mod dump;
mod targets;

use anyhow::{Result, bail, ensure};
use demands::DEMANDS;
use dump::Kernel;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{collections::BTreeMap, path::Path, slice, thread, time::Instant};
use targets::Target;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (folder, suites) = match &arguments[..] {
        [folder] => (Path::new(folder), false),
        [folder, flag] if flag == "--suites" => (Path::new(folder), true),
        _ => bail!("usage: alpaka-compile-check FOLDER [--suites]"),
    };
    let read = |target: Target| Ok((target, dump::read(folder, target.dialect())?));
    let dumps = Target::ALL
        .into_iter()
        .map(read)
        .collect::<Result<Vec<_>>>()?;
    ensure!(
        dumps.iter().any(|(_, kernels)| !kernels.is_empty()),
        "{} holds no kernel",
        folder.display()
    );

    let mut jobs: Vec<Job> = Vec::new();
    for (target, kernels) in &dumps {
        let target = *target;
        jobs.extend(
            dump::batches(kernels)
                .map(|batch| -> Job { (target, Box::new(move || compile(target, batch))) }),
        );
        for demand in DEMANDS.iter().filter(|_| suites) {
            jobs.push((target, Box::new(move || demand.check(target, kernels))));
        }
    }

    let (mut seconds, mut failures) = (BTreeMap::<Target, f64>::new(), 0);
    run_all(&jobs, |target, time, outcome| {
        *seconds.entry(target).or_default() += time;
        if let Err(why) = outcome {
            eprintln!("FAILED on {target}: {why:#}");
            failures += 1;
        }
    });
    for (target, kernels) in &dumps {
        println!(
            "{target:15} {:4} kernels {:5.0} s",
            kernels.len(),
            seconds.get(target).unwrap_or(&0.0)
        );
    }
    ensure!(failures == 0, "{failures} check(s) failed");
    Ok(())
}

type Job<'a> = (Target, Box<dyn Fn() -> Result<()> + Sync + 'a>);

/// Runs the jobs on all cores, and reports each one's target, seconds and outcome.
fn run_all(jobs: &[Job], mut report: impl FnMut(Target, f64, Result<()>)) {
    let (next, (sender, outcomes)) = (AtomicUsize::new(0), mpsc::channel());
    // hipRTC compiles one unit at a time, so its jobs, which are neighbours, are taken from one end.
    let from_ends = [AtomicUsize::new(0), AtomicUsize::new(0)];
    thread::scope(|scope| {
        for worker in 0..thread::available_parallelism().map_or(1, usize::from) {
            let (sender, next, from_ends) = (sender.clone(), &next, &from_ends);
            scope.spawn(move || {
                while next.fetch_add(1, Ordering::Relaxed) < jobs.len() {
                    let taken = from_ends[worker.min(1)].fetch_add(1, Ordering::Relaxed);
                    let (target, job) = &jobs[if worker == 0 {
                        taken
                    } else {
                        jobs.len() - 1 - taken
                    }];
                    let (start, outcome) = (Instant::now(), job());
                    _ = sender.send((*target, start.elapsed().as_secs_f64(), outcome));
                }
            });
        }
        drop(sender);
        outcomes
            .iter()
            .for_each(|(target, seconds, outcome)| report(target, seconds, outcome));
    });
}

/// Compiles a batch, and on failure looks for the kernel that is to blame.
fn compile(target: Target, batch: &[Kernel]) -> Result<()> {
    let Err(why) = target.compile(&dump::source(batch)) else {
        return Ok(());
    };
    if let [kernel] = batch {
        return Err(why.context(kernel.name.clone()));
    }
    batch
        .iter()
        .try_for_each(|kernel| compile(target, slice::from_ref(kernel)))?;
    Err(why)
}
