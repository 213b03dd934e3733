//! Kernels beside the same loops written out.

use std::hint::black_box;

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite, Target};
use alpaka_testkit::large_helper;

#[kernel]
fn double<T: Float>(acc: &Acc, x: View<T>, y: ViewMut<T>) {
    acc.for_each(y, |i, y| *y = x[i] + x[i]);
}

#[kernel]
fn apply_helper(acc: &Acc, x: View<f32>, y: ViewMut<f32>) {
    acc.for_each(y, |i, y| *y = large_helper(x[i]));
}

pub fn small_launch(suite: &mut Suite) -> Result<()> {
    let queue = Queue::cpu()?;
    for len in [16, 256] {
        let x: Vec<f32> = (0..len).map(|i| i as f32).collect();
        suite
            .cell("small launch", len, &mut vec![0.0; len])
            .ours(|y| {
                queue
                    .launch(double(black_box(&x), y))
                    .expect("the lengths agree")
            })
            .reference("bare loop", |y| {
                alpaka::cpu::vectorized(
                    #[inline(always)]
                    || {
                        y.iter_mut()
                            .zip(black_box(&x))
                            .for_each(|(y, x)| *y = x + x)
                    },
                );
            })
            .target(Target::Within(Against::Peer("bare loop"), 100e-9))
            .reset(|y| y.fill(-1.0))
            .run(|y| y.iter().zip(&x).all(|(&y, x)| y == 2.0 * x))?;
    }
    Ok(())
}

/// A helper that lost its SIMD level would call the C library for each multiply-add.
pub fn helper_from_another_crate(suite: &mut Suite) -> Result<()> {
    // SAFETY: the type in the C file.
    let openmp: unsafe extern "C" fn(usize, *const f32, *mut f32) =
        unsafe { crate::peers().function("openmp_helper")? };
    let (queue, len) = (Queue::cpu()?, 50_001);
    let x: Vec<f32> = (0..len).map(|_| suite.rng().f32()).collect();
    suite
        .cell("helper from another crate", len, &mut vec![0.0; len])
        .ours(|y| {
            queue
                .launch(apply_helper(&x, y))
                .expect("the lengths agree")
        })
        // SAFETY: both slices have this length.
        .peer("C OpenMP", |y| unsafe {
            openmp(len, x.as_ptr(), y.as_mut_ptr())
        })
        .flops(128.0 * len as f64)
        .target(Target::AtLeast(Against::Fastest, 0.95))
        .reset(|y| y.fill(-1.0))
        .run(|y| y.iter().zip(&x).all(|(&y, &x)| y == large_helper(x)))?;
    Ok(())
}
