use std::fmt::Debug;

use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{
    LONG, Random, assert_same, bits, for_all_lengths, signed_unit, under_every_setting,
};

/// Multiplies 2×2 matrices, or composes maps `x -> a * x + b` that are packed into one number.
#[derive(Clone, Copy, Element)]
struct Compose;

#[device]
impl Operator<[u16; 4]> for Compose {
    fn identity(self) -> [u16; 4] {
        [1, 0, 0, 1]
    }

    fn combine(self, a: [u16; 4], b: [u16; 4]) -> [u16; 4] {
        std::array::from_fn(|at| a[at & 2].times(b[at & 1]).plus(a[at | 1].times(b[at | 2])))
    }
}

macro_rules! packed_maps {
    ($($whole:ty: $half:ty, $bits:literal),*) => {$(
        #[device]
        impl Operator<$whole> for Compose {
            fn identity(self) -> $whole {
                1 << $bits
            }

            fn combine(self, first: $whole, then: $whole) -> $whole {
                let factor = (then >> $bits) as $half;
                let (a, b) = (factor.times((first >> $bits) as $half), factor.times(first as $half));
                ((a as $whole) << $bits) | b.plus(then as $half) as $whole
            }
        }
    )*};
}
packed_maps!(u32: u16, 16, u64: u32, 32);

/// The running totals of a plain loop, starting with `initial`.
fn running<T: Element>(op: impl Operator<T>, initial: T, input: &[T]) -> Vec<T> {
    let mut totals = vec![initial];
    for value in input {
        totals.push(op.combine(totals[totals.len() - 1], *value));
    }
    totals
}

/// Checks both scans of an operator that does not round.
fn check_exact<T, O>(queue: &Queue, op: O, initial: T, input: &[T]) -> Result<()>
where
    T: Element<Accumulator = T> + PartialEq + Debug,
    O: Operator<T>,
{
    let (len, on_device) = (input.len(), queue.upload(input)?);
    let mut output = queue.upload(&vec![initial; len + 1])?;
    inclusive_scan(queue, &on_device, &mut output, op)?;
    let mut expected = running(op, op.identity(), input);
    expected.push(initial);
    assert_same(&queue.download(&output)?, &expected[1..]);
    Scan::exclusive(op)
        .initial(initial)
        .run(queue, &on_device, &mut output)?;
    assert_same(
        &queue.download(&output)?[..len],
        &running(op, initial, input)[..len],
    );
    Ok(())
}

fn exact_operators_match_a_loop(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        check_exact(queue, Sum, 7, &random.any_bits::<u32>(len))?;
        check_exact(queue, Min, 1 << 62, &random.any_bits::<i64>(len))
    });
}

fn operands_keep_their_order(queue: &Queue) -> Result<()> {
    let check = |len, random: &mut Random| {
        // Odd determinants and odd factors, so that the products never collapse to zero.
        let matrix =
            |bits: u64| [bits | 1, bits >> 16 << 1, bits >> 32, bits >> 48 | 1].map(|x| x as u16);
        check_exact(queue, Compose, [1, 2, 3, 5], &random.values(len, matrix))?;
        check_exact(
            queue,
            Compose,
            0x3_0005,
            &random.values(len, |bits| bits as u32 | 1 << 16),
        )?;
        check_exact(
            queue,
            Compose,
            0x3_0000_0005,
            &random.values(len, |bits| bits | 1 << 32),
        )
    };
    for len in [0, 1, 7, 33, 300, 4097, 3 * 4096] {
        check(len, &mut Random::new(1))?;
    }
    under_every_setting(queue, || check(LONG, &mut Random::new(2)))
}

/// The documented order, by recursion: the inclusive and the exclusive sums.
fn documented_sums<A: Number>(initial: A, input: &[A]) -> [Vec<A>; 2] {
    fn halves<A: Number>(values: &mut [A]) {
        if values.len() > 1 {
            let (low, high) = values.split_at_mut(values.len() / 2);
            halves(low);
            halves(high);
            high.iter_mut()
                .for_each(|value| *value = low[low.len() - 1] + *value);
        }
    }
    fn subtree<A: Number>(prefix: A, values: &mut [A], sums: &mut [Vec<A>; 2]) -> A {
        if values.len() > 4 {
            let (left, right) = values.split_at_mut(values.len() / 2);
            let left = subtree(prefix, left, sums);
            return left + subtree(prefix + left, right, sums);
        }
        halves(values);
        sums[0].extend(values.iter().map(|value| prefix + *value));
        sums[1].push(prefix);
        sums[1].extend(values[..3].iter().map(|value| prefix + *value));
        values[3]
    }
    let (mut padded, mut sums) = (input.to_vec(), [Vec::new(), Vec::new()]);
    padded.resize(input.len().next_multiple_of(4096), A::ZERO);
    let mut prefix = A::ZERO + initial;
    for tile in padded.chunks_mut(4096) {
        prefix = prefix + subtree(prefix, tile, &mut sums);
    }
    sums.map(|sums| sums[..input.len()].to_vec())
}

fn check_bits<T: Float>(queue: &Queue, initial: f64, input: &[T]) -> Result<()> {
    let initial = T::Wide::of(initial);
    let widened: Vec<_> = input.iter().map(|value| value.widen()).collect();
    let scans = [Scan::inclusive(Sum), Scan::exclusive(Sum)];
    for (scan, sums) in scans.into_iter().zip(documented_sums(initial, &widened)) {
        // One element in, so that nothing is aligned.
        let mut data = queue.zeros(input.len() + 1)?;
        queue.copy(input, data.slice_mut(1..)?)?;
        scan.initial(initial)
            .in_place(queue, data.slice_mut(1..)?)?;
        let expected: Vec<T> = sums.into_iter().map(T::narrow).collect();
        assert_same(&bits(&queue.download(&data)?[1..]), &bits(&expected));
    }
    Ok(())
}

fn floats_have_the_documented_bits_in_place(queue: &Queue) -> Result<()> {
    for_all_lengths(queue, |len, random| {
        check_bits(
            queue,
            0.1,
            &random.values(len, |bits| signed_unit(bits) as f32),
        )
    });
    let long = Random::new(3).values(LONG, signed_unit);
    let singles: Vec<f32> = long.iter().map(|value| *value as f32).collect();
    let halves: Vec<f16> = long[..5000].iter().map(|value| f16::of(*value)).collect();
    under_every_setting(queue, || {
        check_bits(queue, 0.3, &singles)?;
        check_bits(queue, 0.3, &long)?;
        check_bits(queue, 0.3, &halves)?;
        check_bits(queue, -0.0, &[-0.0f32; 50])
    })
}

fn halves_accumulate_in_f32(queue: &Queue) -> Result<()> {
    let mut data = queue.upload(&[f16::ONE; 4096])?;
    Scan::inclusive(Sum).in_place(queue, &mut data)?;
    assert_eq!(queue.download(&data)?[4095], f16::of(4096));
    Ok(())
}

fn mean_gives_running_means(queue: &Queue) -> Result<()> {
    let odd: Vec<f32> = (0..77u8).map(|i| f32::from(2 * i + 1)).collect();
    let (input, mut output) = (queue.upload(&odd)?, queue.zeros(77)?);
    let means: Vec<f32> = (1..=77u8).map(f32::from).collect();
    inclusive_scan(queue, &input, &mut output, Mean)?;
    assert_same(&queue.download(&output)?, &means);
    exclusive_scan(queue, &input, &mut output, Mean)?;
    let found = queue.download(&output)?;
    assert!(found[0].is_nan());
    assert_same(&found[1..], &means[..76]);
    Ok(())
}

/// A sum that refuses one value.
#[derive(Clone, Copy, Element)]
struct Picky;

#[device]
impl Operator<u32> for Picky {
    fn identity(self) -> u32 {
        0
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        assert!(right != 13, "{right} is unlucky");
        left + right
    }
}

fn bad_input_is_an_error_and_the_queue_goes_on(queue: &Queue) -> Result<()> {
    let mut values = vec![0u32; LONG];
    values[9001] = 13;
    let (input, mut output) = (queue.upload(&values)?, queue.zeros(LONG)?);
    let outcome = inclusive_scan(queue, &input, output.slice_mut(..12)?, Picky);
    assert_error(
        outcome,
        ErrorKind::InvalidInput,
        &["too short", "12", "70003"],
    );
    let outcome = inclusive_scan(queue, &input, &mut output, Picky);
    assert_error(
        outcome.and_then(|()| queue.wait()),
        ErrorKind::Kernel,
        &["13 is unlucky"],
    );
    check_exact(queue, Picky, 0, &[2; 9000])
}

conformance!(
    exact_operators_match_a_loop,
    operands_keep_their_order,
    floats_have_the_documented_bits_in_place,
    halves_accumulate_in_f32,
    mean_gives_running_means,
    bad_input_is_an_error_and_the_queue_goes_on,
);
