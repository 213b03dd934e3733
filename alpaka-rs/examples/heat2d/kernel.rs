//! The five-point stencil.

use alpaka::prelude::*;

/// One explicit Euler step of the heat equation, where `rate` is `dt / dx²`. It leaves the boundary alone.
#[kernel]
pub fn heat_step<T: Float>(acc: &Acc, rate: T, u: View<T, 2>, next: ViewMut<T, 2>) {
    let kept = T::ONE - T::of(4) * rate;
    acc.for_each((next.interior(1), u.windows::<1>()), |_, (next, u)| {
        let around = (u[[-1, 0]] + u[[1, 0]]) + (u[[0, -1]] + u[[0, 1]]);
        *next = rate.mul_add(around, kept * u[[0, 0]]);
    });
}
