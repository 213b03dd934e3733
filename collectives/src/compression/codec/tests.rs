use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

fn framed(chunk: &[u8], word: Word) -> Vec<u8> {
    let [mut frame, mut spare] = [0; 2].map(|_| vec![0xa5; room(chunk.len())]);
    let len = encode(chunk, word, &mut frame, &mut spare);
    frame.truncate(len);
    frame
}

fn decoded(frame: &[u8], len: usize) -> Result<Vec<u8>> {
    let mut chunk = vec![0x5a; len];
    decode(frame, &mut chunk).map(|()| chunk)
}

fn bytes(word: Word, numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    match word {
        Word::Four => numbers.flat_map(|n| (n as u32).to_ne_bytes()).collect(),
        Word::Eight => numbers.flat_map(u64::to_ne_bytes).collect(),
    }
}

/// Chunks that take each format and each form of block, with odd bytes at the end.
fn chunks() -> impl Strategy<Value = (Vec<u8>, Word)> {
    let word = prop_oneof![Just(Word::Four), Just(Word::Eight)];
    let shape = (0..5, any::<[u64; 3]>(), 0..=64u32);
    (
        word,
        shape,
        vec(any::<u64>(), 0..700),
        vec(any::<u8>(), 0..8),
    )
        .prop_map(|(word, (shape, [a, b, c], shift), noise, rest)| {
            let numbers = noise.iter().zip(0u64..).map(|(&random, i)| {
                let small = random.unbounded_shr(shift);
                match shape {
                    0 => a.wrapping_add(small),
                    1 => a.wrapping_add(b.wrapping_mul(i)).wrapping_add(small),
                    2 => c.wrapping_mul(i * i).wrapping_add(small),
                    3 => random * u64::from(random % 8 == 0),
                    _ => noise[i as usize % 7],
                }
            });
            ([bytes(word, numbers), rest].concat(), word)
        })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_chunk_comes_back((chunk, word) in chunks()) {
        let frame = framed(&chunk, word);
        prop_assert!(frame.len() <= FRONT + chunk.len());
        prop_assert_eq!(decoded(&frame, chunk.len()).unwrap(), chunk);
    }

    #[test]
    fn damage_is_an_error((chunk, word) in chunks(), at: Index, flips in 1..=255u8) {
        let mut frame = framed(&chunk, word);
        let at = at.index(frame.len());
        prop_assert!(decoded(&frame[..at], chunk.len()).is_err());
        prop_assert!(decoded(&[&frame[..], &[flips]].concat(), chunk.len()).is_err());
        prop_assert!(decoded(&frame, chunk.len() + 1).is_err());
        frame[at] ^= flips;
        prop_assert!(decoded(&frame, chunk.len()).is_err());
    }

    /// The formats' own checks, which the checksum would otherwise keep from being reached.
    #[test]
    fn a_right_checksum_does_not_excuse_a_wrong_body(
        (chunk, word) in chunks(),
        at: Index,
        format: u8,
        changes in vec(any::<(Index, u8)>(), 1..20),
    ) {
        let frame = framed(&chunk, word);
        let resealed = |mut frame: Vec<u8>| {
            seal(&mut frame);
            decoded(&frame, chunk.len())
        };
        prop_assume!(frame.len() > FRONT);
        let body = frame.len() - FRONT;
        prop_assert!(resealed(frame[..FRONT + at.index(body)].to_vec()).is_err());

        let mut changed = frame;
        changes.iter().for_each(|(at, byte)| changed[FRONT + at.index(body)] = *byte);
        for format in [STORED, PACKED_FOUR, PACKED_EIGHT, LZ4, format] {
            changed[FRONT - 1] = format;
            // These may be frames of other chunks. None may panic.
            let outcome = resealed(changed.clone());
            prop_assert!(format <= LZ4 || outcome.is_err());
        }
    }
}

#[test]
fn each_kind_of_order_is_found() {
    let noise = |i: u64| crate::header::digest((i, i * i)) >> 20;
    type Number<'a> = &'a dyn Fn(u64) -> u64;
    let kinds: [(&str, Number, usize); 5] = [
        (
            "noise round zero",
            &|i| (noise(i) % 1024).wrapping_sub(512),
            10,
        ),
        ("a slope", &|i| 5000 * i + noise(i) % 2, 2),
        ("a curve", &|i| 9 * i * i + noise(i) % 2, 6),
        (
            "mostly zeros",
            &|i| noise(i) % (1 << 31) * u64::from(i % 16 == 3),
            3,
        ),
        ("a repeat", &|i| noise(i % 5), 1),
    ];
    for (kind, number, bits) in kinds {
        for word in [Word::Four, Word::Eight] {
            let frame = framed(&bytes(word, (0..4096).map(number)), word);
            assert!(
                frame.len() * 8 <= 4096 * (bits + 1),
                "{kind}, {word:?}: {}",
                frame.len()
            );
        }
    }
}
