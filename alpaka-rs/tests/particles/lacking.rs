//! A device that lacks a type.

use alpaka::{ErrorKind, driver, prelude::*};
use alpaka_testkit::{Backend, assert_error, in_child, skip};

use crate::output;

/// Uses the parts of the library that could let an `f64` in: literals, maths, random numbers and atomics.
#[kernel]
fn mixture<T: Float + Atomic>(acc: &Acc, sums: ScatterView<T>, most: AtomicView<T>) {
    acc.for_each((100, &sums, &most), |i, ((), sums, most)| {
        let x = Philox::new(3, i as u64).normal::<T>();
        let (sin, cos) = (x * T::of(0.25)).to_degrees().sin_cos();
        sums.add(0, (sin * sin + cos * cos).rsqrt() + x.exp().ln() - x);
        most.max(0, x.erf());
    });
}

fn run<T: Float + Atomic>(queue: &Queue) -> alpaka::Result<T> {
    let mut most = queue.zeros(1)?;
    Ok(output(queue, 1, |sums| queue.launch(mixture::<T>(sums, &mut most)))?[0])
}

/// The child process is the only one whose devices lack `f64`.
fn f32_runs_and_f64_is_refused(backend: Backend) {
    let stderr = in_child(&[], || {
        driver::disable_f64();
        let queue = match backend.device() {
            Ok(device) => device.queue().unwrap(),
            Err(reason) => return skip(reason),
        };
        assert!(!queue.device().has_f64());
        let parts = ["mixture", "f64", queue.device().name()];
        assert_error(run::<f64>(&queue), ErrorKind::Unsupported, &parts);
        assert!((run::<f32>(&queue).unwrap() - 100.0).abs() < 1e-3);
    });
    if let Some(line) = stderr.lines().find(|line| line.starts_with("SKIPPED")) {
        skip(line);
    }
}

macro_rules! tests {
    ($($name:ident $feature:literal $backend:ident)*) => {$(
        #[test]
        #[cfg(feature = $feature)]
        fn $name() {
            f32_runs_and_f64_is_refused(Backend::$backend);
        }
    )*};
}
tests!(cuda "cuda" Cuda hip_warp64 "hip" HipWarp64 oneapi "oneapi" OneApi);
