//! `cargo xtask bundle`: the device tests, the demo and the GPU benchmark, for a node with no Rust.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use alpaka_toolchain::{Family, Mpi, Peer, output};
use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cargo::{Workspace, cargo, program, programs};
use crate::runtimes::Runtime;
use crate::system::{Installation, Need};

const MOST_BYTES: u64 = 50 << 20;

#[derive(Args)]
pub struct Bundle {
    /// Where to put it [default: target/bundle]
    folder: Option<PathBuf>,
}

impl Bundle {
    pub fn run(self, yes: bool) -> Result<()> {
        let needs = [
            Need::Mpi(Family::OpenMpi),
            Need::Libclang,
            Need::Pip,
            Need::Command("strip", "binutils"),
            Need::Command("xz", "xz-utils"),
        ];
        Installation::agree(&needs, yes)?.run()?;
        // This MPI can be moved, and runs what was built against the system's Open MPI.
        Peer::OpenMpi5.install()?;
        Runtime::Nvrtc.install()?;

        let workspace = Workspace::read()?;
        let payload = tempfile::tempdir_in(&workspace.target_directory)?;
        add_programs(&workspace, payload.path())?;
        output(
            Command::new("cp")
                .arg("-R")
                .arg(Peer::OpenMpi5.folder()?)
                .arg(payload.path().join("mpi")),
        )?;
        add_nvrtc(payload.path())?;

        let folder = self
            .folder
            .unwrap_or_else(|| workspace.target_directory.join("bundle"));
        fs::create_dir_all(&folder)?;
        let (archive, script) = (folder.join("payload.tar.xz"), folder.join("run.sh"));
        eprintln!("Compressing");
        let mut tar = Command::new("tar");
        tar.args([
            "--create",
            "--use-compress-program=xz -T0 --x86 --lzma2=preset=4,dict=32MiB",
            "--file",
        ]);
        output(
            tar.arg(&archive)
                .arg("--directory")
                .arg(payload.path())
                .arg("."),
        )?;
        fs::write(&script, include_str!("run.sh"))?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;

        let bytes = fs::metadata(&archive)?.len();
        let size = format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
        ensure!(bytes < MOST_BYTES, "the bundle has grown to {size}");
        println!(
            "Copy {} ({size}) to the node, and start run.sh there.",
            folder.display()
        );
        Ok(())
    }
}

fn add_programs(workspace: &Workspace, payload: &Path) -> Result<()> {
    let mpi = Mpi::system(Family::OpenMpi)?;
    let build = |arguments: &str| {
        let mut command = cargo(arguments);
        workspace.build_against(&mpi, command.args(["--workspace", "--all-features"]));
        command
    };
    let add = |file: &Path, to: &str| {
        let to = payload.join(to);
        fs::create_dir_all(to.parent().context("a file has a folder")?)?;
        output(Command::new("strip").arg(file).arg("-o").arg(to)).map(drop)
    };
    let tests = |kind| programs(&mut build("test --no-run --tests"), kind);
    for (_, file) in [tests("test")?, tests("lib")?].concat() {
        let has_device_tests =
            !output(Command::new(&file).args(["--list", "--format=terse", "::cuda"]))?.is_empty();
        if has_device_tests {
            add(
                &file,
                &format!(
                    "bin/tests/{}",
                    file.file_name().unwrap_or_default().display()
                ),
            )?;
        }
    }
    add(
        &program(&mut build("build --bin alpaka-ls"), "bin")?,
        "bin/alpaka-ls",
    )?;
    add(
        &program(&mut build("build --release --example allreduce"), "example")?,
        "bin/demo",
    )?;
    add(
        &program(&mut build("bench --no-run --bench gpu"), "bench")?,
        "bin/bench",
    )
}

/// Goes where alpaka-rs looks last, so that the node's own NVRTC wins.
fn add_nvrtc(payload: &Path) -> Result<()> {
    let to = payload.join("cache/alpaka-rs/runtimes/nvrtc/lib");
    fs::create_dir_all(&to)?;
    for entry in fs::read_dir(Runtime::Nvrtc.folder()?.join("lib"))? {
        let entry = entry?;
        // The wheel also has an alternative build of each library.
        if !entry.file_name().to_string_lossy().contains(".alt.") {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
