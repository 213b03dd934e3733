use alpaka::Result;
use alpaka_collectives::prelude::*;

use super::{pinned, shrinkage, uniform};
use crate::support::{on, random};

fn gradient(rank: usize, len: usize) -> Vec<f32> {
    let value = |i| match random(rank as u64, i) % 10 {
        0 => uniform(rank as u64 + 99, i) as f32,
        _ => 0.0,
    };
    (0..len).map(value).collect()
}

/// Asserts that `collective` does to `mine` on `compressing` what it does on `exact`.
#[track_caller]
fn same_bits(
    [exact, compressing]: [&Communicator; 2],
    mine: &[f32],
    collective: impl Fn(&Communicator, &mut Vec<f32>) -> Result<()>,
) -> Result<()> {
    let (mut wanted, mut got) = (mine.to_vec(), mine.to_vec());
    collective(exact, &mut wanted)?;
    collective(compressing, &mut got)?;
    assert!(
        got.iter()
            .map(|x| x.to_bits())
            .eq(wanted.iter().map(|x| x.to_bits()))
    );
    Ok(())
}

#[test]
fn every_bit_is_kept() {
    for (nodes, len) in [
        (&[0, 1][..], 140_001),
        (&[0, 1, 2], 40_003),
        (&[0, 1, 0, 2, 3, 3, 4], 9001),
    ] {
        pinned(nodes, Compression::Lossless, |exact, lossless| {
            let (both, last) = ([exact, lossless], nodes.len() - 1);
            let mut mine = gradient(exact.rank(), len);
            mine[..4].copy_from_slice(&[-0.0, f32::NAN, f32::INFINITY, 1e-44]);
            same_bits(both, &mine, |world, data| {
                world.allreduce_in_place(data, Sum)
            })?;
            same_bits(both, &mine, |world, data| {
                world.reduce_in_place(data, Mean, last)
            })?;
            same_bits(both, &mine, |world, data| world.broadcast(data, last - 1))?;
            same_bits(both, &mine, |world, data| {
                data.resize(len * world.size(), 0.0);
                world.allgather(&mine, data)
            })?;
            let shrinkage = shrinkage(lossless)?;
            assert!(shrinkage > 3.0, "{shrinkage}");
            Ok(())
        });
    }
}

#[test]
fn random_bytes_of_odd_length_hardly_grow() {
    pinned(&[0, 1, 2], Compression::Lossless, |exact, lossless| {
        let bytes = |seed| Vec::from_iter((0..50_003).map(|i| (random(seed, i) >> 9) as u8));
        let mut data = bytes(exact.rank() as u64);
        lossless.broadcast(&mut data, 1)?;
        assert_eq!(data, bytes(1));
        assert!(shrinkage(lossless)? > 0.999);
        Ok(())
    });
}

#[test]
fn padding_is_never_read() {
    pinned(&[0, 1], Compression::Lossless, |exact, lossless| {
        let mut pairs = vec![(exact.rank() as u8, 7u64); 4000];
        lossless.broadcast(&mut pairs, 1)?;
        assert_eq!(pairs, [(1, 7); 4000]);
        assert_eq!(lossless.compressed_traffic().uncompressed, 0);
        Ok(())
    });
}

/// Whatever the clocks say, and whichever messages are weighed, the ranks must stay in step.
#[test]
fn adaptive_ranks_agree_on_every_message() {
    on(&[0, 1, 0], |exact| {
        let lossless = exact.with_compression(Compression::Lossless)?;
        for turn in 0..12 {
            let mine = gradient(exact.rank() + turn, [10, 8192, 30_000][turn % 3]);
            same_bits([&exact, &lossless], &mine, |world, data| match turn % 2 {
                0 => world.allreduce_in_place(data, Sum),
                _ => world.broadcast(data, 2),
            })?;
        }
        Ok(())
    });
}

#[test]
fn a_long_message_needs_no_more_memory_than_a_short_one() {
    pinned(&[0, 1], Compression::Bounded(1e-3), |_, lossy| {
        let mut data = vec![1f32; 300_000];
        lossy.allreduce_in_place(&mut data[..10_000], Sum)?;
        let mut allocations = |len| {
            alpaka_testkit::allocations_in(|| {
                lossy.allreduce_in_place(&mut data[..len], Sum).unwrap()
            })
        };
        assert_eq!(allocations(10_000), allocations(300_000));
        Ok(())
    });
}
