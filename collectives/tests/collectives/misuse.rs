//! Misuse is an error on every rank, and leaves buffers and the communicator as they were.

use alpaka::ErrorKind::{InvalidInput, Mismatch, OutOfMemory, Setting};
use alpaka::Result;
use alpaka_collectives::prelude::*;
use alpaka_collectives::raw::{self, Outcome, Reduction};
use alpaka_collectives::{Nodes, Options};
use alpaka_testkit::{assert_error, in_child};

use crate::support::{on, on_three};

pub fn check_unequal_lengths(world: &Communicator) -> Result<()> {
    for lengths in [[409_600, 409_598], [1, 32_000_000], [0, 1]] {
        let len = lengths[usize::from(world.rank() == 1)];
        let mut data = vec![0f32; len];
        data.iter_mut().take(9).for_each(|value| *value = 1.0);
        let parts = [
            format!("called allreduce of {} f32", lengths[0]),
            format!("rank 1 called allreduce of {} f32 with Sum", lengths[1]),
        ];
        assert_error(
            world.allreduce_in_place(&mut data, Sum),
            Mismatch,
            &[&parts[0], &parts[1]],
        );
        assert!(data.iter().take(9).all(|&value| value == 1.0));
    }
    assert_eq!(world.allreduce_scalar(1, Sum)?, world.size());
    Ok(())
}

#[test]
fn unequal_lengths() {
    on_three(|world| check_unequal_lengths(&world));
    on(&[0, 1, 2, 3, 4, 4, 4], |world| {
        check_unequal_lengths(&world)
    });
}

#[test]
fn disagreement_on_the_operation_type_operator_or_root() {
    on_three(|world| {
        let odd = world.rank() == 2;
        let usual = || world.allreduce_scalar(1i32, Sum).map(drop);
        let differs = |other: &dyn Fn() -> Result<()>, report| {
            let result = if odd { other() } else { usual() };
            assert_error(
                result,
                Mismatch,
                &["ranks 0-1 called allreduce of 1 i32 with Sum", report],
            );
        };
        differs(&|| world.barrier(), "rank 2 called barrier");
        differs(
            &|| world.allreduce_scalar(1u32, Sum).map(drop),
            "rank 2 called allreduce of 1 u32",
        );
        differs(&|| world.allreduce_scalar(1, Max).map(drop), "with Max");
        differs(
            &|| world.inclusive_scan_scalar(1, Sum).map(drop),
            "rank 2 called inclusive_scan",
        );
        differs(&|| world.duplicate().map(drop), "rank 2 called split");
        differs(
            &|| {
                world
                    .start_broadcast(vec![0u8; 1 << 20], 0)
                    .wait()
                    .map(drop)
            },
            "broadcast of 1048576 u8",
        );
        assert_error(
            world.broadcast(&mut [0u8], usize::from(odd)),
            Mismatch,
            &["at root 0", "at root 1"],
        );
        let counts = if odd { [2, 1, 1] } else { [1, 2, 1] };
        assert_error(
            world.allgatherv_in_place(&mut [0u8; 4], &counts),
            Mismatch,
            &["rank 2", "counts"],
        );
        usual()
    });
}

#[test]
fn two_types_of_one_name_are_told_apart() {
    on(&[0, 0], |world| {
        let result = if world.rank() == 0 {
            #[derive(Clone, Copy, Element)]
            struct Cell(u8);
            world.broadcast(&mut [Cell(7)], 0)
        } else {
            #[derive(Clone, Copy, Element)]
            struct Cell(bool);
            world.broadcast(&mut [Cell(false)], 0)
        };
        assert_error(result, Mismatch, &["different types"]);
        Ok(())
    });
}

#[test]
fn one_ranks_bad_argument_is_an_error_on_all() {
    on_three(|world| {
        let short = usize::from(world.rank() == 1);
        let result = world.allreduce(&[1; 5], &mut vec![0; 5 - short], Sum);
        assert_error(
            result,
            InvalidInput,
            &["on rank 1", "4 elements", "needs 5"],
        );
        assert_error(
            world.broadcast(&mut [0], 3 * short),
            InvalidInput,
            &["on rank 1", "root is 3", "3 ranks"],
        );
        assert_error(
            world.reduce_scalar(1, Sum, usize::MAX),
            InvalidInput,
            &["ranks 0-2", "root"],
        );
        assert_error(
            world.gather(&[1; 2], &mut [0; 5], 2),
            InvalidInput,
            &["on rank 2", "2 for each of 3"],
        );
        assert_error(
            world.alltoall_in_place(&mut [0; 4]),
            InvalidInput,
            &["4 elements do not divide"],
        );
        assert_error(
            world.allgatherv(&[1], &mut [0; 2], &[1, 1]),
            InvalidInput,
            &["2 receive counts for 3"],
        );
        assert_error(
            world.allgatherv_in_place(&mut [0; 2], &[usize::MAX; 3]),
            InvalidInput,
            &["add up to"],
        );
        let result = world.alltoallv(
            &[1; 3],
            &[1; 3],
            &mut vec![0; 3 + short],
            &[1 + short, 1, 1],
        );
        assert_error(
            result,
            InvalidInput,
            &["on rank 1", "rank 0 sends 1", "count is 2"],
        );
        assert_error(
            world.allocate::<u64>(short << 55),
            OutOfMemory,
            &["cannot allocate"],
        );
        assert_error(
            world.allocate::<u64>(usize::MAX),
            OutOfMemory,
            &["cannot allocate"],
        );
        world.barrier()
    });
    on(&[0], |world| {
        assert_error(world.broadcast(&mut [0], 1), InvalidInput, &["root is 1"]);
        Ok(())
    });
}

#[test]
fn one_rank_can_hand_a_call_back_on_all() {
    on_three(|world| {
        let (mut data, reduction) = ([1.0f32; 3], Reduction::new::<f32, Sum>(&Sum));
        let start = data.as_mut_ptr().cast::<u8>();
        // SAFETY: `start` points to three floats.
        let reduce = |serve| unsafe {
            raw::reduce(
                &world,
                (start, start),
                3,
                (reduction, raw::Contents::of::<f32>()),
                None,
                serve,
            )
        };
        assert_eq!(
            (reduce(world.rank() != 1)?, reduce(true)?),
            (Outcome::Declined, Outcome::Served)
        );
        assert_eq!(data, [3.0; 3]);
        Ok(())
    });
}

#[test]
fn bad_settings_list_the_good_values() {
    let settings = [
        ("ALPAKA_TIMEOUT", "-1", "seconds"),
        ("ALPAKA_BETWEEN_NODES", "ring", "fixed, mpi"),
        ("ALPAKA_NODES", "block:0", "cyclic"),
        ("ALPAKA_MPI_DEVICE", "2", "auto, on, off"),
    ];
    for (variable, value, good) in settings {
        in_child(&[(variable, value)], || {
            assert_error(Options::from_env(), Setting, &[variable, good])
        });
    }
    in_child(&[("ALPAKA_NODES", " Cyclic:2 ")], || {
        assert_eq!(
            Communicator::run_in_process(3, |world| Ok(world.nodes().to_vec())).unwrap()[0],
            [vec![0, 2], vec![1]]
        );
    });
    let mut options = Options::default();
    options.nodes = Nodes::Listed(vec![0]);
    assert_error(
        Communicator::run_in_process_with(2, options, |_| Ok(())),
        Setting,
        &["no node for rank 1"],
    );
    assert_error(
        Communicator::run_in_process(0, |_| Ok(())),
        InvalidInput,
        &["at least one"],
    );
}

#[test]
fn a_launcher_that_announces_ranks_that_are_not_there() {
    // MPICH takes PMI_SIZE alone as no sign of its launcher, and Open MPI ignores it.
    in_child(&[("PMI_SIZE", "4")], || {
        let remedy = if cfg!(feature = "mpi") {
            "another MPI"
        } else {
            "without MPI"
        };
        assert_error(
            Communicator::world(),
            alpaka::ErrorKind::Communication,
            &["PMI_SIZE=4", remedy],
        );
    });
}

#[derive(Clone, Copy, Element)]
struct SumModulo(u8, u32);

#[device]
impl Operator<u32> for SumModulo {
    fn identity(self) -> u32 {
        0
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        (left + right) % self.1
    }
}

#[test]
fn disagreement_on_an_operators_fields() {
    on_three(|world| {
        let result = world.allreduce_scalar(5u32, SumModulo(0, 7 + world.rank() as u32));
        assert_error(result, Mismatch, &["SumModulo with fields"]);
        assert_eq!(world.allreduce_scalar(5u32, SumModulo(0, 7))?, 1);
        Ok(())
    });
}
