//! A distributed Poisson solve on a CSR matrix, with a halo exchange. Its scalars stay on the
//! device, and the host waits only to test convergence.
//!
//! `cargo xtask run -n 4 conjugate_gradient -- [POINTS PER SIDE]`

mod solver;
#[path = "../support/mod.rs"]
mod support;

use alpaka::{Result, settings};
use alpaka_collectives::prelude::*;

use self::solver::{Solver, band};

const ITERATIONS_PER_TEST: usize = 10;
const TOLERANCE: f64 = 1e-10;

fn run(world: Communicator, device: Device, n: usize) -> Result<()> {
    // The five-point stencil is exact for this solution, which is zero on the boundary.
    let h = 1.0 / (n + 1) as f64;
    let solution = |(x, y): (f64, f64)| x * (1.0 - x * x) * y * (1.0 - y);
    let source = |(x, y): (f64, f64)| h * h * (6.0 * x * y * (1.0 - y) + 2.0 * x * (1.0 - x * x));
    let lines = band(n, world.rank(), world.size());
    let points = lines.flat_map(|line| {
        (0..n).map(move |column| ((column + 1) as f64 * h, (line + 1) as f64 * h))
    });

    let queue = device.queue()?;
    let mut solver = Solver::new(
        &world,
        &queue,
        n,
        &points.clone().map(source).collect::<Vec<_>>(),
    )?;
    let (first, mut iterations) = (solver.residual()?, 0);
    while solver.residual()? > TOLERANCE * first && iterations < 20 * n {
        (0..ITERATIONS_PER_TEST).try_for_each(|_| solver.iterate())?;
        iterations += ITERATIONS_PER_TEST;
    }

    let exact = queue.upload(&points.map(solution).collect::<Vec<_>>())?;
    let error = world.map_reduce(
        &queue,
        (&solver.x, &exact),
        closure!(|x: f64, exact: f64| (x - exact).abs()),
        Max,
    )?;
    if world.rank() == 0 {
        println!("{n} x {n} points on {} rank(s) of {device}", world.size());
        println!("{iterations} iterations; the largest error is {error:.1e}");
    }
    support::conclude(&world, error < 1e-8)
}

fn main() -> Result<()> {
    let side = |text: &str| text.parse().ok().filter(|n| (1..=20_000).contains(n));
    let n = settings::parse_value(
        "the side",
        &std::env::args().nth(1).unwrap_or("200".into()),
        "from 1 to 20000",
        side,
    )?;
    Communicator::run_anywhere(2, |world| run(world, Device::from_env()?, n))
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 2, 3, 4, 5, 6, 7], &[3], |world| {
        run(world, Device::cpu()?, 20)
    })
}

#[test]
fn passes_with_more_ranks_than_lines() -> Result<()> {
    support::test(&[5], &[], |world| run(world, Device::cpu()?, 3))
}

#[cfg(test)]
fn passes_on_a_device(queue: &Queue) -> Result<()> {
    support::test(&[2], &[2], |world| run(world, queue.device(), 8))
}

#[cfg(test)]
alpaka_testkit::conformance!(devices: passes_on_a_device);
