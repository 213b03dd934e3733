//! Arg-min, arg-max, and several results in one pass.

use alpaka::Result;
use alpaka_kernels::prelude::*;
use fastrand::Rng;

use crate::reference::{assert_same, lengths, rough};

fn ties_and_nan_go_to_the_first(queue: &Queue) -> Result<()> {
    let found = |values: &[f32]| -> Result<_> {
        let x = queue.upload(values)?;
        Ok([arg_min(queue, &x)?, arg_max(queue, &x)?])
    };
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let cases: [(&[f32], [usize; 2]); 7] = [
        (&[1.0; 20], [0, 0]),
        (&[1.0; 100_000], [0, 0]),
        (&[inf; 10], [0, 0]),
        (&[-inf; 10], [0, 0]),
        (&[3.0, nan, 1.0, 5.0], [1, 1]),
        (&[-inf, -nan, nan, inf], [1, 1]),
        (&[0.0, -0.0, 0.0, -0.0], [1, 0]),
    ];
    for (values, indices) in cases {
        let expected = indices.map(|index| {
            Some(Loc {
                value: values[index],
                index,
            })
        });
        assert_same(found(values)?, expected, &values[..4]);
    }
    assert_eq!(found(&[])?, [None, None]);
    Ok(())
}

fn extremes<T: Scalar>(queue: &Queue) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    for len in lengths::<f32>() {
        let spread = rng.i32(1..128);
        let values: Vec<T> = (0..len).map(|_| T::of(rng.i32(-spread..=spread))).collect();
        let first = |better: fn(&T, &T) -> bool| {
            let pairs = values.iter().zip(0..).map(|(value, index)| Loc {
                value: *value,
                index,
            });
            pairs.reduce(|best, next| {
                if better(&next.value, &best.value) {
                    next
                } else {
                    best
                }
            })
        };
        let x = queue.upload(&values)?;
        assert_eq!(arg_min(queue, &x)?, first(T::lt));
        assert_eq!(arg_max(queue, &x)?, first(T::gt));
    }
    Ok(())
}

fn extremes_match_a_scan(queue: &Queue) -> Result<()> {
    extremes::<f32>(queue)?;
    extremes::<i8>(queue)
}

#[test]
fn the_host_ranks_every_kind_of_number() -> Result<()> {
    let queue = &Queue::cpu()?;
    extremes::<u64>(queue)?;
    extremes::<bf16>(queue)
}

fn three_results_come_from_one_pass(queue: &Queue) -> Result<()> {
    for len in [0, 1, 33, 1025, 50_000] {
        let values: Vec<f32> = rough::<f32>(len, 2).iter().map(|x| x.round()).collect();
        let fold = |first, join: fn(f32, f32) -> f32| values.iter().copied().fold(first, join);
        let expected = (
            fold(f32::INFINITY, f32::min),
            fold(-f32::INFINITY, f32::max),
            values.iter().sum(),
        );
        assert_eq!(min_max_sum(queue, &queue.upload(&values)?)?, expected);
    }
    Ok(())
}

fn the_variance_survives_a_large_mean_and_outliers(queue: &Queue) -> Result<()> {
    let found = |values: &[f32]| mean_variance(queue, &queue.upload(values)?);
    for len in [2, 9, 1000, 200_000] {
        for first in [1e6, 0.0] {
            let mut values: Vec<f32> = rough::<f32>(len, 3).iter().map(|x| x + 1e6).collect();
            values[0] = first;
            let average = |f: &dyn Fn(f64) -> f64| {
                values.iter().map(|x| f(f64::from(*x))).sum::<f64>() / len as f64
            };
            let mean = average(&|x| x);
            let variance = average(&|x| (x - mean).powi(2));
            let found = found(&values)?;
            assert!(
                (f64::from(found.mean) / mean - 1.0).abs() < 2e-7,
                "{found:?}, not {mean}"
            );
            assert!(
                (f64::from(found.variance) / variance - 1.0).abs() < 1e-5,
                "{found:?}, not {variance}"
            );
        }
    }
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let edges: [(&[f32], f32, f32); 4] = [
        (&[], nan, nan),
        (&[0.1], 0.1, 0.0),
        (&[0.3; 999], 0.3, 0.0),
        (&[inf; 3], inf, nan),
    ];
    for (values, mean, variance) in edges {
        assert_same(
            found(values)?,
            MeanVariance { mean, variance },
            values.len(),
        );
    }
    Ok(())
}

alpaka_testkit::conformance!(
    ties_and_nan_go_to_the_first,
    extremes_match_a_scan,
    three_results_come_from_one_pass,
    the_variance_survives_a_large_mean_and_outliers,
);
