//! The kernels that are timed here, and whose machine code `alpaka-compile-check` inspects.

#[path = "../../../alpaka-rs/examples/heat2d/kernel.rs"]
pub mod heat2d;
#[path = "../../../alpaka-rs/examples/nbody/kernel.rs"]
pub mod nbody;
#[path = "../../../alpaka-rs/examples/softmax/kernel.rs"]
pub mod softmax;

use alpaka::prelude::*;

#[kernel]
pub fn triad(acc: &Acc, a: ViewMut<f32>, b: View<f32>, c: View<f32>, scale: f32) {
    acc.for_each(a, |i, a| *a = b[i] + scale * c[i]);
}
