//! Each kernel's result would depend on the number of threads if it compiled.
#![allow(unused)]

use alpaka::prelude::*;

#[kernel]
fn keep_a_running_sum_in_a_tile(acc: &Acc, x: View<i32>) {
    acc.for_each_tile(Tile1::<8>, x, |tile, x| {
        let mut sum = 0;
        tile.for_each(x, |_, x| sum += *x);
    });
}

#[kernel]
fn count_rows_as_they_come(acc: &Acc, offsets: View<u32>, x: View<i32>) {
    let mut seen = 0;
    acc.for_each_row(segments(offsets, x), |_, _, _| seen += 1);
}

#[kernel]
fn read_the_local_of_another_element(acc: &Acc, y: ViewMut<i32>) {
    acc.for_each_tile(Tile1::<8>, y, |tile, y| {
        let local = tile.local(0);
        tile.for_each(y, |i, y| *y = local[7 - i]);
    });
}

#[kernel]
fn reduce_a_tile_in_some_elements(acc: &Acc, x: View<i32>, y: ViewMut<i32>) {
    acc.for_each_tile(Tile1::<8>, (x, y), |tile, (x, y)| {
        tile.for_each(y, |_, y| *y = tile.reduce(x, Sum, |_, x| *x));
    });
}

#[kernel]
fn nest_the_loops_of_a_row(acc: &Acc, x: View<i32, 2>) {
    acc.for_each_row(x.rows(), |row, _, x| {
        row.for_each(x, |_, _| row.for_each(x, |_, _| {}));
    });
}

#[kernel]
fn start_a_flat_loop_in_a_tile(acc: &Acc, y: ViewMut<i32>) {
    acc.for_each_tile(Tile1::<8>, y, |_, y| acc.for_each(y, |_, y| *y = 0));
}

#[kernel]
fn ask_for_the_team(acc: &Acc, x: View<i32, 2>, y: ViewMut<u8>) {
    acc.for_each_row((x.rows(), y), |row, _, (_, y)| *y = row.team);
}

fn main() {}
