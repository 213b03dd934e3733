//! Jobs that end badly, or start in a cramped place.

use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use alpaka::ErrorKind::Communication;
use alpaka_collectives::prelude::*;
use alpaka_testkit::{assert_error, skip};
use alpaka_toolchain::{Family, Mpi};

use super::launch::{finished, is_mpich, job, launcher, text, this_binary, under_mpi};
use crate::reference::check_on_host;

#[test]
fn a_rank_that_leaves_is_an_error_on_other_nodes() {
    under_mpi(3, &[("ALPAKA_NODES", "block:1")], |world| {
        if world.rank() != 2 {
            assert_error(
                world.allreduce_scalar(1, Sum),
                Communication,
                &["left the communicator"],
            );
        }
        Ok(())
    });
}

#[test]
fn a_killed_neighbour_is_an_error_within_seconds() {
    // The launcher would end the job first if it knew, so it watches a shell that outlives the rank.
    let launch = || {
        let mut command = super::launch::mpi().launch(2, "sh");
        if !is_mpich() {
            command.env("OMPI_MCA_orte_enable_recovery", "1");
        }
        command
            .args(["-c", r#""$0" "$@" || sleep 8"#])
            .arg(this_binary());
        command
    };
    let output = job("killed", launch, || {
        let world = Communicator::world().unwrap();
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        // Memory with no name in any file system cannot be left behind, however the job ends.
        assert!(
            maps.lines()
                .any(|map| map.ends_with("/memfd:alpaka (deleted)")),
            "{maps}"
        );
        assert!(
            !maps
                .lines()
                .any(|map| map.contains("/dev/shm") && map.contains("alpaka")),
            "{maps}"
        );
        if world.rank() == 1 {
            thread::sleep(Duration::from_millis(100));
            Command::new("kill")
                .args(["-KILL", &process::id().to_string()])
                .status()
                .unwrap();
        }
        let start = Instant::now();
        assert_error(
            world.allreduce_in_place(&mut vec![0u8; 1 << 20], Sum),
            Communication,
            &["rank 1", "died"],
        );
        assert!(start.elapsed() < Duration::from_secs(8));
        println!("the death was noticed");
    });
    if let Some(output) = output {
        assert!(
            text(&output).contains("the death was noticed"),
            "{}",
            text(&output)
        );
    }
}

#[test]
fn abort_ends_every_rank_with_its_status() {
    let output = job(
        "abort",
        || launcher(2, &[]),
        || {
            let world = Communicator::world().unwrap();
            if world.rank() == 1 {
                world.abort(7);
            }
            thread::sleep(Duration::from_secs(200));
        },
    );
    assert!(output.is_none_or(|output| output.status.code() == Some(7)));
}

#[test]
fn the_other_mpis_launcher_is_an_error() {
    let other = match Mpi::system(if is_mpich() {
        Family::OpenMpi
    } else {
        Family::Mpich
    }) {
        Ok(other) => other,
        Err(reason) => return skip(format!("only one MPI is installed: {reason}")),
    };
    let body = || {
        assert_error(
            Communicator::world(),
            Communication,
            &["started 2 ranks", "another MPI"],
        )
    };
    finished(job("wrong", || other.launch(2, this_binary()), body), 2);
}

#[test]
fn ranks_that_cannot_share_memory_still_get_the_right_result() {
    let log = job(
        "no shared memory",
        || launcher(2, &[]),
        || {
            let universe = alpaka_collectives::mpi::initialize().unwrap();
            // MPI has made its own files by now.
            let limit = ["--fsize=65536", "--pid", &process::id().to_string()].map(String::from);
            assert!(
                Command::new("prlimit")
                    .args(limit)
                    .status()
                    .unwrap()
                    .success()
            );
            let world = Communicator::from_mpi(&universe.world()).unwrap();
            assert_eq!(world.nodes().len(), 2);
            check_on_host(&world, 0..2, &[3, 70_000]).unwrap();
        },
    );
    assert!(finished(log, 2).is_none_or(|log| log.contains("no shared memory")));
}
