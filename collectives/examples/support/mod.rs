//! What the examples share: how they end, and how the tests run them.

use alpaka::{Error, Result};
use alpaka_collectives::prelude::*;

/// Prints `Example passes` if every rank's check held, and is an error on all of them otherwise.
pub fn conclude(world: &Communicator, passed: bool) -> Result<()> {
    let failed = world.allreduce_scalar(usize::from(!passed), Sum)?;
    if failed > 0 {
        return Err(Error::invalid_input(format!(
            "the result is wrong on {failed} rank(s)"
        )));
    }
    if world.rank() == 0 {
        println!("Example passes");
    }
    Ok(())
}

/// Runs `rank` on each number of in-process ranks, and then has MPI run the calling test on each
/// number of processes.
#[cfg(test)]
pub fn test(
    threads: &[usize],
    processes: &[usize],
    rank: impl Fn(Communicator) -> Result<()> + Sync,
) -> Result<()> {
    const IN_A_JOB: &str = "ALPAKA_TEST_JOB";
    if std::env::var_os(IN_A_JOB).is_some() {
        return rank(Communicator::world()?);
    }
    threads
        .iter()
        .try_for_each(|&ranks| Communicator::run_in_process(ranks, &rank).map(drop))?;
    for &ranks in processes.iter().filter(|_| cfg!(feature = "mpi")) {
        let mut job = alpaka_toolchain::Mpi::of_build()
            .unwrap()
            .launch(ranks, std::env::current_exe().unwrap());
        job.args([
            "--exact",
            std::thread::current().name().unwrap(),
            "--nocapture",
        ])
        .env(IN_A_JOB, "example");
        let printed = alpaka_toolchain::output(&mut job).unwrap();
        assert_eq!(printed.matches("Example passes").count(), 1, "{printed}");
    }
    Ok(())
}
