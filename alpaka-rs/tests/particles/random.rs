//! Philox.

use alpaka::{Result, cpu, prelude::*};
use alpaka_testkit::{conformance, in_child};

use crate::output;

conformance!(
    blocks_match_the_published_vectors,
    f32_draws_match_the_host_and_their_distributions,
    f64_draws_match_the_host_and_their_distributions,
);

#[kernel]
fn blocks(acc: &Acc, generators: View<Philox>, out: ViewMut<[u32; 4]>) {
    acc.for_each((out, generators), |_, (out, generator)| {
        *out = generator.skip(0).bits();
    });
}

/// The three rows for Philox4x32-10 in Random123's `kat_vectors`.
fn blocks_match_the_published_vectors(queue: &Queue) -> Result<()> {
    let generators = queue.upload(&[
        Philox::new(0, 0),
        Philox::new(u64::MAX, u64::MAX).skip(u64::MAX),
        Philox::new(0x299f31d0_a4093822, 0x03707344_13198a2e).skip(0x85a308d3_243f6a88),
    ])?;
    let expected = [
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];
    let got = output(queue, 3, |out| queue.launch(blocks(&generators, out)))?;
    assert_eq!(got, expected);
    Ok(())
}

type Draws<T> = ([T; 5], [T; 3]);

#[device]
fn draw<T: Float>(stream: usize) -> Draws<T> {
    let mut random = Philox::new(2024, stream as u64);
    (random.uniforms(), random.normals())
}

#[kernel]
fn draw_all<T: Float>(acc: &Acc, out: ViewMut<Draws<T>>) {
    acc.for_each(out, |i, out| *out = draw(i));
}

fn draws<T: Float>(queue: &Queue) -> Result<Vec<Draws<T>>> {
    output(queue, 4000, |out| queue.launch(draw_all::<T>(out)))
}

/// The Kolmogorov-Smirnov test, at a level of 0.1%.
fn assert_follows<T: Float>(sample: impl Iterator<Item = T>, distribution: impl Fn(f64) -> f64) {
    let mut sample: Vec<f64> = sample.map(|x| distribution(x.to())).collect();
    sample.sort_by(f64::total_cmp);
    let len = sample.len() as f64;
    for (rank, share) in sample.into_iter().enumerate() {
        assert!((share - rank as f64 / len).abs() < 1.95 / len.sqrt());
    }
}

fn check_draws<T: Float>(queue: &Queue) -> Result<()> {
    let draws = draws::<T>(queue)?;
    for (stream, (uniforms, normals)) in draws.iter().enumerate() {
        let host = draw::<T>(stream);
        assert_eq!(*uniforms, host.0);
        for (got, want) in normals.iter().zip(host.1) {
            assert!((*got - want).abs() <= T::of(16) * T::epsilon() * want.abs());
        }
    }
    assert_follows(draws.iter().flat_map(|draw| draw.0), |x| x);
    let normal = |x: f64| 0.5 + 0.5 * Float::erf(x / 2f64.sqrt());
    assert_follows(draws.iter().flat_map(|draw| draw.1), normal);
    // The sum of three has variance 3 only if they are uncorrelated.
    let sums = draws.iter().map(|(_, [a, b, c])| *a + *b + *c);
    assert_follows(sums, |x| normal(x / 3f64.sqrt()));
    Ok(())
}

fn f32_draws_match_the_host_and_their_distributions(queue: &Queue) -> Result<()> {
    check_draws::<f32>(queue)
}

fn f64_draws_match_the_host_and_their_distributions(queue: &Queue) -> Result<()> {
    check_draws::<f64>(queue)
}

#[test]
fn uniform_numbers_are_the_leading_bits_of_successive_blocks() {
    let start = Philox::new(5, 9);
    let mut random = start;
    let words = [random.bits(), random.bits()].concat();
    let mut singles = start;
    for (got, word) in singles.uniforms::<f32, 7>().into_iter().zip(&words) {
        assert_eq!(got, (word >> 8) as f32 / (1 << 24) as f32);
    }
    assert_eq!(singles, random);
    let word = u64::from(words[1]) << 32 | u64::from(words[0]);
    let double = (word >> 11) as f64 / (1u64 << 53) as f64;
    assert_eq!({ start }.uniform::<f64>(), double);
    assert!((0..3000).all(|_| random.uniform::<bf16>() < bf16::ONE));
}

#[test]
fn draws_do_not_depend_on_the_thread_count() {
    in_child(&[], || {
        let on = |threads| {
            cpu::set_threads(threads).unwrap();
            draws::<f32>(&Queue::cpu().unwrap()).unwrap()
        };
        assert_eq!(on(3), on(1));
    });
}
