use std::ops::RangeBounds;

use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{LONG, Random, assert_same, for_all_lengths, under_every_setting};

fn counted<T: Scalar<Accumulator: Scalar>>(
    queue: &Queue,
    values: &[T],
    range: impl RangeBounds<T>,
    bins: usize,
) -> Result<Vec<u64>> {
    let mut counts = queue.upload(&vec![5; bins])?;
    histogram(queue, &queue.upload(values)?, range, &mut counts)?;
    queue.download(&counts)
}

/// Counts whole numbers from `low` to `high` with exact arithmetic.
fn exactly(values: impl Iterator<Item = i128>, low: i128, high: i128, bins: usize) -> Vec<u64> {
    let mut counts = vec![0; bins];
    for value in values.filter(|value| (low..=high).contains(value)) {
        counts[((value - low) * bins as i128 / (high - low + 1)) as usize] += 1;
    }
    counts
}

/// Checks `values`, and the integers on both sides of each edge.
fn check_integers<T: Int + Into<i128>>(
    queue: &Queue,
    values: &[T],
    low: T,
    high: T,
    bins: usize,
) -> Result<()> {
    let (first, last): (i128, i128) = (low.into(), high.into());
    let edges = (0..=bins as i128).map(|bin| first + bin * (last - first + 1) / bins as i128);
    let near = edges
        .flat_map(|edge| edge - 1..=edge + 1)
        .map(|x| T::of(x as u64));
    let values: Vec<T> = near.chain(values.iter().copied()).collect();
    let expected = exactly(
        values.iter().map(|value| (*value).into()),
        first,
        last,
        bins,
    );
    assert_same(&counted(queue, &values, low..=high, bins)?, &expected);
    Ok(())
}

fn integers_are_binned_exactly(queue: &Queue) -> Result<()> {
    let mut random = Random::new(5);
    for bins in [1, 2, 7, 256, 1000, 4096, 4097] {
        let (narrow, wide) = (random.any_bits::<i32>(300), random.any_bits::<u64>(300));
        check_integers(queue, &narrow, i32::MIN, i32::MAX, bins)?;
        check_integers(
            queue,
            &narrow,
            narrow[0].min(narrow[1]),
            narrow[0].max(narrow[1]),
            bins,
        )?;
        check_integers(queue, &narrow, -20, 11, bins)?;
        check_integers(queue, &narrow, 9, 9, bins)?;
        check_integers(queue, &wide, 0, u64::MAX, bins)?;
        check_integers(queue, &wide, 1, u64::MAX - 1, bins)?;
        check_integers(
            queue,
            &wide,
            wide[0].min(wide[1]),
            wide[0].max(wide[1]),
            bins,
        )?;
    }
    Ok(())
}

fn every_length_is_counted_once(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        let bytes = random.any_bits::<u8>(len);
        let whole = || bytes.iter().map(|byte| i128::from(*byte));
        assert_same(
            &counted(queue, &bytes, .., 256)?,
            &exactly(whole(), 0, 255, 256),
        );
        let floats: Vec<f32> = bytes.iter().map(|byte| f32::from(*byte)).collect();
        assert_same(
            &counted(queue, &floats, 10.0..206.0, 4)?,
            &exactly(whole(), 10, 205, 4),
        );
        Ok(())
    });
}

fn hot_bins_and_many_bins(queue: &Queue) -> Result<()> {
    let mut random = Random::new(6);
    let hot = random.values(LONG, |bits| {
        if bits % 10 > 0 {
            77
        } else {
            (bits >> 50) as i32
        }
    });
    under_every_setting(queue, || {
        check_integers(queue, &hot, 0, 9999, 100)?;
        check_integers(queue, &hot, 0, 9999, 10_000)?;
        check_integers(queue, &vec![3; LONG], 0, 9, 10)
    })
}

fn nan_and_values_out_of_range_are_not_counted(queue: &Queue) -> Result<()> {
    fn check<T: Float>(queue: &Queue) -> Result<()> {
        let strays = [
            f64::NAN,
            -f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            -0.001,
            4.01,
            60_000.0,
        ];
        let values = [&strays[..], &[-0.0, 0.0, 1.99, 2.0, 4.0]].concat();
        let values = values.into_iter().map(T::of).collect::<Vec<_>>().repeat(50);
        assert_eq!(counted(queue, &values, T::ZERO..T::of(4), 2)?, [150, 50]);
        assert_eq!(counted(queue, &values, T::ZERO..=T::of(4), 2)?, [150, 100]);
        Ok(())
    }
    check::<f16>(queue)?;
    check::<f32>(queue)?;
    check::<f64>(queue)?;
    assert_eq!(
        counted(queue, &[1.0f32.next_down(), 1.0], -1e6..1.0, 3)?,
        [0, 0, 1]
    );
    assert_eq!(counted(queue, &[-1, 0, 9, 10, i32::MIN], 0..10, 2)?, [1, 1]);
    Ok(())
}

fn a_closure_picks_the_bin(queue: &Queue) -> Result<()> {
    let (points, mut counts) = (
        queue.upload(&[(0i64, 1i64), (1, 1), (-3, 1), (2, 0), (1, 1 << 32)])?,
        queue.zeros(3)?,
    );
    histogram_by(
        queue,
        &points,
        &mut counts,
        closure!(|point: (i64, i64)| point.0 + point.1),
    )?;
    assert_eq!(queue.download(&counts)?, [0, 1, 2]);
    Ok(())
}

#[allow(clippy::reversed_empty_ranges, reason = "that is the bad input")]
fn bad_input_names_its_numbers(queue: &Queue) {
    let refused = |outcome, parts: &[&str]| assert_error(outcome, ErrorKind::InvalidInput, parts);
    refused(counted(queue, &[1], 0..5, 0), &["bins", "has 0"]);
    refused(counted(queue, &[1], 7..3, 2), &["7..3", "reversed"]);
    refused(counted(queue, &[1], 7..7, 2), &["7..7", "empty"]);
    refused(
        counted(queue, &[1f32], 2.5..=1.5, 2),
        &["2.5..=1.5", "reversed"],
    );
    refused(
        counted(queue, &[1f32], 0.0..f32::NAN, 2),
        &["0..NaN", "not finite"],
    );
    refused(counted(queue, &[1f32], 0.5.., 2), &["0.5..", "not finite"]);
    refused(counted(queue, &[1f32], f32::MIN..f32::MAX, 2), &["width"]);
    refused(
        counted(queue, &[1f32], 0.0..1e-40, 2),
        &["too narrow for 2 bins"],
    );
}

conformance!(
    integers_are_binned_exactly,
    every_length_is_counted_once,
    hot_bins_and_many_bins,
    nan_and_values_out_of_range_are_not_counted,
    a_closure_picks_the_bin,
    bad_input_names_its_numbers,
);
