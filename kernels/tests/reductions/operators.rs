//! Every built-in operator on every type. Tuples of operators keep the kernels few.

use alpaka::Result;
use alpaka::ops::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor, MaxLoc, MinLoc};
use alpaka_kernels::prelude::*;
use fastrand::Rng;

use crate::order::check;
use crate::reference::{assert_same, rough, tiled};

const LENGTHS: [usize; 5] = [0, 1, 3, 130, 4999];

fn integers<T: Int>(queue: &Queue) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let ops = (
        (Sum, Product, Min, Max),
        (BitAnd, BitOr, BitXor),
        (LogicalAnd, LogicalOr, LogicalXor),
    );
    for len in LENGTHS {
        // Odd numbers keep a product from becoming zero; one list has a zero.
        let x: Vec<T> = (0..len)
            .map(|i| {
                T::of(if (len, i) == (3, 1) {
                    0
                } else {
                    rng.u64(..) | 1
                })
            })
            .collect();
        let spread = closure!(|x: T| ((x, x, x, x), (x, x, x), (x, x, x)));
        let fold = |first: T, join: fn(T, T) -> T| x.iter().copied().fold(first, join);
        let true_ones = x.iter().filter(|x| **x != T::ZERO).count();
        let truth = |holds: bool| T::of(u8::from(holds));
        let expected = (
            (
                fold(T::ZERO, Int::wrapping_add),
                fold(T::ONE, Int::wrapping_mul),
                fold(T::HIGHEST, Ord::min),
                fold(T::LOWEST, Ord::max),
            ),
            (
                fold(!T::ZERO, |a, b| a & b),
                fold(T::ZERO, |a, b| a | b),
                fold(T::ZERO, |a, b| a ^ b),
            ),
            (
                truth(true_ones == len),
                truth(true_ones > 0),
                truth(true_ones % 2 == 1),
            ),
        );
        assert_eq!(
            map_reduce(queue, &queue.upload(&x)?, spread, ops)?,
            expected,
            "{len} elements"
        );
    }
    Ok(())
}

fn integers_wrap_and_order(queue: &Queue) -> Result<()> {
    integers::<u8>(queue)?;
    integers::<i8>(queue)?;
    integers::<u16>(queue)?;
    integers::<i16>(queue)?;
    integers::<u32>(queue)?;
    integers::<i32>(queue)?;
    integers::<u64>(queue)?;
    integers::<i64>(queue)?;
    integers::<usize>(queue)?;
    integers::<isize>(queue)
}

fn bytes_and_truth_values(queue: &Queue) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let bytes: Vec<u8> = (0..300_000).map(|_| rng.u8(..)).collect();
    check(
        queue,
        &bytes,
        Sum,
        &[0, 15, 16, 17, 511, 513, 16_385, 299_999],
    )?;
    let ops = (LogicalAnd, LogicalOr, LogicalXor, BitAnd, BitOr, BitXor);
    for (len, true_ones) in [(0, 0), (700, 0), (700, 1), (700, 700), (701, 701)] {
        let x: Vec<bool> = (0..len).rev().map(|i| i < true_ones).collect();
        let (all, any, odd) = (true_ones == len, true_ones > 0, true_ones % 2 == 1);
        let found = map_reduce(
            queue,
            &queue.upload(&x)?,
            closure!(|x| (x, x, x, x, x, x)),
            ops,
        )?;
        assert_eq!(found, (all, any, odd, all, any, odd));
    }
    Ok(())
}

fn floats<T: Float>(queue: &Queue) -> Result<()> {
    let near_one = |x: &T| T::ONE + *x / T::of(1024);
    let lists = LENGTHS.map(|len| rough(len, 3).iter().map(near_one).collect::<Vec<T>>());
    let (zero, nan) = (T::ZERO, T::nan());
    let edges = [
        vec![zero, -zero],
        vec![-zero, zero],
        vec![T::ONE, nan, zero],
        vec![T::HIGHEST],
    ];
    for x in lists.into_iter().chain(edges) {
        let spread = closure!(|x: T| (x.widen(), x.widen(), x.widen(), x.widen(), x.widen()));
        let found = map_reduce(
            queue,
            &queue.upload(&x)?,
            spread,
            (Sum, Product, Mean, Min, Max),
        )?;
        let fives: Vec<_> = x.iter().map(|x| [x.widen(); 5]).collect();
        let fold = |first: T, join: fn(T::Wide, T::Wide) -> T::Wide| {
            tiled(&fives, [first.widen(); 5], |a, b| [join(a[0], b[0]); 5])[0]
        };
        let order = |a: &&T, b: &&T| a.to::<f64>().total_cmp(&b.to());
        let extreme = |found: Option<&T>, none: T| {
            x.iter()
                .find(|x| x.is_nan())
                .or(found)
                .unwrap_or(&none)
                .widen()
        };
        let sum = fold(zero, |a, b| a + b);
        let expected = (
            sum,
            fold(T::ONE, |a, b| a * b),
            sum / T::Wide::of(x.len()),
            extreme(x.iter().min_by(order), T::HIGHEST),
            extreme(x.iter().max_by(order), T::LOWEST),
        );
        assert_same(found, expected, (std::any::type_name::<T>(), x.len()));
    }
    Ok(())
}

fn floats_round_in_the_order(queue: &Queue) -> Result<()> {
    floats::<f16>(queue)?;
    floats::<bf16>(queue)?;
    floats::<f32>(queue)?;
    floats::<f64>(queue)
}

fn halves_accumulate_in_f32(queue: &Queue) -> Result<()> {
    let ones = queue.upload(&[f16::ONE; 4099])?;
    assert_eq!(
        reduce(queue, ones.span().slice(..4096)?, Sum)?.to_f32(),
        4096.0
    );
    let mut unrounded = DeviceScalar::<f32>::zero(queue)?;
    dot_into(queue, &ones, &ones, &mut unrounded)?;
    assert_eq!(unrounded.get(queue)?, 4099.0);
    Ok(())
}

fn complex_numbers(queue: &Queue) -> Result<()> {
    fn on_the_circle<T: Float>() -> Vec<Complex<T>> {
        let angles = rough::<T>(5000, 4).into_iter();
        angles
            .map(|angle| Complex::new(angle.cos(), angle.sin()))
            .collect()
    }
    let thrice: Vec<_> = on_the_circle::<f64>()
        .into_iter()
        .map(|z| (z, z, z))
        .collect();
    check(queue, &thrice, (Sum, Product, Mean), &LENGTHS)?;
    let mut numbers = on_the_circle::<f32>();
    check(queue, &numbers, Sum, &LENGTHS)?;
    check(queue, &numbers, Product, &LENGTHS)?;
    // Multiplying this by one is not exact, so it shows a device that fills empty lanes.
    numbers[0] = Complex::new(-0.0, -1.0);
    check(queue, &numbers, Product, &[1])
}

fn pairs_keep_the_lowest_index(queue: &Queue) -> Result<()> {
    let pair = |index: i32| Loc {
        value: (index % 1000 - 7) as i16,
        index,
    };
    let pairs: Vec<_> = (0..9000).rev().map(pair).collect();
    let found = map_reduce(
        queue,
        &queue.upload(&pairs)?,
        closure!(|pair| (pair, pair)),
        (MinLoc, MaxLoc),
    )?;
    assert_eq!(found, (pair(0), pair(999)));
    Ok(())
}

alpaka_testkit::conformance!(
    integers_wrap_and_order,
    bytes_and_truth_values,
    floats_round_in_the_order,
    halves_accumulate_in_f32,
    complex_numbers,
    pairs_keep_the_lowest_index,
);
