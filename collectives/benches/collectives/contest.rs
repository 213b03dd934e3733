//! Starting the contestants.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

pub use alpaka_bench::KEEP_MEMORY;
use alpaka_bench::toolchain::Family;
use alpaka_bench::{Mpi, Native, Program, Record, Result, Suite};

pub const PERF: &str = env!("CARGO_BIN_EXE_alpaka-perf");

pub const SYSTEM_MPIS: [(&str, Family); 2] =
    [("Open MPI", Family::OpenMpi), ("MPICH", Family::Mpich)];

pub fn peer() -> Native {
    Native::new("peer.c", include_str!("peer.c"))
}

/// How both programs name a case.
pub fn key(collective: &str, mode: &str, bytes: usize) -> String {
    format!("{collective} f32 {mode} {bytes}")
}

pub fn list(numbers: &[usize]) -> String {
    numbers
        .iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join(",")
}

/// The cases of one launch.
pub struct Contest {
    collectives: String,
    sizes: String,
    modes: &'static [&'static str],
}

impl Contest {
    pub fn new(collectives: &str, sizes: &[usize], modes: &'static [&'static str]) -> Self {
        Self {
            collectives: collectives.to_owned(),
            sizes: list(sizes),
            modes,
        }
    }

    /// The command line of the C peer.
    pub fn arguments(&self) -> [String; 3] {
        [
            self.collectives.clone(),
            self.sizes.clone(),
            self.modes.join(","),
        ]
    }

    /// Us, where `command` launches `alpaka-perf`, with some modes that only we have.
    pub fn perf(&self, mut command: Command, more_modes: &[&str]) -> Program {
        let modes = [self.modes, more_modes].concat().join(",");
        command.args([
            "--seconds",
            "--sizes",
            &self.sizes,
            "--mode",
            &modes,
            &self.collectives,
        ]);
        Program::ours(command)
    }

    pub fn ours(&self, mpi: &Mpi, ranks: usize, more_modes: &[&str]) -> Program {
        self.perf(mpi.launch_to_time(ranks, PERF), more_modes)
    }

    /// The C peer under the system's Open MPI and MPICH.
    pub fn system_mpis(
        &self,
        suite: &mut Suite,
        launch: impl Fn(&Mpi, &Path) -> Command,
    ) -> Result<Vec<Program>> {
        system_mpis(suite, &peer(), |mpi, program| {
            let mut command = launch(mpi, program);
            command.args(self.arguments());
            command
        })
    }
}

/// `native` under the system's Open MPI and MPICH, with glibc's `malloc` set as suits them best.
pub fn system_mpis(
    suite: &mut Suite,
    native: &Native,
    launch: impl Fn(&Mpi, &Path) -> Command,
) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for (name, family) in SYSTEM_MPIS {
        if let Some(mpi) = suite.optional(name, Mpi::system(family)) {
            let mut command = launch(&mpi, &native.mpi_program(&mpi)?);
            command.envs(KEEP_MEMORY);
            programs.push(Program::new(name, command));
        }
    }
    Ok(programs)
}

/// Keeps the other peers' times for reference only.
pub fn against_system_mpis(mut record: Record) -> Record {
    let others = record.peers.extract_if(.., |peer| {
        SYSTEM_MPIS.iter().all(|(name, _)| *name != peer.name)
    });
    record.references.extend(others);
    record
}

/// Launches `ranks` ranks that are all confined to the first two processors.
pub fn on_two_cores(mpi: &Mpi, ranks: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = mpi.launcher_for(ranks);
    command
        .env("OMPI_MCA_pml", "ob1")
        .env("OMPI_MCA_btl", "self,vader");
    command
        .args(["--bind-to", "none", "taskset", "-c", "0,1"])
        .arg(program);
    command
}
