//! Jobs that need the privilege to make namespaces.

use std::process::Command;

use alpaka_collectives::prelude::*;
use alpaka_testkit::skip;
use alpaka_toolchain::Hosts;

use super::check_everything;
use super::launch::{finished, in_a_rank, is_mpich, job, launcher, mpi, text, this_binary};
use crate::reference::check_on_host;

const PASSED: &str = "every rank has passed";

#[test]
fn every_operation_across_two_network_namespaces() {
    let hosts = match (!in_a_rank()).then(Hosts::new).transpose() {
        Ok(hosts) => hosts,
        Err(reason) => return skip(format!("{reason:#}")),
    };
    let launch = || {
        hosts
            .as_ref()
            .unwrap()
            .launch(&mpi(), [2, 1], this_binary())
    };
    let output = job("two hosts", launch, || {
        let world = Communicator::world().unwrap();
        assert_eq!(world.nodes(), [vec![0, 1], vec![2]]);
        check_everything(&world).unwrap();
        world.barrier().unwrap();
        if world.rank() == 0 {
            println!("{PASSED}");
        }
        // MPICH's MPI_Finalize can hang over UCX's TCP: one rank flushes to others that have stopped.
        if is_mpich() {
            let seconds = if world.rank() == 0 { 1 } else { 60 };
            std::thread::sleep(std::time::Duration::from_secs(seconds));
            world.abort(0);
        }
    });
    match output {
        Some(output) if is_mpich() => assert!(text(&output).contains(PASSED), "{}", text(&output)),
        output => drop(finished(output, 3)),
    }
    assert!(
        hosts.is_none_or(|hosts| hosts.bytes_sent().unwrap() > 2 << 20),
        "the traffic went round the link"
    );
}

#[test]
fn a_small_dev_shm_limits_nothing() {
    let private = |command: &mut Command| {
        command.args([
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@""#,
            "sh",
        ]);
    };
    let mut probe = Command::new("unshare");
    private(&mut probe);
    if !in_a_rank()
        && !probe
            .arg("true")
            .output()
            .is_ok_and(|output| output.status.success())
    {
        return skip("cannot make a mount namespace");
    }
    let launch = || {
        let mut command = Command::new("unshare");
        private(&mut command);
        alpaka_toolchain::append(&mut command, &launcher(2, &[]));
        command
    };
    let output = job("64 MB", launch, || {
        let world = Communicator::world().unwrap();
        let mut long = world.allocate::<[u64; 512]>(12 << 10).unwrap();
        long[12_000][5] = 1 + world.rank() as u64;
        world.broadcast(&mut long, 1).unwrap();
        assert_eq!(long[12_000][5], 2);
        check_on_host(&world, 0..1, &[70_000]).unwrap();
    });
    finished(output, 2);
}
