use alpaka::prelude::*;

#[kernel]
fn writes_a_neighbour(acc: &Acc, y: ViewMut<f32>) {
    acc.for_each(y.len(), |i, ()| y[i + 1] = 1.0);
}

#[kernel]
fn nests_loops(acc: &Acc, y: ViewMut<f32>) {
    acc.for_each(y, |_, _| acc.for_each(3, |_, ()| {}));
}

#[kernel]
fn counts_threads(acc: &Acc, y: ViewMut<usize>) {
    acc.for_each(y, |_, y| *y += alpaka::raw::threads());
}

#[kernel]
fn breaks_out(acc: &Acc, y: ViewMut<f32>) {
    acc.for_each(y, |_, _| break);
}

#[kernel]
fn asks_where_it_runs(acc: &Acc, y: ViewMut<u8>) {
    acc.for_each(y, |_, y| *y = if on_host!() { 1 } else { 2 });
}

fn main() {}
