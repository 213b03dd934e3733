//! Softmax in three passes over each row.

use alpaka::prelude::*;

/// Turns each row of `x` into probabilities.
#[kernel]
pub fn softmax<T: Float>(acc: &Acc, x: View<T, 2>, y: ViewMut<T, 2>) {
    acc.for_each_row((x.rows(), y.rows()), |row, _, (x, mut y)| {
        // Without this shift, a large input would overflow.
        let most = row.reduce(x, Max, |_, x| *x);
        let sum = row.reduce((x, &mut y), Sum, |_, (x, y)| {
            *y = (*x - most).exp();
            *y
        });
        let scale = sum.recip();
        row.for_each(y, |_, y| *y *= scale);
    });
}

/// Whether `y` is the softmax of the row `x`, as worked out in `f64`.
pub fn is_softmax(x: &[f32], y: &[f32]) -> bool {
    let most = f64::from(x.iter().copied().fold(f32::MIN, f32::max));
    let weights = Vec::from_iter(x.iter().map(|&x| (f64::from(x) - most).exp()));
    let sum: f64 = weights.iter().sum();
    let is_close = |(weight, &y): (&f64, &f32)| (f64::from(y) * sum / weight - 1.0).abs() < 1e-4;
    weights.iter().zip(y).all(is_close)
}
