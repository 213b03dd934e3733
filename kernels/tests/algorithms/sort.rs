use std::cmp::Ordering;

use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{
    LONG, Random, assert_same, bits, for_all_lengths, signed_unit, under_every_setting,
};

fn check_keys<K: Scalar>(queue: &Queue, keys: &[K], order: fn(&K, &K) -> Ordering) -> Result<()> {
    let (mut data, mut expected) = (queue.upload(keys)?, keys.to_vec());
    sort(queue, &mut data)?;
    expected.sort_by(order);
    assert_same(&bits(&queue.download(&data)?), &bits(&expected));
    Ok(())
}

/// The values hold each key's position, and have padding.
fn check_pairs<K: Scalar>(queue: &Queue, keys: &[K], order: fn(&K, &K) -> Ordering) -> Result<()> {
    let mut expected: Vec<_> = (0..keys.len() as u32).map(|at| (at, at as u8)).collect();
    let (mut data, mut values) = (queue.upload(keys)?, queue.upload(&expected)?);
    sort_pairs(queue, &mut data, &mut values)?;
    let key = |value: &(u32, u8)| keys[value.0 as usize];
    expected.sort_by(|a, b| order(&key(a), &key(b)));
    assert_same(&queue.download(&values)?, &expected);
    assert_same(
        &bits(&queue.download(&data)?),
        &bits(&expected.iter().map(key).collect::<Vec<_>>()),
    );
    Ok(())
}

fn keys_of_every_length(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        check_keys(queue, &random.any_bits(len), u32::cmp)
    });
}

fn pairs_of_every_length_are_stable(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        check_pairs(queue, &random.any_bits(len), i8::cmp)
    });
}

fn floats_take_the_total_order(queue: &Queue) -> Result<()> {
    let special = [
        0.0,
        -0.0,
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1e-40,
        -1e-310,
    ];
    let mut random = Random::new(7);
    let mut values = random.values(4000, signed_unit);
    values.extend(special.repeat(30));
    let mut singles: Vec<f32> = values.iter().map(|value| *value as f32).collect();
    singles.extend(random.any_bits::<f32>(1000));
    check_pairs(queue, &singles, f32::total_cmp)?;
    check_keys(queue, &values, f64::total_cmp)?;
    check_keys(queue, &random.any_bits(5000), f16::total_cmp)
}

/// Keys that take each path: ties in their top bits, a few or one value, outliers, and order that is there already.
fn awkward_keys(len: usize) -> Vec<Vec<i64>> {
    let mut random = Random::new(8);
    let ascending: Vec<i64> = (0..len as i64).map(|key| 3 * key - 999).collect();
    let mut nearly = ascending.clone();
    nearly.swap(len - 2, len - 1);
    vec![
        random.any_bits(len),
        random.values(len, |bits| (bits & 0xf000_0300_0000_00ff) as i64),
        random.values(len, |bits| bits as i64 >> (bits % 64)),
        random.values(len, |bits| (bits % 3) as i64 - 1),
        random.values(len, |bits| {
            if bits % 999 == 0 {
                i64::MIN
            } else {
                (bits >> 44) as i64
            }
        }),
        vec![-5; len],
        ascending.iter().map(|key| -key).collect(),
        ascending.iter().map(|key| -key / 7).collect(),
        ascending,
        nearly,
    ]
}

fn awkward_keys_are_stable(queue: &Queue) -> Result<()> {
    let lengths: &[usize] = if queue.is_cpu() {
        &[20, 100, 3700, LONG]
    } else {
        &[3700]
    };
    let mut inputs = lengths.iter().flat_map(|len| awkward_keys(*len));
    inputs.try_for_each(|keys| check_pairs(queue, &keys, i64::cmp))
}

#[test]
fn few_distinct_keys_and_reversed_keys() -> Result<()> {
    let (queue, mut random) = (Queue::cpu()?, Random::new(10));
    for (len, distinct) in [(512, 2), (3000, 64), (3000, 65), (LONG, 17)] {
        let mut choices = vec![0.0, -0.0, f32::NAN];
        choices.extend(random.any_bits::<f32>(distinct));
        let mut keys = random.values(len, |bits| choices[bits as usize % distinct]);
        keys[..8].fill(choices[0]);
        check_keys(&queue, &keys, f32::total_cmp)?;
    }
    (0..70).try_for_each(|len| check_keys(&queue, &Vec::from_iter((0..len).rev()), u32::cmp))
}

#[test]
fn every_setting_of_the_cpu_sorts_alike() -> Result<()> {
    let (queue, keys) = (Queue::cpu()?, &awkward_keys(LONG)[2]);
    under_every_setting(&queue, || check_pairs(&queue, keys, i64::cmp))
}

fn unequal_lengths_are_an_error(queue: &Queue) -> Result<()> {
    let mut keys = queue.upload(&[3i8, 2, 1])?;
    let outcome = sort_pairs(queue, &mut keys, &mut queue.zeros::<(u32, u8)>(2)?);
    assert_error(outcome, ErrorKind::InvalidInput, &["2 values", "3 keys"]);
    assert_eq!(queue.download(&keys)?, [3, 2, 1]);
    Ok(())
}

conformance!(
    keys_of_every_length,
    pairs_of_every_length_are_stable,
    floats_take_the_total_order,
    awkward_keys_are_stable,
    unequal_lengths_are_an_error,
);
