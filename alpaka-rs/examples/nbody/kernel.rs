//! Gravity between all pairs, tiled through shared memory.

use alpaka::prelude::*;

/// A position, and then a mass.
pub type Body = [f32; 4];

/// The square of the distance below which gravity fades, so that a body does not pull itself.
pub const SOFTENING: f32 = 1e-2;
const TILE: usize = 256;

/// The acceleration of each of `bodies` by all of `sources`.
#[kernel]
pub fn gravity(acc: &Acc, bodies: View<Body>, sources: View<Body>, pulls: ViewMut<[f32; 3]>) {
    let parts = (bodies, pulls, Shared::new(TILE, [0.0; 4]));
    acc.for_each_tile(Tile1::<TILE>, parts, |tile, (bodies, pulls, mut batch)| {
        // A local for each coordinate, so that a CPU's vectors hold one coordinate of several bodies.
        let (mut x, mut y, mut z) = (tile.local(0.0), tile.local(0.0), tile.local(0.0));
        let (mut ax, mut ay, mut az) = (tile.local(0.0), tile.local(0.0), tile.local(0.0));
        tile.for_each((bodies, &mut x, &mut y, &mut z), |_, (body, x, y, z)| {
            (*x, *y, *z) = (body[0], body[1], body[2]);
        });
        for first in (0..sources.len()).step_by(TILE) {
            let count = TILE.min(sources.len() - first);
            let next = sources.slice(first, count);
            tile.for_each((next, &mut batch), |_, (source, copy)| *copy = *source);
            let filled = batch.view().slice(0, count);
            for source in 0..filled.len() {
                let [sx, sy, sz, mass]: Body = filled[source];
                let state = (&x, &y, &z, &mut ax, &mut ay, &mut az);
                tile.for_each(state, |_, (x, y, z, ax, ay, az)| {
                    let [dx, dy, dz]: [f32; 3] = [sx - *x, sy - *y, sz - *z];
                    let squared = dx.mul_add(dx, dy.mul_add(dy, dz.mul_add(dz, SOFTENING)));
                    let inverse = squared.fast_rsqrt();
                    let strength = (mass * inverse) * (inverse * inverse);
                    *ax = strength.mul_add(dx, *ax);
                    *ay = strength.mul_add(dy, *ay);
                    *az = strength.mul_add(dz, *az);
                });
            }
        }
        tile.for_each((pulls, &ax, &ay, &az), |_, (pull, ax, ay, az)| {
            *pull = [*ax, *ay, *az];
        });
    });
}

/// The error of `pull`, the acceleration of `body`, as a fraction of all the pulls on it together.
pub fn relative_error(body: Body, sources: &[Body], pull: [f32; 3]) -> f64 {
    let (mut errors, mut scale) = (pull.map(f64::from), f64::MIN_POSITIVE);
    for source in sources {
        let way = [0, 1, 2].map(|axis| f64::from(source[axis]) - f64::from(body[axis]));
        let squared = way.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING);
        let strength = f64::from(source[3]) / squared;
        errors = [0, 1, 2].map(|axis| errors[axis] - strength * way[axis] / squared.sqrt());
        scale += strength;
    }
    errors.iter().map(|error| error.abs()).sum::<f64>() / scale
}
