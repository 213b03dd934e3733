use alpaka::prelude::*;

#[kernel]
fn running_sum(acc: &Acc, x: View<f32>, y: ViewMut<f32>) {
    let mut total = 0.0;
    acc.for_each(y, |i, y| {
        total += x[i];
        *y = total;
    });
}

#[kernel]
fn writes_an_input(acc: &Acc, x: View<f32>) {
    acc.for_each(x, |_, x| *x = 0.0);
}

#[kernel]
fn splits_an_output_twice(acc: &Acc, y: ViewMut<f32>) {
    acc.for_each(y, |_, y| *y += 1.0);
    acc.for_each(y, |_, y| *y += 2.0);
}

fn main() -> alpaka::Result<()> {
    let mut data = vec![0.0; 4];
    Queue::cpu()?.launch(running_sum(&data, &mut data))
}
