use alpaka::Result;
use alpaka_collectives::prelude::*;
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;

use super::{pinned, shrinkage, uniform};

/// Just long enough to be compressed.
const SHORT: usize = 8200;

/// More `f32` than a window holds.
const LONG: usize = 140_001;

/// Asserts that `got` is within `bound` of `exact`, and exact where that is not finite. Returns the
/// largest error.
#[track_caller]
fn largest_error<T: Copy + Into<f64>>(got: &[T], exact: &[T], bound: f64) -> f64 {
    assert_eq!(got.len(), exact.len());
    let mut largest = 0f64;
    for (index, (&got, &exact)) in got.iter().zip(exact).enumerate() {
        let (got, exact): (f64, f64) = (got.into(), exact.into());
        let fine = (got - exact).abs() <= bound || got == exact || (got.is_nan() && exact.is_nan());
        assert!(
            fine,
            "element {index} is {got:e}, not within {bound:e} of {exact:e}"
        );
        largest = largest.max((got - exact).abs());
    }
    largest
}

#[track_caller]
fn assert_same_everywhere<T: Copy + Into<f64>>(world: &Communicator, values: &[T]) -> Result<()> {
    let digest = values.iter().fold(0u64, |digest, &value| {
        digest.rotate_left(7).wrapping_mul(31) ^ value.into().to_bits()
    });
    let all = world.allgather_scalar(digest)?;
    assert!(
        all.iter().all(|&theirs| theirs == digest),
        "the ranks' bits differ"
    );
    Ok(())
}

/// Each lossy collective on `mine`. Returns the largest error of the sum.
macro_rules! compare {
    ($name:ident, $ty:ty) => {
        fn $name(
            exact: &Communicator,
            lossy: &Communicator,
            mine: &[$ty],
            bound: f64,
            root: usize,
        ) -> Result<f64> {
            type Collective<'a> = &'a dyn Fn(&Communicator, &mut Vec<$ty>) -> Result<()>;
            let counts: Vec<usize> = (0..exact.size())
                .map(|rank| mine.len() / (1 + rank % 3) * (rank != 1) as usize)
                .collect();
            let collectives: [(Collective, bool); 6] = [
                (&|world, out| world.allreduce(mine, out, Sum), true),
                (&|world, out| world.allreduce_in_place(out, Mean), true),
                (&|world, out| world.reduce_in_place(out, Sum, root), false),
                (&|world, out| world.broadcast(out, root), true),
                (
                    &|world, out| {
                        out.resize(mine.len() * world.size(), 0.0);
                        world.allgather(mine, out)
                    },
                    true,
                ),
                (
                    &|world, out| {
                        out.resize(counts.iter().sum(), 0.0);
                        world.allgatherv(&mine[..counts[world.rank()]], out, &counts)
                    },
                    true,
                ),
            ];
            let mut errors = Vec::new();
            for (collective, everywhere) in collectives {
                let (mut wanted, mut got) = (mine.to_vec(), mine.to_vec());
                collective(exact, &mut wanted)?;
                collective(lossy, &mut got)?;
                let gets_it = everywhere || exact.rank() == root;
                errors.push(largest_error(
                    &got,
                    &wanted,
                    if gets_it { bound } else { 0.0 },
                ));
                if everywhere {
                    assert_same_everywhere(exact, &got)?;
                }
            }
            Ok(errors[0])
        }
    };
}
compare!(compare_f32, f32);
compare!(compare_f64, f64);

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 14,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    /// Bounds reach down to where rounding takes all of them, and large terms cancel.
    #[test]
    fn the_bound_holds_for_any_placement_scale_and_bound(
        nodes in vec(0..5usize, 2..7),
        (scale, tightness) in (-30..30i32, 0.0..1.0f64),
        (seed, root, wide) in any::<(u64, usize, bool)>(),
    ) {
        let scale = 10f64.powi(scale);
        let bound = scale * 10f64.powf(-tightness * if wide { 16.0 } else { 7.5 });
        pinned(&nodes, Compression::Bounded(bound), |exact, lossy| {
            let (me, root) = (exact.rank(), root % nodes.len());
            let mine = (0..SHORT).map(|i| scale * (uniform(seed ^ me as u64, i) + [1.0, -1.0][me % 2]));
            match wide {
                true => compare_f64(exact, lossy, &mine.take(SHORT / 2).collect::<Vec<_>>(), bound, root),
                false => compare_f32(exact, lossy, &mine.map(|x| x as f32).collect::<Vec<_>>(), bound, root),
            }
            .map(drop)
        });
    }
}

/// Every rank has the same numbers, so all their errors point the same way.
#[test]
fn errors_that_line_up_use_the_bound_and_no_more() {
    for (ranks, bound) in [(2, 1e-4), (3, 2e-6), (13, 1e-3)] {
        pinned(
            &Vec::from_iter(0..ranks),
            Compression::Bounded(bound),
            |exact, lossy| {
                let mine: Vec<f32> = (0..SHORT).map(|i| uniform(1, i) as f32).collect();
                let (mut wanted, mut got) = (mine.clone(), mine);
                exact.allreduce_in_place(&mut wanted, Sum)?;
                lossy.allreduce_in_place(&mut got, Sum)?;
                assert!(largest_error(&got, &wanted, bound) > 0.6 * bound);
                Ok(())
            },
        );
    }
}

#[test]
fn only_the_window_with_a_nan_or_an_infinity_is_exact() {
    for odd in [f32::NAN, f32::NEG_INFINITY] {
        pinned(&[0, 1], Compression::Bounded(1e-3), |exact, lossy| {
            let mut mine: Vec<f32> = (0..LONG).map(|i| (i as f32 * 1e-3).sin()).collect();
            if exact.rank() == 1 {
                mine[5] = odd;
            }
            let (mut wanted, mut got) = (mine.clone(), mine.clone());
            exact.allreduce_in_place(&mut wanted, Sum)?;
            lossy.allreduce_in_place(&mut got, Sum)?;
            largest_error(&got[..131_072], &wanted[..131_072], 0.0);
            assert!(largest_error(&got, &wanted, 1e-3) > 0.0);
            let len = if odd.is_nan() { LONG } else { SHORT };
            compare_f32(exact, lossy, &mine[..len], 1e-3, 1).map(drop)
        });
    }
}

#[test]
fn a_bound_that_rounding_uses_up_gives_exact_results() {
    for (scale, bound) in [
        (1e4, 1e-4),
        (3e38, 1e36),
        (1e-42, 1e-44),
        (1.0, f64::MIN_POSITIVE),
    ] {
        pinned(&[0, 1, 2], Compression::Bounded(bound), |exact, lossy| {
            let mine: Vec<f32> = (0..SHORT)
                .map(|i| (scale * uniform(exact.rank() as u64, i)) as f32)
                .collect();
            assert_eq!(compare_f32(exact, lossy, &mine, bound, 2)?, 0.0);
            Ok(())
        });
    }
}

#[test]
fn other_operators_and_one_node_lose_nothing() {
    for nodes in [[0, 1], [0, 0]] {
        pinned(&nodes, Compression::Bounded(0.1), |exact, lossy| {
            let mine: Vec<f32> = (0..SHORT)
                .map(|i| uniform(exact.rank() as u64, i) as f32)
                .collect();
            let (mut wanted, mut got) = (mine.clone(), mine.clone());
            exact.allreduce_in_place(&mut wanted, Max)?;
            lossy.allreduce_in_place(&mut got, Max)?;
            assert_eq!(got, wanted);
            let error = compare_f32(exact, lossy, &mine, 0.1, 0)?;
            assert_eq!(error == 0.0, nodes == [0, 0]);
            Ok(())
        });
    }
}

#[test]
fn fields_shrink_and_a_pinned_choice_repeats_its_bits() {
    let smooth = |rank, i| (i as f64 * 1e-3 + rank as f64).sin();
    let noisy = |rank, i| rank as f64 + 1.5 + uniform(rank as u64, i) / 2.0;
    type Field = fn(usize, usize) -> f64;
    let fields: [(Field, f64); 2] = [(smooth, 8.0), (noisy, 2.1)];
    for (field, least) in fields {
        pinned(&[0, 1], Compression::Bounded(1e-4), |exact, lossy| {
            let mine: Vec<f32> = (0..SHORT).map(|i| field(exact.rank(), i) as f32).collect();
            let (mut first, mut second) = (mine.clone(), exact.allocate::<f32>(SHORT)?);
            lossy.allreduce_in_place(&mut first, Sum)?;
            lossy.allreduce(&mine, &mut second[..], Sum)?;
            assert_eq!(first, second[..]);
            let shrinkage = shrinkage(lossy)?;
            assert!(shrinkage >= least, "{shrinkage}");
            Ok(())
        });
    }
}

#[test]
fn the_communicators_own_buffers_are_compressed_too() {
    pinned(&[0, 0, 1], Compression::Bounded(1e-2), |_, lossy| {
        let mut shared = lossy.allocate::<f32>(SHORT)?;
        shared.fill(0.123);
        lossy.allreduce_in_place(&mut shared[..], Sum)?;
        largest_error(&shared, &[0.369; SHORT], 1e-2);
        assert!(shrinkage(lossy)? > 10.0);
        Ok(())
    });
}

fn device_buffers_keep_the_bound(queue: &Queue) {
    let device = queue.device();
    pinned(&[0, 1, 1], Compression::Bounded(1e-3), |exact, lossy| {
        let queue = device.queue()?;
        let mine: Vec<f32> = (0..LONG / 2).map(|i| (i as f32 * 1e-3).cos()).collect();
        let mut data = queue.upload(&mine)?;
        lossy.broadcast(&mut data, 2)?;
        let got = data.to_vec()?;
        assert!(largest_error(&got, &mine, 1e-3) > 0.0);
        assert_same_everywhere(exact, &got)?;
        lossy.allreduce_in_place(&mut data, Mean)?;
        largest_error(&data.to_vec()?, &got, 1e-3 + 1e-6);
        Ok(())
    });
}
alpaka_testkit::conformance!(device_buffers_keep_the_bound);
