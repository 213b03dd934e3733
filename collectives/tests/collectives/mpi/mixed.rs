//! A program that starts MPI itself, and has traffic of its own.

use alpaka::ErrorKind::{Communication, InvalidInput};
use alpaka_collectives::Options;
use alpaka_collectives::mpi::traits::{
    Communicator as _, CommunicatorCollectives as _, Destination as _, Source as _,
};
use alpaka_collectives::mpi::{self, Threading, topology::Color};
use alpaka_collectives::prelude::*;
use alpaka_testkit::assert_error;

use super::launch::{finished, job, launcher};
use crate::asynchrony::check_several_in_flight;

#[track_caller]
fn with_own_mpi(nodes: &str, body: impl FnOnce(mpi::environment::Universe) -> alpaka::Result<()>) {
    let start = || {
        body(
            mpi::initialize_with_threading(Threading::Funneled)
                .unwrap()
                .0,
        )
        .unwrap()
    };
    finished(
        job(nodes, || launcher(2, &[("ALPAKA_NODES", nodes)]), start),
        2,
    );
}

#[test]
fn the_programs_own_traffic_stays_apart_and_makes_progress() {
    for (nodes, blocks) in [("auto", true), ("auto", false), ("block:1", true)] {
        with_own_mpi(nodes, |universe| {
            let theirs = universe.world();
            let world = Communicator::from_mpi(&theirs)?;
            let other = theirs.process_at_rank(1 - theirs.rank());
            // Rank 1's send cannot end unless rank 0 drives MPI from within the allreduce.
            let mut long = vec![world.rank() as u8; 4 << 20];
            mpi::request::scope(|scope| {
                let receiving = match world.rank() {
                    0 => Some(
                        theirs
                            .any_process()
                            .immediate_receive_into(scope, &mut long[..]),
                    ),
                    _ => {
                        std::thread::sleep(std::time::Duration::from_millis(50));
                        other.synchronous_send(&long[..]);
                        None
                    }
                };
                if blocks {
                    assert_eq!(world.allreduce_scalar(1, Sum), Ok(2));
                } else {
                    // Long enough for the background thread to take the engine.
                    let pending = world.start_allreduce(vec![1], Sum);
                    std::thread::sleep(std::time::Duration::from_millis(10));
                    assert_eq!(pending.wait(), Ok(vec![2]));
                }
                receiving.map(|request| request.wait());
            });
            assert!(long == [1; 4 << 20]);
            check_several_in_flight(&world)?;
            theirs.barrier();

            let alone = theirs
                .split_by_color(Color::with_value(theirs.rank()))
                .unwrap();
            assert_eq!(Communicator::from_mpi(&alone)?.allreduce_scalar(5, Sum)?, 5);
            Ok(())
        });
    }
}

#[test]
fn a_communicator_that_outlives_mpi_gives_errors() {
    with_own_mpi("block:1", |universe| {
        let world = Communicator::from_mpi(&universe.world())?;
        world.send(&[1], 1 - world.rank(), 0)?;
        let pending = world.start_allreduce(vec![1], Sum);
        drop(universe);
        assert_error(pending.wait(), Communication, &["finalised"]);
        assert_error(world.duplicate(), Communication, &["finalised"]);
        assert_error(Communicator::world(), Communication, &["finalised"]);
        Ok(())
    });
}

#[test]
fn another_thread_cannot_break_the_thread_level() {
    with_own_mpi("block:1", |universe| {
        let world = Communicator::from_mpi(&universe.world())?;
        let result = std::thread::scope(|scope| scope.spawn(|| world.barrier()).join().unwrap());
        assert_error(result, InvalidInput, &["MPI_THREAD_MULTIPLE"]);
        Ok(())
    });
}

#[test]
fn a_split_on_the_wrong_thread_of_one_rank_fails_on_all() {
    with_own_mpi("auto", |universe| {
        let world = Communicator::from_mpi(&universe.world())?;
        let split = || world.duplicate().map(drop);
        let result = match world.rank() {
            0 => std::thread::scope(|scope| scope.spawn(split).join().unwrap()),
            _ => split(),
        };
        assert_error(result, InvalidInput, &["MPI_THREAD_MULTIPLE"]);
        Ok(())
    });
}

#[test]
fn a_rank_that_leaves_for_the_programs_own_barrier_is_missed() {
    with_own_mpi("block:1", |universe| {
        let world = Communicator::from_mpi_with(&universe.world(), Options::from_env()?)?;
        if world.rank() == 1 {
            assert_error(world.barrier(), Communication, &["rank 0"]);
        }
        drop(world);
        universe.world().barrier();
        Ok(())
    });
}
