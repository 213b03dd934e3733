//! What the tests compare with, written for clarity, and their inputs.

use alpaka::prelude::*;
use alpaka::{Kernel, Result};

/// A map `x -> a * x + b` of wrapping integers. Composing them in the wrong order shows.
pub type Affine = (u32, u32);

/// Applies the left map first.
#[derive(Clone, Copy, Element)]
pub struct Compose;

#[device]
impl Operator<Affine> for Compose {
    fn identity(self) -> Affine {
        (1, 0)
    }

    fn combine(self, (a, b): Affine, (c, d): Affine) -> Affine {
        (c.wrapping_mul(a), c.wrapping_mul(b).wrapping_add(d))
    }
}

/// A sum that does not say it is commutative, so that it takes the tree of neighbouring pairs.
#[derive(Clone, Copy, Element)]
pub struct PairedSum;

#[device]
impl Operator<f32> for PairedSum {
    fn identity(self) -> f32 {
        0.0
    }

    fn combine(self, left: f32, right: f32) -> f32 {
        left + right
    }
}

/// Floats of many sizes, whose sum depends on the order.
pub fn floats(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut next = || (rng.f32() - 0.5) * 2f32.powi(rng.i32(-8..8));
    (0..len).map(|_| next()).collect()
}

pub fn affines(len: usize) -> Vec<Affine> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..len).map(|_| (rng.u32(..) | 1, rng.u32(..))).collect()
}

/// Pairs neighbours, level by level.
pub fn paired_sum(values: &[f32]) -> f32 {
    match values {
        [] => 0.0,
        [only] => *only,
        _ => {
            let pair = |pair: &[f32]| pair.get(1).map_or(pair[0], |right| pair[0] + right);
            paired_sum(&values.chunks(2).map(pair).collect::<Vec<_>>())
        }
    }
}

/// The sum in the documented order: 32 rows of 128 lanes, a halving tree, and pairs of tiles.
pub fn fixed_sum(values: &[f32]) -> f32 {
    let tile_sum = |tile: &[f32]| {
        let lane = |lane: usize| tile[lane..].iter().step_by(128).fold(0.0, |a, b| a + b);
        let mut lanes: Vec<f32> = (0..tile.len().min(128)).map(lane).collect();
        for half in [64, 32, 16, 8, 4, 2, 1] {
            for (lane, upper) in lanes.split_off(half.min(lanes.len())).iter().enumerate() {
                lanes[lane] += upper;
            }
        }
        lanes[0]
    };
    paired_sum(&values.chunks(4096).map(tile_sum).collect::<Vec<_>>())
}

pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// The offsets of segments with these lengths.
pub fn offsets_of(lengths: impl IntoIterator<Item = usize>) -> Vec<u32> {
    let mut offsets = vec![0];
    for len in lengths {
        offsets.push(offsets[offsets.len() - 1] + len as u32);
    }
    offsets
}

/// `values` as a buffer whose rows are padded.
pub fn pitched<T: Element, const D: usize>(
    queue: &Queue,
    values: &[T],
    shape: [usize; D],
) -> Result<Buffer<T, D>> {
    let mut buffer = Buffer::pitched(queue, shape)?;
    queue.copy(Span::from(values).reshape(shape)?, &mut buffer)?;
    Ok(buffer)
}

/// Launches a kernel, and waits for its verdict.
pub fn finish(queue: &Queue, kernel: impl Kernel) -> Result<()> {
    queue.launch(kernel)?;
    queue.wait()
}
