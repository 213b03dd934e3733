//! The bits of results that depend on the order of combination.

use alpaka_collectives::prelude::*;

use crate::support::on;

const FOUR_RANKS: [[usize; 4]; 4] = [[0; 4], [0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 0, 1]];

#[test]
fn a_sum_that_cancels_has_the_same_bits_on_every_rank_and_at_every_length() {
    for nodes in FOUR_RANKS {
        on(&nodes, |world| {
            let mine = [1.0f32, 1e8, -1e8, 0.0][world.rank()];
            let first = world.allreduce_scalar(mine, Sum)?.to_bits();
            assert_eq!(world.allgather_scalar(first)?, [first; 4]);
            let mut long = vec![mine; 70_000];
            world.allreduce_in_place(&mut long, Sum)?;
            assert!(long.iter().all(|sum| sum.to_bits() == first));
            Ok(())
        });
    }
}

#[test]
fn a_minimum_keeps_nan_from_any_rank() {
    for nodes in FOUR_RANKS {
        on(&nodes, |world| {
            let mut values = [1.0, f32::NAN, 3.0, 4.0];
            values.rotate_left(world.rank());
            world.allreduce_in_place(&mut values, Min)?;
            assert!(values.iter().all(|value| value.is_nan()));
            Ok(())
        });
    }
}

#[test]
fn half_types_are_rounded_once_within_a_node() {
    // Any sum in f16 would lose the ones.
    on(&[0; 3], |world| {
        let mine = f16::from_f32([2048.0, 1.0, 1.0][world.rank()]);
        assert_eq!(world.allreduce_scalar(mine, Sum)?.to_f32(), 2050.0);
        assert_eq!(world.allreduce_scalar(f16::MAX, Mean)?, f16::MAX);
        Ok(())
    });
}
