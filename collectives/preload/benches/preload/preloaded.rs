//! `MPI_*` beside `PMPI_*` in one C program, on two ranks of each system MPI.

use std::ffi::OsString;
use std::path::PathBuf;

use alpaka_bench::toolchain::Family;
use alpaka_bench::{Against, Mpi, Native, Program, Record, Result, Suite, Target, ensure};

use crate::sizes::{SHORTEST_BROADCAST, SHORTEST_REDUCE};
use crate::{BOTH, record};

fn library(suite: &Suite, mpi: &Mpi) -> Result<PathBuf> {
    let is_usual = mpi.family() == Mpi::of_build()?.family();
    ensure!(
        is_usual || !suite.quick(),
        "--quick builds the library for one MPI"
    );
    crate::library::build(mpi)
}

pub fn run(suite: &mut Suite) -> Result<()> {
    let mut sizes: Vec<usize> = suite
        .sizes(2, if suite.quick() { 1 << 20 } else { 16 << 20 })
        .iter()
        .map(|len| 4 * len)
        .collect();
    if !suite.quick() {
        sizes.extend([SHORTEST_REDUCE, SHORTEST_BROADCAST]);
        sizes.sort_unstable();
        sizes.dedup();
    }
    for (name, family) in [("Open MPI", Family::OpenMpi), ("MPICH", Family::Mpich)] {
        let group = |what: &str| format!("preloaded {what}, {name}");
        if !["allreduce", "reduce", "broadcast", "passing on"]
            .iter()
            .any(|what| suite.wants(&group(what)))
        {
            continue;
        }
        let found = Mpi::system(family).and_then(|mpi| Ok((library(suite, &mpi)?, mpi)));
        let Some((library, mpi)) =
            suite.optional(&format!("the preloaded library on {name}"), found)
        else {
            continue;
        };
        let mut preload = OsString::from("LD_PRELOAD=");
        preload.push(library);
        let mut command = mpi.launch_to_time(2, "env");
        command
            .arg(preload)
            .arg(Native::new("beside.c", include_str!("beside.c")).mpi_program(&mpi)?);
        command
            .args(sizes.iter().map(usize::to_string))
            .envs(alpaka_bench::KEEP_MEMORY);
        let timings = suite.programs(vec![Program::new(BOTH, command)])?;

        for (what, shortest) in [
            ("allreduce", 0),
            ("reduce", SHORTEST_REDUCE),
            ("broadcast", SHORTEST_BROADCAST),
        ] {
            for &bytes in &sizes {
                let cell = record(&timings, &format!("{what} {bytes}"), name, |ours| {
                    Record::new(&group(what), bytes, ours)
                })?;
                // A call that is passed on is MPI's own, and differs from it by noise alone.
                let least = if bytes < shortest { 0.9 } else { 1.0 };
                suite.record(cell, &[Target::AtLeast(Against::Fastest, least)]);
            }
        }
        suite.mean_target(&group("allreduce"), Against::Peer(name), 2.0);
        for reason in [
            "operator",
            "datatype",
            "communicator",
            "reduce",
            "broadcast",
        ] {
            let cell = record(&timings, &format!("passed {reason}"), name, |ours| {
                Record::new(&group("passing on"), reason, ours)
            })?;
            suite.record(cell, &[Target::Within(Against::Fastest, 20e-9)]);
        }
    }
    Ok(())
}
