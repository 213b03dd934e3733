//! Device memory under MPI.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use alpaka::{ErrorKind, Result};
use alpaka_collectives::Pattern;
use alpaka_collectives::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use super::launch::{finished, job, launcher, under_mpi};
use crate::neighbours::{check_halo, check_migration};
use crate::reference::Case;

/// Rank 1 starts only once rank 0 has got through all its calls, which therefore cannot have waited.
fn runs_ahead(world: &Communicator, queue: &Queue, signal: &Path) -> Result<()> {
    let (me, other) = (world.rank(), 1 - world.rank());
    let mut halo =
        world.neighbour_exchange(Pattern::new(2).send(other, ..1).receive(other, 1..))?;
    let mut field = queue.upload(&[me + 1, 0])?;
    // The first use of each may wait, as it allocates, uploads the pattern or loads a kernel.
    let mut spare = queue.upload(&[0usize, 0])?;
    world.allreduce_on(queue, spare.slice_mut(..1)?, Sum)?;
    halo.start(queue, &spare)?;
    halo.finish_with(queue, &mut spare, Sum)?;
    halo.start(queue, &field)?;
    halo.finish(queue, &mut field)?;
    queue.wait()?;
    world.barrier()?;
    let start = Instant::now();
    while me == 1 && !signal.exists() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "rank 0 waited on the host"
        );
        thread::sleep(Duration::from_millis(5));
    }
    for _ in 0..3 {
        world.allreduce_on(queue, field.slice_mut(..1)?, Sum)?;
        halo.start(queue, &field)?;
        halo.finish_with(queue, &mut field, Sum)?;
    }
    fs::write(signal, "").unwrap();
    // A blocking collective takes its turn after those in the queue.
    assert_eq!(world.allreduce_scalar(1, Sum)?, 2);
    assert_eq!(queue.download(&field)?, [12, other + 1 + 3 + 6 + 12]);

    world.allreduce_on(queue, field.slice_mut(me..)?, Sum)?;
    assert_error(
        queue.wait(),
        ErrorKind::Mismatch,
        &["allreduce of 2 usize", "allreduce of 1 usize"],
    );
    Ok(())
}

fn communication_is_work_in_a_queue(queue: &Queue) {
    let folder = tempfile::tempdir().unwrap();
    let signal = env::var_os("ALPAKA_TEST_SIGNAL").map_or(folder.path().join("signal"), Into::into);
    let nodes = if queue.device().api() == AnyApi::Cuda {
        "block:1"
    } else {
        "auto"
    };
    let launch = || {
        let mut command = launcher(2, &[("ALPAKA_NODES", nodes)]);
        command.env("ALPAKA_TEST_SIGNAL", &signal);
        command
    };
    let output = job("queued", launch, || {
        drop(fs::remove_dir(folder.path()));
        let world = Communicator::world().unwrap();
        runs_ahead(&world, queue, &signal).unwrap();
        check_halo(&world, queue, 9)
            .and_then(|()| check_migration(&world, queue))
            .unwrap();
    });
    finished(output, 2);
}

/// Only on OneApi's CPU device can an MPI that knows of no devices reach device memory.
fn device_pointers_go_to_mpi_where_it_takes_them(queue: &Queue) {
    let direct = queue.device().kind() == DeviceKind::Cpu;
    let variables = [
        ("ALPAKA_MPI_DEVICE", if direct { "on" } else { "off" }),
        ("ALPAKA_NODES", "0,0,1"),
        ("ALPAKA_LOG", "info"),
    ];
    let log = under_mpi(3, &variables, |world| {
        let case = Case {
            world: &world,
            queue,
            memory: MemoryKind::Device,
            seed: 3,
            len: 140_001,
        };
        [0, 1, 3, 4]
            .into_iter()
            .take(if direct { 4 } else { 1 })
            .try_for_each(|part| case.part(part))
    });
    let algorithm = if direct {
        "allreduce of 560004 bytes runs on device pointers"
    } else {
        "pipelined pinned windows"
    };
    assert!(
        log.as_ref().is_none_or(|log| log.contains(algorithm)),
        "{log:?}"
    );
}

conformance!(devices: communication_is_work_in_a_queue, device_pointers_go_to_mpi_where_it_takes_them);
