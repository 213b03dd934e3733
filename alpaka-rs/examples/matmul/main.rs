//! Multiplies two matrices in tiles, and compares rows of the product with a plain loop, bit for bit.

mod kernel;

use std::time::Instant;

use alpaka::prelude::*;
use anyhow::{Result, ensure};
use clap::{Parser, value_parser};

/// Multiplies an m x k matrix by a k x n one.
#[derive(Parser)]
struct Options {
    /// The rows of the product
    #[arg(short, default_value_t = 1000, value_parser = value_parser!(u16).range(1..))]
    m: u16,
    /// The terms in each of its elements
    #[arg(short, default_value_t = 1100, value_parser = value_parser!(u16).range(1..))]
    k: u16,
    /// Its columns
    #[arg(short, default_value_t = 1200, value_parser = value_parser!(u16).range(1..))]
    n: u16,
}

fn run(queue: &Queue, Options { m, k, n }: Options) -> Result<()> {
    let [m, k, n] = [m, k, n].map(usize::from);
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [m * k, k * n].map(|len| Vec::from_iter((0..len).map(|_| rng.f32() - 0.5)));
    let left = queue.upload(Span::from(&a).reshape([m, k])?)?;
    let right = queue.upload(Span::from(&b).reshape([k, n])?)?;
    let mut product = Buffer::pitched(queue, [m, n])?;

    let mut multiply = || {
        let start = Instant::now();
        queue.launch(kernel::matmul::<f32>(&left, &right, &mut product))?;
        queue.wait().map(|()| start.elapsed().as_secs_f64())
    };
    // The first launch on a device compiles the kernel.
    let seconds = multiply()?.min(multiply()?);
    let rate = 2e-9 * (m * k * n) as f64 / seconds;
    println!(
        "{m} x {k} x {n} on {}: {rate:.1} GFLOP/s",
        queue.device().name()
    );

    let c = product.to_vec()?;
    for i in (0..m).step_by(m.div_ceil(16)).chain([m - 1]) {
        for (j, &found) in c[i * n..][..n].iter().enumerate() {
            let expected = (0..k).fold(0.0, |sum, t| a[i * k + t].mul_add(b[t * n + j], sum));
            ensure!(
                found == expected,
                "element [{i}, {j}] is {found}, not {expected}"
            );
        }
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
            m: 70,
            k: 19,
            n: 67,
        },
    )
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
