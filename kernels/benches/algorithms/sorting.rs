//! Sorting keys and pairs.

use std::cmp::Ordering;

use alpaka_bench::{Result, Rng};
use alpaka_kernels::prelude::*;
use rayon::prelude::*;

use crate::openmp::load_sort;
use crate::{Bench, FLOOR};

/// Makes the key for a position.
type KeyAt<K> = fn(&mut Rng, u32) -> K;

pub fn run(bench: &mut Bench) -> Result<()> {
    let name = "sort u32";
    let in_c =
        (bench.suite.wants(name) && !bench.suite.quick()).then(|| load_sort(&mut bench.suite));
    let in_c = in_c.flatten();
    bench.group(name, |bench, group, len| {
        keys(bench, group, len, |rng, _| rng.u32(..), u32::cmp, in_c)
    })?;
    if bench.suite.quick() {
        return Ok(());
    }
    bench.group("sort u64", |bench, group, len| {
        keys(bench, group, len, |rng, _| rng.u64(..), u64::cmp, None)
    })?;
    bench.group("sort f32", |bench, group, len| {
        keys(
            bench,
            group,
            len,
            |rng, _| 2.0 * rng.f32() - 1.0,
            f32::total_cmp,
            None,
        )
    })?;
    let shapes: [(&str, KeyAt<u32>); 4] = [
        ("sort, sorted", |_, at| at),
        ("sort, reversed", |_, at| !at),
        ("sort, constant", |_, _| 42),
        ("sort, 16 distinct", |rng, _| {
            rng.u32(..16).wrapping_mul(0x9e37_79b9)
        }),
    ];
    for (name, key) in shapes {
        bench.group(name, |bench, group, len| {
            keys(bench, group, len, key, u32::cmp, None)
        })?;
    }
    bench.group("sort pairs", pairs)
}

fn keys<K: Scalar>(
    bench: &mut Bench,
    group: &str,
    len: usize,
    key: KeyAt<K>,
    order: impl Fn(&K, &K) -> Ordering + Sync + Copy,
    in_c: Option<unsafe extern "C" fn(*mut K, usize)>,
) -> Result<()> {
    let input: Vec<K> = (0..len as u32)
        .map(|at| key(bench.suite.rng(), at))
        .collect();
    let mut expected = input.clone();
    expected.par_sort_unstable_by(order);
    // Keys that are in order need only be read, and need no restoring.
    let written = if input == expected {
        0
    } else {
        size_of::<K>() * len
    };
    // SAFETY: there are `len` keys.
    let openmp = in_c.map(|sort| move |keys: &mut Vec<K>| unsafe { sort(keys.as_mut_ptr(), len) });
    let mut state = input.clone();
    let mut cell = (bench.suite.cell(group, len, &mut state))
        .ours(|keys| sort(&bench.queue, keys).unwrap())
        .peer("std", |keys| keys.sort_unstable_by(order))
        .peer("rayon", |keys| keys.par_sort_unstable_by(order))
        .peer_if("OpenMP", openmp)
        .traffic_in_place(size_of::<K>() * len, written)
        .target(FLOOR);
    if written > 0 {
        cell = cell.reset_every_call(|keys| keys.copy_from_slice(&input));
    }
    cell.run(|keys| *keys == expected)?;
    Ok(())
}

/// The peers sort one array of pairs, and we two arrays. Each is spared the conversion.
#[derive(Clone)]
struct Pairs {
    keys: Vec<u32>,
    values: Vec<u32>,
    zipped: Vec<(u32, u32)>,
}

fn pairs(bench: &mut Bench, group: &str, len: usize) -> Result<()> {
    let zipped: Vec<_> = (0..len as u32)
        .map(|at| (bench.suite.rng().u32(..), at))
        .collect();
    let (keys, values) = zipped.iter().copied().unzip();
    let mut expected = zipped.clone();
    expected.par_sort_unstable();
    let input = Pairs {
        keys,
        values,
        zipped,
    };
    (bench.suite.cell(group, len, &mut input.clone()))
        .ours(|pairs| sort_pairs(&bench.queue, &mut pairs.keys, &mut pairs.values).unwrap())
        .peer("std", |pairs| pairs.zipped.sort_by_key(|pair| pair.0))
        .peer("rayon", |pairs| pairs.zipped.par_sort_by_key(|pair| pair.0))
        .traffic_in_place(8 * len, 8 * len)
        .target(FLOOR)
        .reset_every_call(|pairs| {
            pairs.keys.copy_from_slice(&input.keys);
            pairs.values.copy_from_slice(&input.values);
            pairs.zipped.copy_from_slice(&input.zipped);
        })
        .run(|pairs| {
            let columns = pairs.keys.iter().copied().zip(pairs.values.iter().copied());
            pairs.zipped == expected || columns.eq(expected.iter().copied())
        })?;
    Ok(())
}
