//! Heat spreads over the unit square, whose edges stay cold. The result is compared with the analytic
//! solution, and drawn.

mod kernel;

use std::f32::consts::PI;
use std::fs::File;
use std::path::{Path, PathBuf};

use alpaka::prelude::*;
use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use indicatif::ProgressBar;

/// `dt / dx²`. The scheme is stable up to 0.25.
const RATE: f32 = 0.2;
/// The start is a sum of these modes: an amplitude, and the half-waves down and across.
const MODES: [[f32; 3]; 2] = [[0.6, 1.0, 1.0], [0.4, 3.0, 4.0]];

/// Solves the heat equation in two dimensions.
#[derive(Parser)]
struct Options {
    /// The points along each side
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u16).range(16..))]
    size: u16,
    /// The time steps
    #[arg(long, default_value_t = 4000)]
    steps: u32,
    /// Where the picture goes
    #[arg(long, default_value = "heat2d.png")]
    output: PathBuf,
}

/// The analytic solution at `time`.
#[kernel]
fn solution(acc: &Acc, time: f32, dx: f32, u: ViewMut<f32, 2>) {
    acc.for_each(u.interior(1), |[i, j], u| {
        let (y, x) = (PI * dx * (i + 1) as f32, PI * dx * (j + 1) as f32);
        *u = 0.0;
        for [amplitude, down, across] in MODES {
            let decay = (-PI * PI * (down * down + across * across) * time).exp();
            *u += amplitude * decay * (down * y).sin() * (across * x).sin();
        }
    });
}

#[kernel]
fn largest_difference(acc: &Acc, a: View<f32, 2>, b: View<f32, 2>, largest: ViewMut<f32>) {
    acc.reduce((a, b), Max, largest, |_, (a, b)| (*a - *b).abs());
}

/// Draws what is above zero in red to yellow, and what is below in blue.
fn draw(path: &Path, size: u16, u: &[f32]) -> Result<()> {
    let peak = u
        .iter()
        .fold(f32::MIN_POSITIVE, |peak, u| peak.max(u.abs()));
    let colour = |u: &f32| [2.0 * u, 2.0 * u - peak, -2.0 * u].map(|c| (255.0 * c / peak) as u8);
    let mut encoder = png::Encoder::new(File::create(path)?, size.into(), size.into());
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&u.iter().flat_map(colour).collect::<Vec<u8>>())?;
    Ok(writer.finish()?)
}

fn run(queue: &Queue, options: &Options) -> Result<()> {
    let Options {
        size,
        steps,
        output,
    } = options;
    let (shape, dx) = ([usize::from(*size); 2], 1.0 / f32::from(size - 1));
    let (mut u, mut next) = (
        Buffer::pitched(queue, shape)?,
        Buffer::pitched(queue, shape)?,
    );
    queue.launch(solution(0.0, dx, &mut u))?;

    let progress = ProgressBar::new((*steps).into());
    for step in 1..=*steps {
        queue.launch(kernel::heat_step(RATE, &u, &mut next))?;
        std::mem::swap(&mut u, &mut next);
        if step % 100 == 0 {
            // Launches only queue work, and the bar should show what is done.
            queue.wait()?;
            progress.set_position(step.into());
        }
    }
    progress.finish_and_clear();

    let time = *steps as f32 * RATE * dx * dx;
    let mut error = DeviceScalar::zero(queue)?;
    queue.launch(solution(time, dx, &mut next))?;
    queue.launch(largest_difference(&u, &next, &mut error))?;
    let error = error.get(queue)?;
    draw(output, *size, &u.to_vec()?).with_context(|| format!("writing {}", output.display()))?;
    println!(
        "{size} x {size} points on {}, up to t = {time:.2e}",
        queue.device().name()
    );
    println!(
        "largest error {error:.1e}; the picture is {}",
        output.display()
    );
    // The scheme is of second order in space, and each step rounds.
    let allowed = 4.0 * dx * dx + *steps as f32 * f32::EPSILON / 4.0 + 1e-6;
    ensure!(
        error <= allowed,
        "the error should be at most {allowed:.1e}"
    );
    println!("Example passes");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    run(&Device::from_env()?.queue()?, &options)
}

#[cfg(test)]
fn passes_and_draws(queue: &Queue) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("heat.png");
    let options = Options {
        size: 40,
        steps: 30,
        output,
    };
    run(queue, &options)?;
    let file = std::io::BufReader::new(File::open(options.output)?);
    assert_eq!(png::Decoder::new(file).read_info()?.info().size(), (40, 40));
    Ok(())
}

#[cfg(test)]
alpaka_testkit::conformance!(passes_and_draws);
