//! Windows and sub-views.

use alpaka::Result;
use alpaka::prelude::*;

use crate::reference::pitched;

fn integers(len: usize) -> Vec<i32> {
    (0..len as i32).map(|at| at * at % 1009).collect()
}

#[kernel]
fn lopsided_stencil(acc: &Acc, u: View<i32, 3>, out: ViewMut<i32, 3>) {
    acc.for_each((out.interior(2), u.windows::<2>()), |_, (out, u)| {
        *out = u[[-2, 0, 0]] + 2 * u[[0, 1, 0]] + 3 * u[[0, 0, -1]] + 4 * u[[1, -2, 2]];
    });
}

fn windows_reach_neighbours_and_leave_the_halo(queue: &Queue) -> Result<()> {
    for shape @ [planes, rows, columns] in [[6, 7, 43], [5, 5, 5], [4, 9, 9], [7, 1, 0]] {
        let u = integers(planes * rows * columns);
        let mut expected = vec![-1; u.len()];
        let mut out = pitched(queue, &expected, shape)?;
        queue.launch(lopsided_stencil(&pitched(queue, &u, shape)?, &mut out))?;
        let at = |i: usize, j: usize, k: usize| (i * rows + j) * columns + k;
        for i in 2..planes.saturating_sub(2) {
            for j in 2..rows.saturating_sub(2) {
                for k in 2..columns.saturating_sub(2) {
                    expected[at(i, j, k)] = u[at(i - 2, j, k)]
                        + 2 * u[at(i, j + 1, k)]
                        + 3 * u[at(i, j, k - 1)]
                        + 4 * u[at(i + 1, j - 2, k + 2)];
                }
            }
        }
        assert_eq!(out.to_vec()?, expected, "{shape:?}");
    }
    Ok(())
}

/// Sums the `reach` neighbours on both sides, from a copy in shared memory.
#[kernel]
pub fn staged_stencil(acc: &Acc, reach: isize, u: View<i32>, out: ViewMut<i32>) {
    let parts = (out.interior(2), Shared::new(68, 0));
    acc.for_each_tile(Tile1::<64>, parts, |tile, (out, mut copy)| {
        let source = u.slice(tile.origin(), tile.shape() + 4);
        tile.for_each((source, &mut copy), |_, (u, cell)| *cell = *u);
        let windows = copy.view().slice(0, source.len()).windows::<2>();
        tile.for_each((out, windows), |_, (out, u)| {
            for offset in -reach..=reach {
                *out += u[offset];
            }
        });
    });
}

fn windows_read_shared_arrays(queue: &Queue) -> Result<()> {
    let (u, mut out) = (integers(150), queue.zeros(150)?);
    queue.launch(staged_stencil(2, &queue.upload(&u)?, &mut out))?;
    let sums: Vec<i32> = u.windows(5).map(|window| window.iter().sum()).collect();
    assert_eq!(out.to_vec()?, [&[0, 0], &sums[..], &[0, 0]].concat());
    Ok(())
}

/// Fills the columns before `split` with -1, and copies row `row` of `x` into that row of the others.
#[kernel]
pub fn paint(acc: &Acc, split: usize, row: usize, x: View<i32, 2>, out: ViewMut<i32, 2>) {
    let (left, right) = out.split_at::<1>(split);
    acc.for_each(left, |_, out| *out = -1);
    let (target, source) = (right.row(row), x.row(row));
    let source = source.slice(1, target.len());
    acc.for_each((target, source), |_, (out, x)| *out = *x);
}

fn sub_views_cut_an_output_for_several_loops(queue: &Queue) -> Result<()> {
    let x = pitched(queue, &Vec::from_iter(1..=12), [3, 4])?;
    let mut out = Buffer::pitched(queue, [2, 5])?;
    queue.launch(paint(2, 1, &x, &mut out))?;
    assert_eq!(out.to_vec()?, [-1, -1, 0, 0, 0, -1, -1, 6, 7, 8]);
    Ok(())
}

alpaka_testkit::conformance!(
    windows_reach_neighbours_and_leave_the_halo,
    windows_read_shared_arrays,
    sub_views_cut_an_output_for_several_loops,
);
