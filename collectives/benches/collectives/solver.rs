//! An iteration of the conjugate-gradient example, beside the same solver in C with MPI.

#[path = "../../examples/conjugate_gradient/solver.rs"]
mod example;

use std::time::Instant;
use std::{env, process};

use alpaka_bench::{Against, Mpi, Native, Program, Result, Suite, Target, ensure, median};
use alpaka_collectives::prelude::*;

use self::example::{Solver, band};
use crate::contest::system_mpis;

/// Set in the ranks, which are this program again.
const IN_A_RANK: &str = "ALPAKA_BENCH_SOLVER";

/// The iterations that are timed together, after as many that are not.
const ITERATIONS: usize = 8;

/// In a rank: does what `solver.c` does, and exits.
pub fn run_if_a_rank() -> Result<()> {
    if env::var_os(IN_A_RANK).is_none() {
        return Ok(());
    }
    let (world, queue) = (Communicator::world()?, Queue::cpu()?);
    for n in env::args().skip(1) {
        let n: usize = n.parse()?;
        let (b, mut times) = (
            vec![1.0; n * band(n, world.rank(), world.size()).len()],
            Vec::new(),
        );
        for _ in 0..(2_000_000 / (n * n)).clamp(1, 200) {
            let mut solver = Solver::new(&world, &queue, n, &b)?;
            (0..ITERATIONS).try_for_each(|_| solver.iterate())?;
            let start = Instant::now();
            (0..ITERATIONS).try_for_each(|_| solver.iterate())?;
            times.push(
                world.allreduce_scalar(start.elapsed().as_secs_f64() / ITERATIONS as f64, Max)?,
            );
            let (residual, norm) = (solver.residual()?, world.norm(&queue, &solver.x)?);
            if world.rank() == 0 && times.len() == 1 {
                println!("residual {n} {residual:e}\nsolution {n} {norm:e}");
            }
        }
        if world.rank() == 0 {
            println!("iteration {n} {:e}", median(times));
        }
    }
    drop(world);
    process::exit(0)
}

pub fn compare(suite: &mut Suite) -> Result<()> {
    const GROUP: &str = "conjugate gradient";
    if !suite.wants(GROUP) {
        return Ok(());
    }
    let grids = [(32, 1.5), (if suite.quick() { 1024 } else { 2048 }, 1.0)];
    let launch = |mpi: &Mpi, program: &std::path::Path| {
        let mut command = mpi.launch_to_time(2, program);
        command
            .args(grids.map(|(n, _)| n.to_string()))
            .env(IN_A_RANK, "1");
        command
    };
    let mut programs = vec![Program::ours(launch(
        &Mpi::of_build()?,
        &env::current_exe()?,
    ))];
    programs.extend(system_mpis(
        suite,
        &Native::new("solver.c", include_str!("solver.c"))
            .fast_math()
            .link_flags(["-lm"]),
        launch,
    )?);
    let timings = suite.programs(programs)?;
    for (n, ratio) in grids {
        for quantity in ["residual", "solution"] {
            let values = timings.record(GROUP, n, &format!("{quantity} {n}"))?;
            let agree = values
                .peers
                .iter()
                .all(|peer| (peer.seconds / values.seconds - 1.0).abs() < 1e-6);
            ensure!(agree, "the solvers disagree on the norm of the {quantity}");
        }
        let record = timings.record(GROUP, format!("{n} x {n}"), &format!("iteration {n}"))?;
        suite.record(record, &[Target::AtLeast(Against::Fastest, ratio)]);
    }
    Ok(())
}
