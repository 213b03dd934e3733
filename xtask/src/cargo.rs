//! The workspace, and running Cargo in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use alpaka_toolchain::{Mpi, output};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies in the checkout")
}

/// Cargo in the checkout, with the space-separated `arguments`.
pub fn cargo(arguments: &str) -> Command {
    let mut command = alpaka_toolchain::cargo(arguments);
    command.current_dir(root());
    command
}

/// What `cargo metadata` says.
#[derive(Deserialize)]
pub struct Workspace {
    pub packages: Vec<Package>,
    pub target_directory: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    publish: Option<Vec<String>>,
    metadata: serde_json::Value,
    pub targets: Vec<Target>,
    pub features: std::collections::BTreeMap<String, Vec<String>>,
}

impl Package {
    pub fn is_published(&self) -> bool {
        self.publish.is_none() && self.metadata["release"]["release"] != false
    }
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

impl Workspace {
    pub fn read() -> Result<Self> {
        Ok(serde_json::from_str(&output(&mut cargo(
            "metadata --no-deps --format-version 1",
        ))?)?)
    }

    /// Every target of a `kind`, such as `example`.
    pub fn targets(&self, kind: &str) -> impl Iterator<Item = (&Package, &Target)> {
        let all = self
            .packages
            .iter()
            .flat_map(|package| package.targets.iter().map(move |target| (package, target)));
        all.filter(move |(_, target)| target.kind.iter().any(|own| own == kind))
    }

    /// The target called `name`, or an error that lists the others.
    pub fn target(&self, kind: &str, name: &str) -> Result<(&Package, &Target)> {
        self.targets(kind)
            .find(|(_, target)| target.name == name)
            .with_context(|| {
                let names: Vec<&str> = self
                    .targets(kind)
                    .map(|(_, target)| target.name.as_str())
                    .collect();
                format!(
                    "there is no {kind} called {name:?}; there are {}",
                    names.join(", ")
                )
            })
    }

    /// Makes `command` build against `mpi`.
    ///
    /// The `mpi` crate is not rebuilt when `MPICC` changes, so every MPI but that of plain `mpicc` gets
    /// a target folder of its own.
    pub fn build_against(&self, mpi: &Mpi, command: &mut Command) {
        command.env("MPICC", mpi.compiler());
        if !Mpi::of_compiler("mpicc").is_ok_and(|usual| usual.compiler() == mpi.compiler()) {
            let name = mpi
                .compiler()
                .to_string_lossy()
                .replace(|c: char| !c.is_alphanumeric(), "-");
            command.env(
                "CARGO_TARGET_DIR",
                self.target_directory.join(format!("mpi{name}")),
            );
        }
    }
}

/// Runs a `build` command, and returns the names and files of the programs of a `kind` that it made.
pub fn programs(build: &mut Command, kind: &str) -> Result<Vec<(String, PathBuf)>> {
    #[derive(Deserialize)]
    struct Artifact {
        target: Target,
        executable: PathBuf,
    }
    let built = build
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(built.status.success(), "the build failed");
    let artifacts = built
        .stdout
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    let wanted = artifacts.filter(|artifact| artifact.target.kind.iter().any(|own| own == kind));
    Ok(wanted
        .map(|artifact| (artifact.target.name, artifact.executable))
        .collect())
}

/// As [`programs`], for a command that makes one.
pub fn program(build: &mut Command, kind: &str) -> Result<PathBuf> {
    Ok(programs(build, kind)?
        .pop()
        .with_context(|| format!("the build made no {kind}"))?
        .1)
}
