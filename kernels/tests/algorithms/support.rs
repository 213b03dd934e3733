//! Lengths, random data, and the settings of the CPU.

use std::sync::{Mutex, PoisonError};

use alpaka::Result;
use alpaka::cpu::{self, SimdLevel};
use alpaka::prelude::*;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Long enough for several threads and for a ragged last chunk.
pub const LONG: usize = 70_003;

/// 0, 1, and one either side of each vector, word, warp, block and tile.
pub fn boundaries(queue: &Queue) -> Vec<usize> {
    let mut edges = vec![
        1,
        4,
        8,
        16,
        24,
        32,
        64,
        256,
        512,
        2048,
        3584,
        4096,
        2 * 4096,
    ];
    if queue.is_cpu() {
        edges.extend([128, 1024, 24 << 10, 32 << 10, 48 << 10]);
    }
    let around = edges.into_iter().flat_map(|edge| edge - 1..=edge + 1);
    around.chain([5 * 4096 + 77]).collect()
}

/// Checks `property(len, rng)` at the boundaries, and at random lengths with random seeds.
pub fn for_all_lengths(queue: &Queue, property: impl Fn(usize, &mut Random) -> Result<()>) {
    let check = |len: usize, seed: u64| {
        // Shown only if the test fails.
        println!("length {len}, seed {seed}");
        property(len, &mut Random::new(seed)).expect("the algorithm failed");
    };
    boundaries(queue)
        .into_iter()
        .for_each(|len| check(len, len as u64));
    let config = Config {
        cases: 6,
        max_shrink_iters: 64,
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
        .run(&(0..10_000usize, any::<u64>()), |(len, seed)| {
            check(len, seed);
            Ok(())
        })
        .unwrap();
}

/// Runs `test` once on a device, and on `Cpu` at each SIMD level with 1, 2 and 5 threads.
pub fn under_every_setting(queue: &Queue, mut test: impl FnMut() -> Result<()>) -> Result<()> {
    static SETTINGS: Mutex<()> = Mutex::new(());
    if !queue.is_cpu() {
        return test();
    }
    let _alone = SETTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    let (level, threads) = (cpu::simd_level(), cpu::threads());
    for level in SimdLevel::supported() {
        for threads in [1, 2, 5] {
            cpu::set_simd_level(level)?;
            cpu::set_threads(threads)?;
            test()?;
        }
    }
    cpu::set_simd_level(level)?;
    cpu::set_threads(threads)
}

/// Seeded random data.
pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// `len` values, each made from 64 random bits.
    pub fn values<T>(&mut self, len: usize, mut from_bits: impl FnMut(u64) -> T) -> Vec<T> {
        (0..len).map(|_| from_bits(self.0.u64(..))).collect()
    }

    /// Values with any bits, NaN among them.
    pub fn any_bits<T: Scalar>(&mut self, len: usize) -> Vec<T> {
        self.values(len, |bits| T::from_bits(bits.to()))
    }
}

/// A number from −1 to 1.
pub fn signed_unit(bits: u64) -> f64 {
    bits as i64 as f64 / i64::MAX as f64
}

/// The bits of each value, for comparing floats exactly.
pub fn bits<T: Scalar>(values: &[T]) -> Vec<T::Bits> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Compares long sequences, and reports only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!(
            "element {at} of {} is {:?}, not {:?}",
            found.len(),
            found[at],
            expected[at]
        );
    }
}
