//! `cargo xtask test`.

mod steps;

use std::thread;

use alpaka_toolchain::{Family, Mpi, run};
use anyhow::Result;
use clap::Args;

use self::steps::Steps;
use crate::cargo::{Workspace, cargo};
use crate::system::{Installation, Need, usable_mpi};

#[derive(Args)]
pub struct Test {
    /// Also install both MPIs and the SYCL, NVRTC and hipRTC runtimes, and let no test be skipped
    #[arg(long)]
    all_backends: bool,
    /// Run only the steps whose names contain one of these words
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    only: Vec<String>,
}

impl Test {
    pub fn run(self, yes: bool) -> Result<()> {
        let workspace = Workspace::read()?;
        let installation = match Installation::agree(self.needs(), yes) {
            Err(why) if !self.all_backends => {
                eprintln!("warning: testing without MPI: {why:#}");
                None
            }
            agreed => Some(agreed?),
        };
        let steps = Steps::new(self.only.clone());
        thread::scope(|scope| {
            // The first steps need only Rust, so downloads run beside them.
            let packages = scope.spawn(|| installation.map_or(Ok(()), Installation::run));
            steps.run("format", || run(&mut cargo("fmt --all --check")));
            steps.run("clippy, no features", || {
                run(&mut cargo(
                    "clippy --workspace --all-targets -- -D warnings",
                ))
            });
            steps.wait_for("system packages", packages)?;
            self.with_system_packages(&workspace, &steps);
            anyhow::Ok(())
        })?;
        steps.finish()
    }

    fn needs(&self) -> &'static [Need] {
        const ALL: &[Need] = &[
            Need::Mpi(Family::OpenMpi),
            Need::Mpi(Family::Mpich),
            Need::Libclang,
            Need::CXX,
            Need::Pip,
            Need::Command("ocloc", "intel-opencl-icd"),
            Need::Command("ip", "iproute2"),
        ];
        if self.all_backends {
            ALL
        } else {
            &[Need::AnyMpi, Need::Libclang, Need::CXX]
        }
    }

    fn with_system_packages(&self, workspace: &Workspace, steps: &Steps) {
        let mpi = usable_mpi().ok();
        let features = if mpi.is_some() { "--all-features" } else { "" };
        let cargo_with = |mpi: Option<&Mpi>, arguments: &str| {
            let mut command = cargo(arguments);
            command.envs(self.all_backends.then_some(("ALPAKA_TEST_NO_SKIP", "1")));
            mpi.inspect(|mpi| workspace.build_against(mpi, &mut command));
            command
        };
        let cargo = |arguments: &str| cargo_with(mpi.as_ref(), arguments);

        if mpi.is_some() {
            steps.run("clippy, all features", || {
                run(&mut cargo(
                    "clippy --workspace --all-targets --all-features -- -D warnings",
                ))
            });
        }
        steps.run("docs", || {
            run(cargo(&format!("doc --workspace --no-deps {features}"))
                .env("RUSTDOCFLAGS", "-D warnings"))
        });
        steps.run("tests", || {
            run(&mut cargo(&format!(
                "test --workspace --no-fail-fast {features}"
            )))
        });
        if let Some(first) = mpi.as_ref().filter(|_| self.all_backends) {
            let other = if first.family() == Family::OpenMpi {
                Family::Mpich
            } else {
                Family::OpenMpi
            };
            steps.run(&format!("tests on {}", other.suffix()), || {
                let mut test = cargo_with(
                    Some(&Mpi::system(other)?),
                    "test --no-fail-fast --tests --features alpaka-collectives/mpi",
                );
                let packages = workspace
                    .packages
                    .iter()
                    .filter(|package| package.features.contains_key("mpi"));
                run(test.args(packages.flat_map(|package| ["--package", &package.name])))
            });
        }
    }
}
