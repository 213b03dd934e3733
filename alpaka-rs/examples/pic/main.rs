//! A particle-in-cell simulation of a plasma oscillation in two dimensions.
//!
//! Electrons start with a wave in their velocities, which must swing at the plasma frequency.

mod field;
mod particles;

use std::f32::consts::TAU;
use std::time::Instant;

use alpaka::prelude::*;
use anyhow::{Result, ensure};
use clap::Parser;
use particles::{Particles, ParticlesView, ParticlesViewMut, deposit, push};

/// One period of the oscillation.
const STEPS: usize = 32;
/// The wave's greatest speed along each axis, and the electrons' thermal speed.
const AMPLITUDE: f32 = 0.02;
const THERMAL: f32 = 0.002;

/// Simulates one period of a plasma oscillation.
#[derive(Parser)]
struct Options {
    /// The cells along each side: a power of two from 16 to 1024
    #[arg(long, default_value_t = 64)]
    side: usize,
    /// The particles in each cell
    #[arg(long, default_value_t = 512)]
    per_cell: usize,
}

/// The wave's shape, which runs along the diagonal.
#[device]
fn wave(cell: u32, x: f32, y: f32, side: usize) -> f32 {
    let diagonal = cell as usize / side + cell as usize % side;
    (TAU * (diagonal as f32 + x + y) / side as f32).sin()
}

/// Gives every cell the same random pattern of particles, so that the density starts even.
#[kernel]
fn load(acc: &Acc, particles: ParticlesViewMut<'_>, side: usize) {
    acc.for_each(particles, |i, particle| {
        let (cell, pattern) = ((i % (side * side)) as u32, i / (side * side));
        let [x, y] = Philox::new(1, pattern as u64).uniforms::<f32, 2>();
        let [kick_x, kick_y] = Philox::new(2, i as u64).normals::<f32, 2>();
        (*particle.cell, *particle.x, *particle.y) = (cell, x, y);
        let speed = AMPLITUDE * wave(cell, x, y, side);
        *particle.vx = speed + THERMAL * kick_x;
        *particle.vy = speed + THERMAL * kick_y;
    });
}

/// How much of the wave the velocities hold: 1 at the start.
#[kernel]
fn measure(acc: &Acc, particles: ParticlesView<'_>, side: usize, strength: ViewMut<f32>) {
    acc.reduce(particles, Mean, strength, |_, particle| {
        let wave = wave(*particle.cell, *particle.x, *particle.y, side);
        (*particle.vx + *particle.vy) * wave / AMPLITUDE
    });
}

fn run(queue: &Queue, Options { side, per_cell }: Options) -> Result<()> {
    ensure!(
        (16..=1024).contains(&side) && side.is_power_of_two(),
        "the side is {side}, but must be a power of two from 16 to 1024"
    );
    ensure!(per_cell > 0, "a cell needs at least 1 particle");
    let (cells, count) = (side * side, (side * side).saturating_mul(per_cell));
    println!(
        "{count} particles in {side} x {side} cells on {}",
        queue.device()
    );
    let mut particles = Particles::zeros(queue, count)?;
    let (mut charge, mut field) = (queue.zeros(4 * cells)?, queue.zeros(cells)?);
    let mut solver = field::Solver::new(queue, side)?;
    let mut strengths = queue.zeros::<f32>(STEPS)?;
    let frequency = TAU / STEPS as f32;
    let weight = frequency * frequency / per_cell as f32;

    queue.launch(load(&mut particles, side))?;
    queue.wait()?;
    let start = Instant::now();
    for step in 0..STEPS {
        queue.launch(push(&mut particles, &field, side as u32))?;
        queue.launch(measure(
            &particles,
            side,
            strengths.slice_mut(step..step + 1)?,
        ))?;
        queue.fill(&mut charge, 0.0)?;
        queue.launch(deposit(&particles, &mut charge))?;
        solver.solve(queue, &charge, weight, &mut field)?;
    }
    let strengths = strengths.to_vec()?;
    let rate = (count * STEPS) as f64 / start.elapsed().as_secs_f64();
    println!("{:.1} million particle steps a second", rate / 1e6);

    // Linear weighting and central differences lower the frequency of a wave with few cells in it, and
    // leapfrog, which keeps velocities half a step ahead, raises it.
    let k = TAU / side as f32;
    let smoothing = ((k / 2.0).sin() / (k / 2.0)).powi(8) * (k / 2.0) / (k / 2.0).tan();
    let turn = 2.0 * (frequency * smoothing.sqrt() / 2.0).asin();
    let expected = |step: usize| (turn * (step as f32 + 0.5)).cos() / (turn / 2.0).cos();
    let errors = strengths
        .iter()
        .enumerate()
        .map(|(step, got)| (got - expected(step)).abs());
    let error = errors.max_by(f32::total_cmp).unwrap_or(f32::NAN);
    let deposited: f64 = charge.to_vec()?.into_iter().map(f64::from).sum();
    let lost = (deposited / count as f64 - 1.0).abs();
    println!("the wave is at most {error:.1e} from theory, and {lost:.1e} of the charge is lost");
    // A few particles sample a cell unevenly, which shifts the frequency a little.
    let allowed = 0.02 + k * k / (per_cell as f32).sqrt();
    ensure!(error < allowed && lost < 1e-5, "the simulation is wrong");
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
            side: 16,
            per_cell: 4,
        },
    )
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
