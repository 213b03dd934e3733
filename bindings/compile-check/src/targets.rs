//! The real compilers, and what their output says about a kernel.

use crate::dump::{self, Kernel};
use alpaka_ir::dialect::Dialect;
use alpaka_loader::{cache, rtc::Compiler};
use alpaka_toolchain::output;
use anyhow::{Context, Error, Result};
use std::{fmt, fs, path::Path, process::Command};
use sycl_sys::Runtime;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Nvidia(i32),
    Amd(&'static str),
    Intel(&'static str),
}

/// How hard a compiler tries.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// As the drivers ask.
    Full,
    /// With less optimisation, which still makes machine code.
    Quick,
}

/// What was seen in the code for a translation unit.
pub struct Code {
    /// Whether registers are spilled, or locals are kept in memory.
    pub spills: bool,
    /// Whether it loads 128 bits at once, where that can be seen.
    pub wide_loads: Option<bool>,
    /// Whether an innermost loop can report a failed check, where that can be seen.
    pub checks_in_loops: Option<bool>,
}

impl Target {
    pub const ALL: [Self; 6] = [
        Self::Amd("gfx90a"),
        Self::Amd("gfx942"),
        Self::Amd("gfx1100"),
        Self::Nvidia(80),
        Self::Nvidia(90),
        Self::Intel("pvc"),
    ];

    /// The kernels in `folder` that are for this target.
    pub fn kernels(self, folder: &Path) -> Result<Vec<Kernel>> {
        match self {
            Self::Nvidia(_) => dump::read(folder, Dialect::Cuda),
            Self::Amd(_) => dump::read(folder, Dialect::Hip),
            Self::Intel(_) => match &dump::read(folder, Dialect::Cuda)?[..] {
                [] => dump::read(folder, Dialect::Sycl),
                for_gpus => for_gpus.iter().map(Kernel::as_sycl).collect(),
            },
        }
    }

    pub fn warp_size(self) -> u32 {
        match self {
            Self::Amd(architecture) if architecture.starts_with("gfx9") => 64,
            _ => 32,
        }
    }

    /// Compiles to machine code.
    pub fn compile(self, source: &str, effort: Effort) -> Result<Code> {
        let quick = |option| (effort == Effort::Quick).then_some(option);
        match self {
            Self::Nvidia(architecture) => {
                nvidia(architecture, source, quick("--Ofast-compile=max")).map_err(Error::msg)
            }
            Self::Amd(architecture) => amd(architecture, source, quick("-O1")).map_err(Error::msg),
            Self::Intel(device) => intel(device, source, quick("-cl-opt-disable")),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Nvidia(architecture) => format!("NVRTC sm_{architecture}"),
            Self::Amd(architecture) => format!("hipRTC {architecture}"),
            Self::Intel(device) => format!("ocloc {device}"),
        })
    }
}

fn nvidia(architecture: i32, source: &str, option: Option<&str>) -> Result<Code, String> {
    let compiler = Compiler::nvrtc(architecture, i32::MAX)?.with_options(option);
    let compiled = compiler
        .with_options(["--ptxas-options=-v"])
        .keeping_ptx()
        .compile(source)?;
    let ptx = String::from_utf8_lossy(&compiled.image).into_owned();
    let is_wide = |word: &str| {
        word.starts_with("ld.global")
            && (word.contains(".v4.") && word.ends_with("32")
                || word.contains(".v2.") && word.ends_with("64"))
    };
    Ok(Code {
        spills: !compiled
            .log
            .contains(" 0 bytes stack frame, 0 bytes spill stores"),
        wide_loads: Some(ptx.split_whitespace().any(is_wide)),
        checks_in_loops: Some(crate::ptx::has_check_in_inner_loop(&ptx)),
    })
}

fn amd(architecture: &str, source: &str, option: Option<&str>) -> Result<Code, String> {
    let compiler = Compiler::hiprtc(architecture)?.with_options(option);
    let compiled = compiler
        .with_options(["-Rpass-analysis=kernel-resource-usage"])
        .compile(source)?;
    // The first word of `global_load_dwordx4`, which RDNA 3 calls `global_load_b128`: the encoding
    // of flat memory instructions in bits 26 to 31, and the operation 23 in bits 18 to 24.
    let is_wide = |word: &[u8; 4]| u32::from_le_bytes(*word) & 0xfdfc_0000 == 0xdc5c_0000;
    Ok(Code {
        spills: !compiled.log.contains("ScratchSize [bytes/lane]: 0 "),
        wide_loads: Some(compiled.image.as_chunks().0.iter().any(is_wide)),
        checks_in_loops: None,
    })
}

fn intel(device: &str, source: &str, option: Option<&str>) -> Result<Code> {
    let shim_cache = cache::user_folder().map(|folder| folder.join("kernels"));
    let runtime = Runtime::load(shim_cache.as_deref()).map_err(Error::msg)?;
    let any = *runtime
        .devices
        .first()
        .context("SYCL lists no device to compile with")?;
    // SAFETY: the device is the runtime's.
    let modules = unsafe { runtime.compile(any, source) }.map_err(Error::msg)?;
    // With the options that the shim gives Level Zero.
    let options = format!(
        "-ze-fp32-correctly-rounded-divide-sqrt -ze-opt-greater-than-4GB-buffer-required {}",
        option.unwrap_or_default()
    );
    let (folder, mut log) = (tempfile::tempdir()?, String::new());
    for module in modules {
        fs::write(folder.path().join("module.spv"), module)?;
        let mut ocloc = Command::new("ocloc");
        ocloc.current_dir(&folder).args([
            "compile",
            "-spirv_input",
            "-file",
            "module.spv",
            "-device",
            device,
        ]);
        log += &output(ocloc.args(["-options", &options]))?;
    }
    Ok(Code {
        spills: log.contains("spilled"),
        wide_loads: None,
        checks_in_loops: None,
    })
}
