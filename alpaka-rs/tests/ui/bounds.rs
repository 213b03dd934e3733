use alpaka::prelude::*;

#[kernel]
fn lacks_a_bound<T>(acc: &Acc, y: ViewMut<T>) {
    acc.for_each(y, |_, _| {});
}

enum Mode {
    Scale(f32),
    Shift(f32),
}

#[device]
fn builds_an_enum(x: f32) -> Mode {
    if x < 0.0 { Mode::Scale(x) } else { Mode::Shift(x) }
}

#[device]
fn recurses(n: u32) -> u32 {
    if n == 0 { 0 } else { recurses(n - 1) }
}

fn main() {}
