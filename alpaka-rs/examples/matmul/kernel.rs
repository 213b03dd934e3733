//! A matrix product, tiled through shared memory.

use alpaka::prelude::*;

/// A tile of the product has this many rows and columns.
const SIDE: usize = 64;
/// The terms of each element that one phase adds.
const DEPTH: usize = 16;

/// The element of `matrix` at `[row, column]`, or zero outside it.
#[device]
fn padded<T: Float>(matrix: View<T, 2>, row: usize, column: usize) -> T {
    let [rows, columns] = matrix.shape();
    if row < rows && column < columns {
        matrix[[row, column]]
    } else {
        T::ZERO
    }
}

/// `c = a b`.
#[kernel]
pub fn matmul<T: Float>(acc: &Acc, a: View<T, 2>, b: View<T, 2>, c: ViewMut<T, 2>) {
    let ([m, terms], [b_rows, n], [c_rows, c_columns]) = (a.shape(), b.shape(), c.shape());
    assert!(
        terms == b_rows,
        "`a` has {terms} columns, but `b` has {b_rows} rows"
    );
    assert!(c_rows == m && c_columns == n, "`c` should be {m} by {n}");

    let a_part = Shared::new([SIDE, DEPTH], T::ZERO);
    let b_part = Shared::new([DEPTH, SIDE], T::ZERO);
    let size = Tile2::<SIDE, SIDE>;
    acc.for_each_tile(
        size,
        (c, a_part, b_part),
        |tile, (c, mut a_part, mut b_part)| {
            let [top, left] = tile.origin();
            let mut sums = tile.local(T::ZERO);
            for first in (0..terms).step_by(DEPTH) {
                tile.for_each(&mut a_part, |[i, k], x| *x = padded(a, top + i, first + k));
                tile.for_each(&mut b_part, |[k, j], x| *x = padded(b, first + k, left + j));
                tile.for_each(&mut sums, |[i, j], sum| {
                    for k in 0..DEPTH {
                        *sum = a_part[[i, k]].mul_add(b_part[[k, j]], *sum);
                    }
                });
            }
            tile.for_each((c, &sums), |_, (c, sum)| *c = *sum);
        },
    );
}
