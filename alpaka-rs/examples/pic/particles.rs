//! The particles' half of a step. Lengths are in cells and times in steps.

use alpaka::prelude::*;

/// Electrons in a periodic square, whose side is a power of two.
#[derive(Buffers)]
pub struct Particles {
    /// In row-major order.
    pub cell: Buffer<u32>,
    /// The place inside the cell, which is as precise far from the origin as near it.
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
    pub vx: Buffer<f32>,
    pub vy: Buffer<f32>,
}

/// The acceleration at a cell's corners, in row-major order, so that a particle reads one place.
pub type Corners = [[f32; 2]; 4];

/// The share that each corner of a cell has in a place inside it.
#[device]
fn weights(x: f32, y: f32) -> [f32; 4] {
    let (left, below) = (1.0 - x, 1.0 - y);
    [left * below, x * below, left * y, x * y]
}

/// Accelerates and moves each particle.
#[kernel]
pub fn push(acc: &Acc, particles: ParticlesViewMut<'_>, field: View<Corners>, side: u32) {
    acc.for_each(particles, |_, ParticlesMut { cell, x, y, vx, vy }| {
        // Unlike `field[..]` this cannot fail part of the way through, so the loop vectorises.
        let (corners, weights) = (field.clamped(*cell as usize), weights(*x, *y));
        for corner in 0..4 {
            let (weight, [ax, ay]) = (weights[corner], corners[corner]);
            (*vx, *vy) = (weight.mul_add(ax, *vx), weight.mul_add(ay, *vy));
        }
        let (right, up) = ((*x + *vx).floor(), (*y + *vy).floor());
        (*x, *y) = (*x + *vx - right, *y + *vy - up);
        let column = cell.wrapping_add_signed(right.to::<i32>());
        let row = cell.wrapping_add_signed(up.to::<i32>().wrapping_mul(side as i32));
        *cell = (row & (side * side - side)) | (column & (side - 1));
    });
}

/// Adds each particle's weights to the four corners of its cell.
#[kernel]
pub fn deposit(acc: &Acc, particles: ParticlesView<'_>, charge: ScatterView<f32>) {
    acc.for_each((particles, &charge), |_, (particle, charge)| {
        charge.add_run(
            4 * *particle.cell as usize,
            weights(*particle.x, *particle.y),
        );
    });
}
