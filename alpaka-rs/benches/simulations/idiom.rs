//! The examples' algorithms as one would write them with rayon.

use rayon::prelude::*;

use crate::nbody::{Body, SOFTENING};

pub fn heat_step(n: usize, rate: f32, u: &[f32], next: &mut [f32]) {
    let kept = 1.0 - 4.0 * rate;
    let rows = next[n..n * (n - 1)].par_chunks_mut(n);
    rows.enumerate().for_each(|(i, next)| {
        let [above, row, below] = [0, 1, 2].map(|step| &u[(i + step) * n..][..n]);
        let around = above[1..].iter().zip(&below[1..]).zip(row.windows(3));
        for (next, ((above, below), row)) in next[1..].iter_mut().zip(around) {
            *next = rate * (above + below + row[0] + row[2]) + kept * row[1];
        }
    });
}

pub fn gravity(bodies: &[Body], sources: &[Body], pulls: &mut [[f32; 3]]) {
    pulls.par_iter_mut().zip(bodies).for_each(|(pull, body)| {
        *pull = sources.iter().fold([0.0; 3], |[x, y, z], source| {
            let [dx, dy, dz] = [0, 1, 2].map(|axis| source[axis] - body[axis]);
            let inverse = (dx * dx + dy * dy + dz * dz + SOFTENING).sqrt().recip();
            let strength = source[3] * inverse * inverse * inverse;
            [x + strength * dx, y + strength * dy, z + strength * dz]
        });
    });
}

pub fn softmax(columns: usize, x: &[f32], y: &mut [f32]) {
    let rows = y.par_chunks_mut(columns).zip(x.par_chunks(columns));
    rows.for_each(|(y, x)| {
        let most = x.iter().copied().fold(f32::MIN, f32::max);
        let mut sum = 0.0;
        for (y, x) in y.iter_mut().zip(x) {
            *y = (x - most).exp();
            sum += *y;
        }
        let scale = sum.recip();
        y.iter_mut().for_each(|y| *y *= scale);
    });
}
