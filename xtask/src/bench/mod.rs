//! `cargo xtask bench`.

mod build_time;
mod page;
mod plot;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use alpaka_bench::{Report, describe_machine};
use alpaka_toolchain::{Family, Peer, run};
use anyhow::{Result, ensure};
use clap::Args;

use crate::cargo::{Workspace, cargo, programs, root};
use crate::system::{Installation, Need, usable_mpi};

#[derive(Args)]
pub struct Bench {
    /// The suite to run, or `build-time` [default: all]
    suite: Option<String>,
    /// Only the jobs whose names contain one of these words
    jobs: Vec<String>,
    /// Fewer cells and shorter turns
    #[arg(long)]
    quick: bool,
    /// Exit with status 1 if a target is missed
    #[arg(long)]
    check: bool,
    /// Also write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The seed that sizes and inputs are drawn from
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// First install the missing peers: both system MPIs, Open MPI 5, MPICH 5, Intel MPI, oneCCL and OpenBLAS (1.6 GB)
    #[arg(long)]
    install: bool,
    /// Rewrite docs/performance.md and its plots
    #[arg(long)]
    docs: bool,
    /// Run nothing, and report the results in these files, which --json wrote
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["suite", "quick", "install"])]
    from: Vec<PathBuf>,
}

impl Bench {
    pub fn run(self, yes: bool) -> Result<()> {
        if self.install {
            install_peers(yes)?;
        }
        let mut report = Report::default();
        for file in &self.from {
            report.merge(Report::read(file)?);
        }
        let failed = if self.from.is_empty() {
            self.measure(&mut report)?
        } else {
            Vec::new()
        };
        if report.machine.is_empty() {
            report.machine = describe_machine()?;
        }
        println!("{report}");
        if let Some(file) = &self.json {
            report.write(file)?;
        }
        ensure!(
            failed.is_empty(),
            "these suites failed: {}",
            failed.join(", ")
        );
        if self.docs {
            page::write(&report, &root().join("docs"))?;
        }
        ensure!(
            !self.check || report.missed() == 0,
            "{} target(s) missed",
            report.missed()
        );
        Ok(())
    }

    /// Runs the suites into `report`, and returns the names of those that failed.
    fn measure(&self, report: &mut Report) -> Result<Vec<String>> {
        let everything = self.suite.is_none() && !self.quick;
        if everything || self.suite.as_deref() == Some(build_time::NAME) {
            build_time::measure(report)?;
            if !everything {
                return Ok(Vec::new());
            }
        }
        let workspace = Workspace::read()?;
        let mut build = cargo("bench --no-run --workspace --bench");
        build.arg(match &self.suite {
            Some(name) => &workspace.target("bench", name)?.1.name,
            None => "*",
        });
        match usable_mpi() {
            Ok(mpi) => workspace.build_against(&mpi, build.arg("--all-features")),
            Err(why) => report
                .absent
                .push(["MPI and the GPU back ends".to_owned(), format!("{why:#}")]),
        }
        let mut suites = programs(&mut build, "bench")?;
        suites.sort();

        let mut failed = Vec::new();
        for (name, program) in suites {
            let start = Instant::now();
            let is_of_kernels = workspace.target("bench", &name)?.0.name == "alpaka-kernels";
            let also_avx2 = is_of_kernels && !self.quick && has_avx512();
            for avx2 in [false].into_iter().chain(also_avx2.then_some(true)) {
                match self.run_suite(&program, avx2) {
                    Ok(results) => report.merge(results),
                    Err(_) => failed.push(name.clone()),
                }
            }
            eprintln!("{name}: {:.1} s", start.elapsed().as_secs_f64());
        }
        Ok(failed)
    }

    /// With `avx2`, we and the peers are held to that level.
    fn run_suite(&self, program: &Path, avx2: bool) -> Result<Report> {
        let file = program.with_extension("json");
        let mut suite = Command::new(program);
        suite
            .current_dir(root())
            .args(&self.jobs)
            .args(self.quick.then_some("--quick"));
        suite
            .args(["--silent", "--seed", &self.seed.to_string(), "--json"])
            .arg(&file);
        if avx2 {
            suite
                .env("ALPAKA_SIMD", "avx2")
                .env("OPENBLAS_CORETYPE", "Haswell");
        }
        run(&mut suite)?;
        let mut results = Report::read(&file)?;
        results.rename(if avx2 { " (AVX2)" } else { "" });
        Ok(results)
    }
}

fn has_avx512() -> bool {
    std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.contains(" avx512vl"))
}

fn install_peers(yes: bool) -> Result<()> {
    let needs = [
        Need::Mpi(Family::OpenMpi),
        Need::Mpi(Family::Mpich),
        Need::Libclang,
        Need::CXX,
        Need::Pip,
    ];
    if let Err(why) = Installation::agree(&needs, yes).and_then(Installation::run) {
        eprintln!("warning: {why:#}");
    }
    for peer in Peer::ALL.into_iter().filter(|peer| peer.folder().is_err()) {
        eprintln!("Installing {}", peer.name());
        peer.install()?;
    }
    Ok(())
}
