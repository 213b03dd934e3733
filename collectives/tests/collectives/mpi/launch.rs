//! Running one test of this binary again, as the ranks of an MPI job.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, thread};

use alpaka::Result;
use alpaka_collectives::Communicator;
use alpaka_toolchain::{Family, Mpi};

/// Set in the ranks, to the name of the job that they are.
const JOB: &str = "ALPAKA_TEST_JOB";

/// What a rank prints once its body has returned.
const FINISHED: &str = "this rank has finished";

pub fn mpi() -> Mpi {
    Mpi::of_build().expect("the MPI that this was built with")
}

/// MPICH never yields, so its own calls take milliseconds with more ranks than cores.
pub fn is_mpich() -> bool {
    mpi().family() == Family::Mpich
}

pub fn in_a_rank() -> bool {
    env::var_os(JOB).is_some()
}

pub fn this_binary() -> PathBuf {
    env::current_exe().unwrap()
}

/// In the test itself, runs `launcher` on the test and returns what happened. In a rank of the job
/// `name`, runs `body` and exits. In the ranks of the test's other jobs, does nothing.
pub fn job(name: &str, launcher: impl FnOnce() -> Command, body: impl FnOnce()) -> Option<Output> {
    if let Ok(wanted) = env::var(JOB) {
        if wanted == name {
            body();
            println!("{FINISHED}");
            std::process::exit(0);
        }
        return None;
    }
    let test = thread::current()
        .name()
        .expect("a test's thread")
        .to_owned();
    let mut command = launcher();
    command
        .args(["--exact", &test, "--nocapture", "--test-threads=1"])
        .env(JOB, name);
    Some(
        command
            .env("ALPAKA_TIMEOUT", "120")
            .env("MPIEXEC_TIMEOUT", "300")
            .output()
            .unwrap(),
    )
}

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Asserts that all `ranks` of a job finished, and returns what they printed.
#[track_caller]
pub fn finished(output: Option<Output>, ranks: usize) -> Option<String> {
    let output = output?;
    let text = text(&output);
    assert!(
        output.status.success() && text.matches(FINISHED).count() == ranks,
        "{}:\n{text}",
        output.status
    );
    Some(text)
}

pub fn launcher(ranks: usize, variables: &[(&str, &str)]) -> Command {
    let mut command = mpi().launch(ranks, this_binary());
    command.envs(variables.iter().copied());
    command
}

/// Runs `rank` on the world of a job, and returns what it printed.
#[track_caller]
pub fn under_mpi(
    ranks: usize,
    variables: &[(&str, &str)],
    rank: impl FnOnce(Communicator) -> Result<()>,
) -> Option<String> {
    let body = || Communicator::world().and_then(rank).unwrap();
    finished(
        job(
            &format!("{ranks} {variables:?}"),
            || launcher(ranks, variables),
            body,
        ),
        ranks,
    )
}
