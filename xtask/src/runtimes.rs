//! The makers' runtimes and compilers, which go where alpaka-rs looks for them by itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use alpaka_toolchain::{cache_folder, on_path, output, pip_install};
use anyhow::{Context, Result};

/// Intel's wheels for SYCL and its CPU device, with all that they depend on.
const ONEAPI: &[&str] = &[
    "intel-sycl-rt==2026.2.1",
    "intel-opencl-rt==2026.3.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "intel-cmplr-lib-ur==2026.2.1",
    "intel-cmplr-lic-rt==2026.2.1",
    "tbb==2023.2.0",
    "tcmlib==1.6.0",
    "umf==1.2.0",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    OneApi,
    Nvrtc,
    /// With the HIP runtime.
    Hiprtc,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::OneApi, Self::Nvrtc, Self::Hiprtc];

    pub fn folder(self) -> Result<PathBuf> {
        Ok(cache_folder()?
            .join("runtimes")
            .join(format!("{self:?}").to_lowercase()))
    }

    /// Downloads it, unless an earlier download was completed.
    pub fn install(self) -> Result<()> {
        let folder = self.folder()?;
        if folder.join("installed").exists() {
            return Ok(());
        }
        let (what, fetch): (_, fn(&Path) -> Result<()>) = match self {
            Self::OneApi => (
                "Intel's SYCL runtime (480 MB, under Intel's licence)",
                |folder| pip_install(folder, ONEAPI),
            ),
            Self::Nvrtc => ("NVRTC (90 MB, under NVIDIA's licence)", fetch_nvrtc),
            Self::Hiprtc => ("HIP and hipRTC (120 MB)", fetch_hiprtc),
        };
        eprintln!("Fetching {what} into {}", folder.display());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        // A program would otherwise find, and load, half a runtime.
        fetch(&folder)
            .inspect_err(|_| _ = fs::remove_dir_all(&folder))
            .with_context(|| format!("cannot fetch {what}"))?;
        Ok(fs::write(folder.join("installed"), "")?)
    }
}

fn fetch_nvrtc(folder: &Path) -> Result<()> {
    // CUDA 13's code needs a driver of release 580 or later.
    let version = fs::read_to_string("/sys/module/nvidia/version").unwrap_or_default();
    let release = version
        .split('.')
        .next()
        .and_then(|major| major.parse::<u32>().ok());
    let wheel = match release {
        Some(..580) => "nvidia-cuda-nvrtc-cu12==12.9.86",
        _ => "nvidia-cuda-nvrtc==13.0.88",
    };
    let unpacked = folder.join("wheel");
    pip_install(&unpacked, &[wheel])?;
    fs::create_dir_all(folder.join("lib"))?;
    move_libraries(&unpacked, &folder.join("lib"))
}

/// Moves the libraries out of Python's folders, whose names vary.
fn move_libraries(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            move_libraries(&entry.path(), to)?;
        } else if entry.file_name().to_string_lossy().starts_with("libnvrtc") {
            fs::rename(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn fetch_hiprtc(folder: &Path) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(on_path);
    let conda = conda.context(
        "it comes from conda-forge: install micromamba, mamba or conda, or else ROCm itself",
    )?;
    let mut create = Command::new(conda);
    create.args([
        "create",
        "--yes",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    output(create.arg(folder).arg("hip-runtime-amd=6.3.3")).map(drop)
}
