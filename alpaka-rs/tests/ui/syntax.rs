#![allow(unused_imports)]
use alpaka::prelude::*;

#[device]
fn allocates() -> usize {
    let list = Vec::new();
    list.len()
}

#[device]
fn allocates_by_macro() -> f32 {
    vec![1.0][0]
}

#[device]
fn optional(x: f32) -> f32 {
    Some(x).unwrap()
}

#[device]
fn iterates(xs: [f32; 4]) -> f32 {
    xs.iter().sum()
}

#[device]
fn slices(xs: [f32; 4]) -> usize {
    xs[1..3].len()
}

#[device]
fn talks() -> usize {
    "text".len()
}

#[device]
fn uses_a_macro(x: f32) -> f32 {
    square!(x)
}

#[device]
fn nests_a_function() {
    fn inner() {}
}

#[device]
struct Marked;

#[kernel]
fn has_no_acc(y: ViewMut<f32>) {}

#[kernel]
fn takes_a_slice(acc: &Acc, x: &[f32]) {}

#[kernel]
fn returns(acc: &Acc) -> f32 {
    1.0
}

#[derive(Clone, Copy, Element)]
enum Mode {
    Fast,
}

fn main() {}
