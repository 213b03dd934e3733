//! The steps that run Cargo and the C compiler in the checkout.
//!
//! They use as few sets of features as they can, since each set is a build of its own.

use std::path::PathBuf;
use std::process::Command;

use alpaka_toolchain::{Mpi, output, run};
use anyhow::{Context, Result};

use crate::cargo::{Workspace, cargo, program, root};

#[derive(Clone, Copy)]
pub struct Checks<'a> {
    pub workspace: &'a Workspace,
    /// With none, the features stay off.
    pub mpi: Option<&'a Mpi>,
    pub all_backends: bool,
}

impl Checks<'_> {
    fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command.envs(self.all_backends.then_some(("ALPAKA_TEST_NO_SKIP", "1")));
        self.mpi
            .inspect(|mpi| self.workspace.build_against(mpi, &mut command));
        command
    }

    /// Cargo on the whole workspace, with the features that are tested.
    fn on_everything(&self, arguments: &str) -> Command {
        let mut command = self.cargo(arguments);
        command.arg("--workspace").args(match self.mpi {
            Some(_) if self.all_backends => Some("--all-features"),
            Some(_) => Some("--features=alpaka-collectives/mpi"),
            None => None,
        });
        command
    }

    pub fn clippy(&self) -> Result<()> {
        run(&mut self
            .cargo("clippy --keep-going --workspace --all-targets --all-features -- -D warnings"))
    }

    pub fn docs(&self) -> Result<()> {
        run(self
            .on_everything("doc --no-deps")
            .env("RUSTDOCFLAGS", "-D warnings"))
    }

    /// A feature is checked in the topmost crate that has it, which turns it on in those below.
    pub fn each_feature(&self) -> Result<()> {
        let published = || {
            self.workspace
                .packages
                .iter()
                .filter(|package| package.is_published())
        };
        for package in published() {
            for feature in package
                .features
                .keys()
                // The second only turns a test on.
                .filter(|&feature| feature != "default" && feature != "check-bindings")
            {
                let name = format!("{}/{feature}", package.name);
                if !published()
                    .flat_map(|above| above.features.values().flatten())
                    .any(|enabled| *enabled == name)
                {
                    run(self
                        .cargo("clippy --workspace --features")
                        .arg(name)
                        .args(["--", "-D", "warnings"]))?;
                }
            }
        }
        Ok(())
    }

    /// The benchmarks build their C peers only as they run.
    pub fn c_warnings(&self) -> Result<()> {
        let mpi = self.mpi.context("the peers need an MPI's header")?;
        let files = output(Command::new("git").current_dir(root()).args([
            "ls-files",
            "-z",
            "bench/*.c",
            "*/benches/*.c",
        ]))?;
        let mut cc = Command::new("cc");
        cc.current_dir(root())
            .args(["-fsyntax-only", "-fopenmp", "-Wall", "-Wextra", "-Werror"]);
        run(cc
            .args(mpi.compile_flags())
            .args(files.split_terminator('\0')))
    }

    pub fn build_tests(&self) -> Result<()> {
        run(&mut self.on_everything("test --no-run"))
    }

    pub fn tests(&self) -> Result<()> {
        let mut test = self.on_everything("test --no-fail-fast");
        if self.all_backends {
            if self.dump().exists() {
                std::fs::remove_dir_all(self.dump())?;
            }
            test.env("ALPAKA_DUMP", self.dump());
        }
        run(&mut test)
    }

    /// Where the tests leave the source of every kernel that they ran.
    fn dump(&self) -> PathBuf {
        self.workspace.target_directory.join("kernels")
    }

    /// Gives those kernels to NVRTC, hipRTC and ocloc.
    pub fn real_compilers(&self) -> Result<()> {
        // Built as part of the whole workspace, so that it reuses what the tests built.
        let check = program(
            &mut self.on_everything("build --bin alpaka-compile-check"),
            "bin",
        )?;
        run(Command::new(check).arg(self.dump()).arg("--suites"))
    }

    /// Each `tests/large.rs`, whose inputs would take a debug build too long.
    pub fn large_tests(&self) -> Result<()> {
        let mut test = self.cargo("test --release --no-fail-fast --test large");
        for (package, _) in self
            .workspace
            .targets("test")
            .filter(|(_, test)| test.name == "large")
        {
            test.args(["--package", &package.name]);
        }
        run(test.args(self.mpi.map(|_| "--features=alpaka-collectives/mpi")))
    }

    /// The tests that start MPI jobs, on another MPI.
    pub fn mpi_tests(&self, mpi: &Mpi) -> Result<()> {
        let checks = Checks {
            mpi: Some(mpi),
            ..*self
        };
        let test = "test --no-fail-fast --package alpaka-collectives --package alpaka-preload --features mpi";
        let outcomes = ["--examples --test preload", "--test collectives mpi::"]
            .map(|which| run(&mut checks.cargo(&format!("{test} {which}"))));
        outcomes.into_iter().collect()
    }
}

/// The sanitiser ships with stable Rust, but its flag is unstable, hence `RUSTC_BOOTSTRAP`.
pub fn address_sanitizer(workspace: &Workspace) -> Result<()> {
    // With a target named, the flag stays away from macros and build scripts.
    let mut test = cargo("test --no-fail-fast --tests --target host-tuple");
    test.args(
        ["alpaka-rs", "alpaka-kernels", "alpaka-collectives"]
            .iter()
            .flat_map(|package| ["--package", package]),
    );
    test.env(
        "CARGO_TARGET_DIR",
        workspace.target_directory.join("sanitize"),
    );
    test.env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", "-Zsanitizer=address");
    // Some tests ask for more memory than there is, and others forget handles on purpose.
    test.env("ASAN_OPTIONS", "allocator_may_return_null=1:detect_leaks=0");
    // loom switches stacks behind the sanitiser's back, the compile-fail tests run nothing, and the
    // sanitiser's own memory would count against the resource tests.
    let left_out = ["protocol", "loom", "compile_fail", "resources::"];
    run(test
        .arg("--")
        .args(left_out.iter().flat_map(|name| ["--skip", name])))
}
