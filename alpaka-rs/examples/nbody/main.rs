//! A cloud of bodies collapses under its own gravity. The accelerations are compared with a plain sum in
//! `f64`, and the total momentum must stay zero.

mod kernel;

use std::time::Instant;

use alpaka::prelude::*;
use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use kernel::{Body, gravity, relative_error};

const DT: f32 = 0.01;

/// Simulates gravity between all pairs of bodies.
#[derive(Parser)]
struct Options {
    /// The bodies
    #[arg(long, default_value_t = 16384, value_parser = value_parser!(u32).range(1..))]
    bodies: u32,
    /// The time steps
    #[arg(long, default_value_t = 10)]
    steps: u32,
}

/// One semi-implicit Euler step.
#[kernel]
fn advance(acc: &Acc, pulls: View<[f32; 3]>, speeds: ViewMut<[f32; 3]>, bodies: ViewMut<Body>) {
    acc.for_each((bodies, speeds, pulls), |_, (body, speed, pull)| {
        for axis in 0..3 {
            speed[axis] += DT * pull[axis];
            body[axis] += DT * speed[axis];
        }
    });
}

fn run(queue: &Queue, Options { bodies, steps }: Options) -> Result<()> {
    let (count, mut rng) = (bodies as usize, fastrand::Rng::with_seed(1));
    let mut body = || [rng.f32(), rng.f32(), rng.f32(), rng.f32() / count as f32];
    let mut bodies = queue.upload(&(0..count).map(|_| body()).collect::<Vec<Body>>())?;
    let (mut speeds, mut pulls) = (queue.zeros(count)?, queue.zeros(count)?);

    queue.launch(gravity(&bodies, &bodies, &mut pulls))?;
    queue.wait()?;
    let start = Instant::now();
    for _ in 0..steps {
        queue.launch(advance(&pulls, &mut speeds, &mut bodies))?;
        queue.launch(gravity(&bodies, &bodies, &mut pulls))?;
    }
    queue.wait()?;
    let rate = (count as f64).powi(2) * f64::from(steps) / start.elapsed().as_secs_f64();
    println!(
        "{count} bodies on {}: {rate:.2e} interactions a second",
        queue.device().name()
    );

    let (bodies, speeds, pulls) = (bodies.to_vec()?, speeds.to_vec()?, pulls.to_vec()?);
    for sample in (0..count).step_by(count.div_ceil(100)).chain([count - 1]) {
        let error = relative_error(bodies[sample], &bodies, pulls[sample]);
        ensure!(
            error < 1e-4,
            "the pull on body {sample} is wrong by {error:.1e}"
        );
    }
    for axis in 0..3 {
        let momenta = bodies
            .iter()
            .zip(&speeds)
            .map(|(body, v)| f64::from(body[3] * v[axis]));
        let (net, all) = momenta.fold((0.0, 0.0), |(net, all), p| (net + p, all + p.abs()));
        ensure!(
            net.abs() <= 1e-4 * all,
            "the momentum has drifted to {net:.1e}"
        );
    }
    println!("Example passes");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    run(&Device::from_env()?.queue()?, options)
}

#[cfg(test)]
fn passes(queue: &Queue) -> Result<()> {
    run(
        queue,
        Options {
            bodies: 300,
            steps: 2,
        },
    )
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
