//! Each kernel would race if it compiled.
#![allow(unused)]

use alpaka::prelude::*;

#[kernel]
fn read_shared_while_writing_it(acc: &Acc, len: usize) {
    acc.for_each_tile(Tile1::<8>, (len, Shared::new(8, 0)), |tile, (_, mut shared)| {
        tile.for_each(&mut shared, |i, cell| *cell = shared[7 - i]);
    });
}

#[kernel]
fn keep_a_view_of_shared_across_a_write(acc: &Acc, len: usize) {
    acc.for_each_tile(Tile1::<8>, (len, Shared::new(8, 0)), |tile, (_, mut shared)| {
        let old = shared.view();
        tile.for_each(&mut shared, |i, cell| *cell = old[7 - i]);
    });
}

#[kernel]
fn write_shared_by_index(acc: &Acc, len: usize) {
    acc.for_each_tile(Tile1::<8>, (len, Shared::new(8, 0)), |_, (_, mut shared)| {
        shared[0] += 1;
    });
}

#[kernel]
fn read_a_neighbour_in_an_output(acc: &Acc, x: ViewMut<i32>) {
    acc.for_each_tile(Tile1::<8>, x, |tile, x| {
        tile.for_each(8, |i, ()| assert!(x[7 - i] == 0));
    });
}

#[kernel]
fn write_a_row_output_from_each_element(acc: &Acc, x: View<i32, 2>, sums: ViewMut<i32>) {
    acc.for_each_row((x.rows(), sums), |row, _, (x, sum)| {
        row.for_each(x, |_, x| *sum += *x);
    });
}

#[kernel]
fn write_one_output_from_every_row(acc: &Acc, x: View<i32, 2>, y: ViewMut<i32>) {
    acc.for_each_row(x.rows(), |row, _, x| {
        row.for_each((y, x), |_, (y, x)| *y += *x);
    });
}

#[kernel]
fn split_an_output_in_two_ways(acc: &Acc, y: ViewMut<i32, 2>) {
    acc.for_each_row(y.rows(), |row, _, y| row.for_each(y, |_, y| *y = 1));
    acc.for_each_tile(Tile2::<4, 4>, y, |tile, y| tile.for_each(y, |_, y| *y = 2));
}

#[kernel]
fn overlap_two_sub_views(acc: &Acc, y: ViewMut<i32>) {
    acc.for_each((y.slice(0, 8), y.slice(1, 8)), |_, (a, b)| *a = *b);
}

#[kernel]
fn write_through_a_window(acc: &Acc, u: View<i32>) {
    acc.for_each(u.windows::<1>(), |_, mut u| u[1] = 0);
}

fn main() {}
