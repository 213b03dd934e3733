//! The element-wise combine against sums written out by hand.

use alpaka::prelude::*;
use alpaka::{ErrorKind, Result};
use alpaka_kernels::{Join, combine, combine_into};
use alpaka_testkit::{assert_error, conformance};

/// Floats whose sums round differently in every order.
fn spiky(input: usize, len: usize) -> Vec<f32> {
    let value = |index: usize| ((index * 7919 + input * 104_729) % 2001) as f32 - 1000.0;
    (0..len)
        .map(|index| value(index) * 1.7f32.powi(((index + 5 * input) % 12) as i32))
        .collect()
}

fn combined<T: Element, O: Operator<T::Accumulator>>(
    queue: &Queue,
    inputs: &[Vec<T>],
    len: usize,
    operator: O,
) -> Result<Vec<T>> {
    let buffers = inputs
        .iter()
        .map(|input| queue.upload(input))
        .collect::<Result<Vec<_>>>()?;
    let mut out = queue.zeros(len)?;
    combine(
        queue,
        &buffers.iter().map(Span::from).collect::<Vec<_>>(),
        &mut out,
        operator,
    )?;
    queue.download(&out)
}

fn follows_the_pairwise_tree(queue: &Queue) -> Result<()> {
    let trees: [fn(&[f32]) -> f32; 9] = [
        |_| 0.0,
        |x| x[0],
        |x| x[0] + x[1],
        |x| (x[0] + x[1]) + x[2],
        |x| (x[0] + x[1]) + (x[2] + x[3]),
        |x| ((x[0] + x[1]) + x[2]) + (x[3] + x[4]),
        |x| ((x[0] + x[1]) + (x[2] + x[3])) + (x[4] + x[5]),
        |x| ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + x[6]),
        |x| ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])),
    ];
    for (count, tree) in trees.into_iter().enumerate() {
        for len in [0, 1, 513, 3001] {
            let inputs: Vec<Vec<f32>> = (0..count).map(|input| spiky(input, len)).collect();
            let at =
                |index: usize| tree(&inputs.iter().map(|input| input[index]).collect::<Vec<_>>());
            assert!(
                combined(queue, &inputs, len, Sum)? == (0..len).map(at).collect::<Vec<_>>(),
                "{count} inputs of {len}"
            );
        }
    }
    Ok(())
}

fn half_types_are_rounded_once(queue: &Queue) -> Result<()> {
    let halves = |values: &[f32]| {
        values
            .iter()
            .map(|&value| vec![f16::from_f32(value); 700])
            .collect::<Vec<_>>()
    };
    // In f16 the sum would lose its ones, and that of the mean would overflow.
    assert!(
        combined(queue, &halves(&[2048.0, 1.0, 1.0, 1.0, 1.0]), 700, Sum)?
            == [f16::from_f32(2052.0); 700]
    );
    assert!(combined(queue, &halves(&[65504.0; 2]), 700, Mean)? == [f16::MAX; 700]);
    Ok(())
}

/// Writes the right number's digit after the left one's.
#[derive(Clone, Copy, Element)]
struct Append;

#[device]
impl Operator<u32> for Append {
    fn identity(self) -> u32 {
        0
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        10 * left + right
    }

    fn finish(self, total: u32, count: usize) -> u32 {
        total + 1000 * count as u32
    }
}

fn in_place_takes_either_side(queue: &Queue) -> Result<()> {
    let (mut total, other) = (queue.upload(&[1u32; 9])?, queue.upload(&[2; 9])?);
    combine_into(
        queue,
        &mut total,
        &other,
        Append,
        Join {
            other_first: true,
            finish: None,
        },
    )?;
    combine_into(
        queue,
        &mut total,
        &other,
        Append,
        Join {
            other_first: false,
            finish: Some(3),
        },
    )?;
    assert_eq!(queue.download(&total)?, [3212; 9]);
    Ok(())
}

fn unequal_lengths_are_an_error(queue: &Queue) {
    assert_error(
        combined(queue, &[vec![1; 4], vec![1; 3]], 4, Sum),
        ErrorKind::InvalidInput,
        &["input 1", "3 elements", "has 4"],
    );
}

conformance!(
    follows_the_pairwise_tree,
    half_types_are_rounded_once,
    in_place_takes_either_side,
    unequal_lengths_are_an_error
);
