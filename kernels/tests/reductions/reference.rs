//! The order as the manual states it, and data to try it on.

use alpaka::prelude::*;
use fastrand::Rng;

/// The lanes of a row of `A`.
pub fn lanes<A>() -> usize {
    let fitting = (0..10)
        .map(|power| 1 << power)
        .filter(|lanes| lanes * size_of::<A>() <= 512);
    fitting.max().unwrap_or(1)
}

fn paired<A: Copy>(mut level: Vec<A>, join: impl Fn(A, A) -> A) -> Option<A> {
    while level.len() > 1 {
        let pairs = level.chunks(2);
        level = pairs
            .filter_map(|pair| pair.iter().copied().reduce(&join))
            .collect();
    }
    level.pop()
}

/// What a commutative operator makes of `values`.
pub fn tiled<A: Copy>(values: &[A], identity: A, join: impl Fn(A, A) -> A) -> A {
    let lanes = lanes::<A>();
    let tile = |tile: &[A]| {
        let mut row = vec![None; lanes];
        for (index, value) in tile.iter().enumerate() {
            let lane = &mut row[index % lanes];
            *lane = Some(join(lane.unwrap_or(identity), *value));
        }
        while row.len() > 1 {
            let high = row.split_off(row.len() / 2);
            for (low, high) in row.iter_mut().zip(high) {
                *low = low.iter().copied().chain(high).reduce(&join);
            }
        }
        row[0]
    };
    paired(values.chunks(32 * lanes).filter_map(tile).collect(), &join).unwrap_or(identity)
}

/// What `op` makes of `values`.
pub fn reduced<T: Element, O: Operator<T::Accumulator>>(values: &[T], op: O) -> T {
    let wide: Vec<_> = values.iter().map(|value| value.widen()).collect();
    let join = |left, right| op.combine(left, right);
    let total = match O::COMMUTATIVE {
        true => tiled(&wide, op.identity(), join),
        false => paired(wide, join).unwrap_or(op.identity()),
    };
    T::narrow(op.finish(total, values.len()))
}

/// Asserts that two values print alike, which for floats is the same bits, but for a NaN's payload.
#[track_caller]
pub fn assert_same<T: std::fmt::Debug>(found: T, expected: T, case: impl std::fmt::Debug) {
    assert_eq!(
        format!("{found:?}"),
        format!("{expected:?}"),
        "in case {case:?}"
    );
}

/// Numbers of both signs and many sizes, whose sum shows any change of order.
pub fn rough<T: Float>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    let next = |_| T::of((rng.f64() - 0.5) * f64::from(1 << rng.u32(0..8)));
    (0..len).map(next).collect()
}

/// Lengths on and beside each boundary of a vector, a row, a tile and a block of `A`.
pub fn lengths<A>() -> Vec<usize> {
    let (row, tile) = (lanes::<A>(), 32 * lanes::<A>());
    let edges = [
        1,
        4,
        16,
        row / 2,
        row,
        8 * row,
        tile,
        3 * tile,
        8 * tile,
        21 * tile,
    ];
    let beside = |edge: usize| [edge.saturating_sub(1), edge, edge + 1];
    edges.into_iter().flat_map(beside).collect()
}

/// Mixes two numbers so that any other tree, or any other order, gives another result.
#[derive(Clone, Copy, Element)]
pub struct Fingerprint<const COMMUTES: bool>;

#[device]
impl<const COMMUTES: bool> Operator<u32> for Fingerprint<COMMUTES> {
    const COMMUTATIVE: bool = COMMUTES;

    fn identity(self) -> u32 {
        1
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        let mixed = left.wrapping_mul(0x9e37_79b9).wrapping_add(right);
        mixed.rotate_left(7).wrapping_mul(0x85eb_ca6b)
    }
}

/// Random words.
pub fn words(len: usize, seed: u64) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| rng.u32(..)).collect()
}
