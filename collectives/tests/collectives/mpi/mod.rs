//! The same checks with processes for ranks, and what only a real job can show.

mod devices;
mod endings;
mod hosts;
mod launch;
mod mixed;

use alpaka::Result;
use alpaka_collectives::prelude::*;

use self::launch::{is_mpich, under_mpi};
use crate::reference::{Case, check_on_host};
use crate::support::random;
use crate::{asynchrony, messages, misuse, neighbours, operations, resources};

fn check_everything(world: &Communicator) -> Result<()> {
    let drawn = [30, 3000].map(|most| random(world.size() as u64, most) as usize % most);
    check_on_host(world, 0..Case::PARTS, &[0, 1, drawn[0], drawn[1]])?;
    check_on_host(world, 0..2, &[140_001])?;
    operations::check_allocated_buffers(world)?;
    operations::check_split(world)?;
    misuse::check_unequal_lengths(world)?;
    messages::check_messages(world)?;
    neighbours::check_halo(world, &Queue::cpu()?, 20_000)?;
    neighbours::check_migration(world, &Queue::cpu()?)?;
    asynchrony::check_several_in_flight(world)?;
    asynchrony::check_progress(world)?;
    resources::check_no_allocation(world)
}

#[test]
fn every_operation_on_every_kind_of_placement() {
    for (ranks, nodes, count) in [
        (2, "auto", 1),
        (3, "block:1", 3),
        (4, "cyclic:2", 2),
        (5, "0,0,0,1,2", 3),
    ] {
        under_mpi(ranks, &[("ALPAKA_NODES", nodes)], |world| {
            assert_eq!(
                (world.size(), world.nodes().len(), world.transport()),
                (ranks, count, "MPI")
            );
            check_everything(&world)
        });
    }
}

#[test]
fn a_soak_and_many_communicators_keep_memory_flat() {
    under_mpi(2, &[], |world| resources::check_soak(&world, 100_000));
    // While other tests take the cores, each of MPICH's own calls may wait for a time slice.
    let communicators = if is_mpich() { 200 } else { 10_000 };
    under_mpi(2, &[("ALPAKA_NODES", "auto")], |world| {
        resources::check_many_communicators(&world, communicators)
    });
}

#[test]
fn the_step_between_nodes_can_be_handed_to_mpi() {
    let variables = [
        ("ALPAKA_NODES", "0,0,1"),
        ("ALPAKA_BETWEEN_NODES", "mpi"),
        ("ALPAKA_LOG", "info"),
    ];
    let log = under_mpi(3, &variables, |world| {
        let mut data = vec![world.rank() as f64; 70_000];
        world.allreduce_in_place(&mut data, Mean)?;
        assert!(data == [1.0; 70_000]);
        // With two nodes there is only one order, so the reference holds. MPI cannot do the last two.
        check_on_host(&world, [0, 1, 3, 4].into_iter(), &[50])
    });
    for part in [
        "not in the fixed order",
        "2 node(s): ranks 0-1; rank 2",
        "allreduce of 560000 bytes runs with MPI's own",
    ] {
        assert!(
            log.as_ref().is_none_or(|log| log.contains(part)),
            "no {part:?} in {log:?}"
        );
    }
}

#[test]
fn a_rank_that_is_bound_to_one_core_runs_one_thread() {
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() < 2)
        && !launch::in_a_rank()
    {
        return alpaka_testkit::skip("two ranks cannot have a core each");
    }
    let bound = || {
        let mut command = launch::mpi().launch_to_time(2, launch::this_binary());
        command
            .env("ALPAKA_LOG", "info")
            .env_remove("ALPAKA_THREADS");
        command
    };
    let output = launch::job("bound", bound, || {
        let world = Communicator::world().unwrap();
        assert_eq!(world.allreduce_scalar(alpaka::cpu::threads(), Max), Ok(1));
    });
    let log = launch::finished(output, 2);
    assert!(
        log.as_ref().is_none_or(|log| log.contains("affinity")),
        "{log:?}"
    );
}
