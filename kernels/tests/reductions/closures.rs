//! The closure forms.

use alpaka::Result;
use alpaka_kernels::prelude::*;

#[derive(Clone, Copy, Element)]
struct Window {
    low: f32,
    high: f32,
}

#[device]
impl Function<f32> for Window {
    type Output = u64;

    fn call(self, x: f32) -> u64 {
        (self.low..self.high).contains(&x) as u64
    }
}

#[device]
fn square<T: Float>(x: T) -> T {
    x * x
}

fn scaled<T: Float>(queue: &Queue, a: T, x: &Buffer<T>, y: &mut Buffer<T>) -> Result<()> {
    map(queue, x, closure!(|x| x.sqrt() * a), y)
}

fn closures_capture_values_and_infer_their_parameters(queue: &Queue) -> Result<()> {
    const HALF: f32 = 0.5;
    let (x, mut y) = (queue.upload(&[1.0f32, 4.0, 9.0])?, queue.zeros(3)?);
    for a in [3.0, 2.0] {
        scaled(queue, a, &x, &mut y)?;
        assert_eq!(queue.download(&y)?, [a, 2.0 * a, 3.0 * a]);
    }
    let (weights, window, steps) = (
        queue.upload(&[1u8, 2, 3])?,
        Window {
            low: 2.0,
            high: 5.0,
        },
        3,
    );
    let f = |queue: &Queue| {
        let inputs = (&x, &y, &weights);
        map_reduce(
            queue,
            inputs,
            closure!(|x, y, weight| {
                let mut steps = steps + 1;
                for x in 0..weight {
                    steps += x;
                }
                square(x.max(y)) * HALF + window.high + (steps as u64 + window.call(y)) as f32
            }),
            Sum,
        )
    };
    assert_eq!(f(queue)?, 50.5 + 15.0 + 16.0 + 2.0);
    assert_eq!(map_reduce(queue, &y, window, Sum)?, 2);
    Ok(())
}

fn a_map_takes_several_inputs_of_several_dimensions(queue: &Queue) -> Result<()> {
    let values: Vec<i32> = (0..5 * 70).collect();
    let (x, mut out) = (queue.upload(&values)?, queue.zeros::<(i32, bool)>(4 * 69)?);
    let grid = x.span().reshape([5, 70])?;
    let corners = (grid.slice([1..5, 1..70])?, grid.slice([0..4, 0..69])?);
    map(
        queue,
        corners,
        closure!(|a, b| (a + b, a % 2 == 0)),
        out.span_mut().reshape([4, 69])?,
    )?;
    let firsts = (0..4).flat_map(|row| row * 70..row * 70 + 69);
    let expected: Vec<_> = firsts.map(|b| (2 * b + 71, b % 2 == 1)).collect();
    assert_eq!(queue.download(&out)?, expected);
    Ok(())
}

alpaka_testkit::conformance!(
    closures_capture_values_and_infer_their_parameters,
    a_map_takes_several_inputs_of_several_dimensions,
);
