//! The grid's half of a step: from the charge to the field.

use std::f32::consts::TAU;

use alpaka::{Result, prelude::*};

use crate::particles::Corners;

/// Solves Poisson's equation on a periodic square, whose Laplacian the Hartley transform diagonalises.
pub struct Solver {
    grids: [Buffer<f32, 2>; 2],
}

impl Solver {
    pub fn new(queue: &Queue, side: usize) -> Result<Self> {
        let grid = || Buffer::zeros(queue, [side, side]);
        Ok(Self {
            grids: [grid()?, grid()?],
        })
    }

    /// Turns the deposits in `charge`, of `weight` each, into the accelerations in `field`.
    pub fn solve(
        &mut self,
        queue: &Queue,
        charge: &Buffer<f32>,
        weight: f32,
        field: &mut Buffer<Corners>,
    ) -> Result<()> {
        let [grid, spare] = &mut self.grids;
        queue.launch(collect(charge, weight, &mut *grid))?;
        queue.launch(transform_and_transpose(&*grid, &mut *spare))?;
        queue.launch(transform_and_transpose(&*spare, &mut *grid))?;
        queue.launch(invert_laplacian(&mut *grid))?;
        queue.launch(transform_and_transpose(&*grid, &mut *spare))?;
        queue.launch(transform_and_transpose(&*spare, &mut *grid))?;
        queue.launch(differentiate(&*grid, field))
    }
}

/// Adds up what the four cells around each node have left on it.
#[kernel]
fn collect(acc: &Acc, charge: View<f32>, weight: f32, density: ViewMut<f32, 2>) {
    let side = density.shape()[0];
    acc.for_each(density, |[row, column], density| {
        let mut sum = 0.0;
        for corner in 0..4 {
            let (row, column) = (row + side - corner / 2, column + side - corner % 2);
            sum += charge[4 * (row % side * side + column % side) + corner];
        }
        *density = weight * sum;
    });
}

/// The Hartley transform of each row, scaled to be its own inverse.
#[kernel]
fn transform_and_transpose(acc: &Acc, from: View<f32, 2>, to: ViewMut<f32, 2>) {
    let side = from.shape()[0];
    acc.for_each(to, |[mode, row], to| {
        let mut sum = 0.0;
        for column in 0..side {
            let (sin, cos) = (TAU * (mode * column % side) as f32 / side as f32).sin_cos();
            sum += (sin + cos) * from[[row, column]];
        }
        *to = sum * (side as f32).rsqrt();
    });
}

/// Drops the mean too, which the ions cancel.
#[kernel]
fn invert_laplacian(acc: &Acc, modes: ViewMut<f32, 2>) {
    let step = TAU / modes.shape()[0] as f32;
    acc.for_each(modes, |[row, column], mode| {
        let stiffness = 4.0 - 2.0 * ((step * row as f32).cos() + (step * column as f32).cos());
        *mode = if row + column == 0 {
            0.0
        } else {
            *mode / stiffness
        };
    });
}

#[kernel]
fn differentiate(acc: &Acc, potential: View<f32, 2>, field: ViewMut<Corners>) {
    let side = potential.shape()[0];
    acc.for_each(field, |cell, corners| {
        let at = |row: usize, column: usize| potential[[row % side, column % side]];
        *corners = std::array::from_fn(|corner| {
            let (row, column) = (
                side + cell / side + corner / 2,
                side + cell % side + corner % 2,
            );
            [
                0.5 * (at(row, column - 1) - at(row, column + 1)),
                0.5 * (at(row - 1, column) - at(row + 1, column)),
            ]
        });
    });
}
