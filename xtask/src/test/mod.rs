//! `cargo xtask test`.

mod checks;
mod steps;

use std::thread;

use alpaka_toolchain::{Family, Mpi, run};
use anyhow::Result;
use clap::Args;

use self::checks::Checks;
use self::steps::Steps;
use crate::cargo::{Workspace, cargo};
use crate::downstream::Downstream;
use crate::runtimes::Runtime;
use crate::system::{Installation, Need, usable_mpi};

#[derive(Args)]
pub struct Test {
    /// Also install both MPIs and the SYCL, NVRTC and hipRTC runtimes, check the ways to install, and let no test be skipped
    #[arg(long)]
    all_backends: bool,
    /// Instead, run the CPU and in-process tests under AddressSanitizer
    #[arg(long, conflicts_with = "all_backends")]
    sanitize: bool,
    /// Run only the steps whose names contain one of these words
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    only: Vec<String>,
}

const EVERYTHING: &[Need] = &[
    Need::Mpi(Family::OpenMpi),
    Need::Mpi(Family::Mpich),
    Need::Libclang,
    Need::CXX,
    Need::Pip,
    Need::Command("git", "git"),
    Need::Command("ip", "iproute2"),
    Need::Command("kill", "procps"),
    Need::Command("ocloc", "intel-opencl-icd"),
];

impl Test {
    pub fn run(self, yes: bool) -> Result<()> {
        let workspace = Workspace::read()?;
        if self.sanitize {
            return checks::address_sanitizer(&workspace);
        }
        let needs = if self.all_backends {
            EVERYTHING
        } else {
            &[Need::AnyMpi, Need::Libclang, Need::CXX]
        };
        let installation = match Installation::agree(needs, yes) {
            Err(why) if !self.all_backends => {
                eprintln!("warning: some tests will be left out: {why:#}");
                None
            }
            agreed => Some(agreed?),
        };
        let steps = Steps::new(self.only.clone());
        thread::scope(|scope| {
            // Each download runs beside the steps that do not need it.
            let packages = scope.spawn(|| installation.map_or(Ok(()), Installation::run));
            steps.run("format", || run(&mut cargo("fmt --all --check")));
            steps.run("clippy, no features", || {
                run(&mut cargo(
                    "clippy --keep-going --workspace --all-targets -- -D warnings",
                ))
            });
            steps.wait_for("system packages", packages)?;

            let runtimes = scope.spawn(|| {
                if self.all_backends {
                    install_runtimes()
                } else {
                    Ok(())
                }
            });
            let mpi = usable_mpi().ok();
            let checks = Checks {
                workspace: &workspace,
                mpi: mpi.as_ref(),
                all_backends: self.all_backends,
            };
            if mpi.is_some() {
                steps.run("clippy, all features", || checks.clippy());
            }
            steps.run("docs", || checks.docs());
            if self.all_backends {
                steps.run("each feature alone", || checks.each_feature());
                steps.run("C peers' warnings", || checks.c_warnings());
            }
            steps.run("building the tests", || checks.build_tests());
            steps.wait_for("runtimes", runtimes)?;

            steps.run("tests", || checks.tests());
            steps.run("large tests", || checks.large_tests());
            if self.all_backends {
                across_toolchains(&steps, &checks);
            }
            anyhow::Ok(())
        })?;
        steps.finish()
    }
}

fn install_runtimes() -> Result<()> {
    // A download may break off.
    Runtime::ALL
        .into_iter()
        .try_for_each(|runtime| runtime.install().or_else(|_| runtime.install()))
}

fn across_toolchains(steps: &Steps, checks: &Checks) {
    let Checks { workspace, mpi, .. } = *checks;
    for family in [Family::OpenMpi, Family::Mpich]
        .into_iter()
        .filter(|&family| mpi.map(Mpi::family) != Some(family))
    {
        steps.run(&format!("tests on {}", family.suffix()), || {
            checks.mpi_tests(&Mpi::system(family)?)
        });
    }
    // The second keeps only one core busy.
    thread::scope(|scope| {
        scope.spawn(|| steps.run("real GPU compilers", || checks.real_compilers()));
        steps.run("install from git and from packages", || {
            let user = Downstream::new()?;
            user.check_git(mpi)?;
            user.check_packages(workspace, mpi)
        });
    });
}
