//! Turns rows of scores into probabilities, and compares them with the same sums in `f64`.

mod kernel;

use alpaka::prelude::*;
use anyhow::{Result, ensure};
use clap::{Parser, value_parser};

/// Takes the softmax of each row of a matrix.
#[derive(Parser)]
struct Options {
    /// The rows
    #[arg(long, default_value_t = 2000)]
    rows: u32,
    /// The scores in each
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    columns: u32,
}

fn run(queue: &Queue, Options { rows, columns }: Options) -> Result<()> {
    let shape @ [rows, columns] = [rows as usize, columns as usize];
    let mut rng = fastrand::Rng::with_seed(1);
    // So large that `exp` of any of them overflows.
    let x = Vec::from_iter((0..rows * columns).map(|_| 500.0 + 20.0 * rng.f32()));
    let scores = queue.upload(Span::from(&x).reshape(shape)?)?;
    let mut y = Buffer::zeros(queue, shape)?;
    queue.launch(kernel::softmax::<f32>(&scores, &mut y))?;

    for (row, (x, y)) in x
        .chunks(columns)
        .zip(y.to_vec()?.chunks(columns))
        .enumerate()
    {
        ensure!(kernel::is_softmax(x, y), "row {row} is wrong");
    }
    println!("{rows} rows of {columns} on {}", queue.device().name());
    println!("Example passes");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    run(&Device::from_env()?.queue()?, options)
}

#[cfg(test)]
fn passes(queue: &Queue) -> Result<()> {
    [3, 301]
        .into_iter()
        .try_for_each(|columns| run(queue, Options { rows: 21, columns }))
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
