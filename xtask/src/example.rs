//! `cargo xtask demo` and `cargo xtask run`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::cargo::{Workspace, cargo, program};
use crate::system::usable_mpi;

#[derive(Args)]
pub struct Demo {
    /// `host` is the Cpu API, `cpu` is OneApi's CPU device where there is one, and `default` follows select-backend
    #[arg(default_value = "default", value_parser = ["gpu", "cpu", "host", "default"], ignore_case = true)]
    device: String,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        Run {
            ranks: Some(2),
            example: "allreduce".to_owned(),
            arguments: vec![self.device.into()],
        }
        .run()
    }
}

#[derive(Args)]
pub struct Run {
    /// How many ranks to start: under MPI where there is one, else in one process
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u16).range(1..))]
    ranks: Option<u16>,
    /// The example's name
    example: String,
    /// The example's own arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let workspace = Workspace::read()?;
        let (package, example) = workspace.target("example", &self.example)?;
        let has_ranks = package.features.contains_key("mpi");
        ensure!(
            has_ranks || self.ranks.unwrap_or(1) == 1,
            "{} uses no collectives; run it without -n",
            example.name
        );

        let mut build = cargo("build --release");
        build.args(["--package", &package.name, "--example", &example.name]);
        build.args(
            example
                .required_features
                .iter()
                .flat_map(|feature| ["--features", feature]),
        );
        if package.features.contains_key("compression")
            && std::env::var_os("ALPAKA_COMPRESSION").is_some()
        {
            build.args(["--features", "compression"]);
        }
        let mpi = has_ranks.then(usable_mpi);
        if let Some(Ok(mpi)) = &mpi {
            workspace.build_against(mpi, build.args(["--features", "mpi"]));
        }
        let file = program(&mut build, "example")?;

        let mut command = Command::new(&file);
        match self.ranks.zip(mpi) {
            Some((ranks, Ok(mpi))) => {
                eprintln!(
                    "Running {ranks} MPI rank(s) with {}",
                    mpi.launcher().display()
                );
                command = mpi.launcher_for(ranks.into());
                // Open MPI would give each of one or two ranks a single core, and so a single thread.
                command.args(["--bind-to", "none"]).arg(file);
            }
            Some((ranks, Err(why))) => {
                eprintln!("Running {ranks} in-process rank(s), since {why:#}");
                command.env("ALPAKA_RANKS", ranks.to_string());
            }
            None => {}
        }
        alpaka_toolchain::run(command.args(self.arguments))
    }
}
