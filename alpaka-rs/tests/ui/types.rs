use alpaka::ops::BitAnd;
use alpaka::prelude::*;

fn plain(x: f32) -> f32 {
    x
}

struct Plain;

impl Plain {
    fn method(&self) {}
}

#[device]
fn calls_a_plain_function(x: f32) -> f32 {
    plain(x)
}

#[device]
fn calls_a_plain_method(value: Plain) {
    value.method()
}

#[derive(Clone, Copy, Element)]
struct Unmarked;

impl Operator<u8> for Unmarked {
    fn identity(self) -> u8 {
        0
    }

    fn combine(self, left: u8, right: u8) -> u8 {
        left ^ right
    }
}

#[derive(Clone, Copy, Element)]
struct Borrows(&'static f32);

#[kernel]
fn takes_a_vec(_acc: &Acc, _x: Vec<f32>) {}

#[kernel]
fn fills(acc: &Acc, y: ViewMut<f32>) {
    acc.for_each(y, |_, y| *y = 1.0);
}

#[device]
fn indexes_with_an_i32(x: View<f32>, i: i32) -> f32 {
    x[i]
}

fn combine<T>(_: impl Operator<T>, _: T) {}

fn main() {
    combine(BitAnd, 1.0f32);
    combine(Min, Complex::new(1.0f32, 0.0));
    combine(Mean, 1u32);
    let _ = fills(&vec![0.0f32]);
}
