//! BabelStream: the bandwidth of five kernels that stream through memory.

use std::time::Instant;

use alpaka::prelude::*;
use anyhow::{Result, bail, ensure};
use clap::Parser;

const START: [f64; 3] = [0.1, 0.2, 0.0];
const SCALAR: f64 = 0.4;
/// Each kernel's name, and how many arrays it moves.
const KERNELS: [(&str, usize); 5] = [
    ("Copy", 2),
    ("Mul", 2),
    ("Add", 3),
    ("Triad", 3),
    ("Dot", 2),
];

/// Measures the memory's bandwidth.
#[derive(Parser)]
struct Options {
    /// The elements in each array
    #[arg(long = "arraysize", short = 's', default_value_t = 1 << 25)]
    len: usize,
    /// How often each kernel runs, from 2 to 500
    #[arg(long = "numtimes", short = 'n', default_value_t = 100)]
    times: usize,
    /// Use f32, as on a device without f64
    #[arg(long)]
    float: bool,
}

#[kernel]
fn copy<T: Float>(acc: &Acc, a: View<T>, c: ViewMut<T>) {
    acc.for_each(c, |i, c| *c = a[i]);
}

#[kernel]
fn mul<T: Float>(acc: &Acc, c: View<T>, b: ViewMut<T>) {
    acc.for_each(b, |i, b| *b = T::of(SCALAR) * c[i]);
}

#[kernel]
fn add<T: Float>(acc: &Acc, a: View<T>, b: View<T>, c: ViewMut<T>) {
    acc.for_each(c, |i, c| *c = a[i] + b[i]);
}

#[kernel]
fn triad<T: Float>(acc: &Acc, b: View<T>, c: View<T>, a: ViewMut<T>) {
    acc.for_each(a, |i, a| *a = b[i] + T::of(SCALAR) * c[i]);
}

#[kernel]
fn dot<T: Float>(acc: &Acc, a: View<T>, b: View<T>, sum: ViewMut<T>) {
    acc.reduce((a, b), Sum, sum, |_, (a, b)| *a * *b);
}

fn stream<T: Float>(queue: &Queue, Options { len, times, .. }: Options) -> Result<()> {
    ensure!(len > 0, "an array needs at least 1 element");
    // The arrays shrink by 4% each time, and would underflow.
    ensure!(
        (2..=500).contains(&times),
        "it runs 2 to 500 times, not {times}"
    );
    let array = |value: f64| -> alpaka::Result<Buffer<T>> {
        let mut array = queue.zeros(len)?;
        queue.fill(&mut array, T::of(value))?;
        Ok(array)
    };
    let (mut a, mut b, mut c) = (array(START[0])?, array(START[1])?, array(START[2])?);
    let mut sum = DeviceScalar::new(queue, T::ZERO)?;
    let megabytes = (len * size_of::<T>()) as f64 / 1e6;
    println!("BabelStream on {}", queue.device());
    println!("Running kernels {times} times");
    println!("Precision: {}", std::any::type_name::<T>());
    println!("Array size: {megabytes:.1} MB");
    println!("Total size: {:.1} MB", 3.0 * megabytes);

    let mut seconds = KERNELS.map(|_| Vec::new());
    for _ in 0..times {
        for (which, seconds) in seconds.iter_mut().enumerate() {
            let start = Instant::now();
            match which {
                0 => queue.launch(copy(&a, &mut c))?,
                1 => queue.launch(mul(&c, &mut b))?,
                2 => queue.launch(add(&a, &b, &mut c))?,
                3 => queue.launch(triad(&b, &c, &mut a))?,
                _ => queue.launch(dot(&a, &b, &mut sum))?,
            }
            queue.wait()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }

    println!("Function    MBytes/sec  Min (sec)   Max         Average");
    for ((name, arrays), seconds) in KERNELS.into_iter().zip(&seconds) {
        // The first run compiles the kernel.
        let seconds = &seconds[1..];
        let min = seconds.iter().copied().fold(f64::INFINITY, f64::min);
        let max = seconds.iter().copied().fold(0.0, f64::max);
        let mean = seconds.iter().sum::<f64>() / seconds.len() as f64;
        let rate = arrays as f64 * megabytes / min;
        println!("{name:<12}{rate:<12.3}{min:<12.5}{max:<12.5}{mean:.5}");
    }

    let [mut want_a, mut want_b, mut want_c] = START.map(T::of);
    for _ in 0..times {
        want_b = T::of(SCALAR) * want_a;
        want_c = want_a + want_b;
        want_a = want_b + T::of(SCALAR) * want_c;
    }
    for (name, array, want) in [("a", a, want_a), ("b", b, want_b), ("c", c, want_c)] {
        if let Some(got) = array.to_vec()?.into_iter().find(|got| *got != want) {
            bail!("{name} holds {got}, not {want}");
        }
    }
    let (got, want) = (sum.get(queue)?, want_a * want_b * T::of(len));
    let is_close = (got - want).abs() <= T::of(32) * T::epsilon() * want;
    ensure!(is_close, "the dot product is {got}, not {want}");
    println!("Example passes");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    let queue = Device::from_env()?.queue()?;
    if options.float || !queue.device().has_f64() {
        stream::<f32>(&queue, options)
    } else {
        stream::<f64>(&queue, options)
    }
}

#[cfg(test)]
fn passes(queue: &Queue) -> Result<()> {
    stream::<f32>(queue, Options::parse_from(["babelstream", "-s5001", "-n3"]))
}

#[cfg(test)]
alpaka_testkit::conformance!(passes);
