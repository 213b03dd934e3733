//! Building the C program, and running one of its scenarios under the library.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use alpaka_bench::Native;
use alpaka_toolchain::Mpi;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| crate::library::build(&mpi()).unwrap());

pub fn mpi() -> Mpi {
    Mpi::of_build().expect("the MPI that this was built with")
}

/// All scenarios, as one program.
pub fn program() -> Native {
    let source = concat!(
        include_str!("c/harness.c"),
        include_str!("c/types.c"),
        include_str!("c/routes.c"),
        include_str!("c/rules.c"),
        include_str!("c/compression.c"),
        include_str!("c/main.c"),
    );
    Native::new("scenarios.c", source)
        .compile_flags(["-O0"])
        .link_flags(["-rdynamic", "-pthread", "-ldl"])
}

pub struct Job {
    command: Command,
    ranks: usize,
}

impl Job {
    pub fn new(scenario: &str, ranks: usize) -> Self {
        Self::of(&mpi(), &program(), scenario, ranks)
    }

    pub fn of(mpi: &Mpi, source: &Native, scenario: &str, ranks: usize) -> Self {
        static BUILDING: Mutex<()> = Mutex::new(());
        let program = BUILDING.lock().map(|_alone| source.mpi_program(mpi));
        let mut preload = OsString::from("LD_PRELOAD=");
        preload.push(&*LIBRARY);
        let mut command = mpi.launch_to_time(ranks, "env");
        command
            .arg(preload)
            .arg(program.unwrap().unwrap())
            .arg(scenario);
        command
            .env("ALPAKA_TIMEOUT", "120")
            .env("MPIEXEC_TIMEOUT", "240")
            .env_remove("ALPAKA_LOG");
        Self { command, ranks }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    fn run(&mut self) -> (bool, String) {
        let output = self.command.output().unwrap();
        let text = [output.stdout, output.stderr].concat();
        (
            output.status.success(),
            String::from_utf8_lossy(&text).into_owned(),
        )
    }

    /// Asserts that every rank got to its end, and returns what they printed.
    #[track_caller]
    pub fn passes(mut self) -> String {
        let (success, text) = self.run();
        assert!(
            success && text.matches("passed\n").count() == self.ranks,
            "{text}"
        );
        text
    }

    #[track_caller]
    pub fn fails(mut self) -> String {
        let (success, text) = self.run();
        assert!(!success, "{text}");
        text
    }
}
