//! Compiles every kernel that `ALPAKA_DUMP` wrote to a folder with the real NVRTC, hipRTC and ocloc,
//! none of which needs a GPU.

mod demands;
mod dump;
mod ptx;
mod targets;

use anyhow::{Result, ensure};
use clap::Parser;
use demands::DEMANDS;
use dump::Kernel;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{iter, path::PathBuf, slice, thread};
use targets::{Effort, Target};

#[derive(Parser)]
struct Arguments {
    /// What ALPAKA_DUMP named
    folder: PathBuf,
    /// The dump is that of this project's tests: also inspect the code of the headline kernels
    #[arg(long)]
    suites: bool,
}

fn main() -> Result<()> {
    let Arguments { folder, suites } = Arguments::parse();
    let dumps = Target::ALL.map(|target| target.kernels(&folder));
    let dumps = dumps.into_iter().collect::<Result<Vec<_>>>()?;
    ensure!(
        dumps.iter().any(|kernels| !kernels.is_empty()),
        "{} holds no kernel",
        folder.display()
    );

    let demands = DEMANDS.iter().filter(|_| suites);
    let demands =
        Vec::from_iter(demands.flat_map(|demand| Target::ALL.map(|target| (target, demand))));
    let mut failures = run_all(&demands, |demand, target| demand.check(target, &folder));

    let mut batches = Vec::new();
    for (target, kernels) in Target::ALL.into_iter().zip(&dumps) {
        println!("{target:15} gets {} kernels", kernels.len());
        batches.extend(dump::batches(kernels).map(|batch| (target, batch)));
    }
    failures += run_all(&batches, |batch, target| compile(target, batch));
    ensure!(failures == 0, "{failures} check(s) failed");
    Ok(())
}

/// Runs the jobs on all cores, and returns how many failed.
///
/// hipRTC compiles one program at a time in a process. So one thread starts at the front, where its
/// jobs are, and the others at the back.
fn run_all<J: Sync>(jobs: &[(Target, J)], run: impl Fn(&J, Target) -> Result<()> + Sync) -> usize {
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|(target, _)| !matches!(target, Target::Amd(_)));
    let (jobs, failures) = (Mutex::new(jobs.into_iter()), AtomicUsize::new(0));
    let work = |is_first: bool| {
        let next = || {
            let mut jobs = jobs.lock().unwrap_or_else(PoisonError::into_inner);
            if is_first {
                jobs.next()
            } else {
                jobs.next_back()
            }
        };
        for (target, job) in iter::from_fn(next) {
            if let Err(why) = run(job, *target) {
                eprintln!("FAILED on {target}: {why:#}");
                failures.fetch_add(1, Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| work(true));
        for _ in 1..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| work(false));
        }
    });
    failures.into_inner()
}

/// Compiles a batch, and on failure looks for the kernel that is to blame.
fn compile(target: Target, batch: &[Kernel]) -> Result<()> {
    let Err(why) = target.compile(&dump::source(batch), Effort::Quick) else {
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
