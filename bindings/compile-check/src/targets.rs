//! The real compilers, and what their output says about a kernel.

use alpaka_ir::dialect::Dialect;
use alpaka_loader::{cache, rtc::Compiler};
use alpaka_toolchain::output;
use anyhow::{Context, Error, Result};
use std::{fmt, fs, process::Command};
use sycl_sys::Runtime;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Nvidia(i32),
    Amd(&'static str),
    Intel(&'static str),
}

/// What was seen in the code for a translation unit.
pub struct Code {
    /// Whether registers are spilled, or locals are kept in memory.
    pub spills: bool,
    /// Whether it loads 128 bits at once, where that can be seen.
    pub wide_loads: Option<bool>,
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

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Nvidia(_) => Dialect::Cuda,
            Self::Amd(_) => Dialect::Hip,
            Self::Intel(_) => Dialect::Sycl,
        }
    }

    /// Compiles to machine code, with the options that the drivers use.
    pub fn compile(self, source: &str) -> Result<Code> {
        match self {
            Self::Nvidia(architecture) => nvidia(architecture, source).map_err(Error::msg),
            Self::Amd(architecture) => amd(architecture, source).map_err(Error::msg),
            Self::Intel(device) => intel(device, source),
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

fn nvidia(architecture: i32, source: &str) -> Result<Code, String> {
    let compiler = Compiler::nvrtc(architecture, i32::MAX)?;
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
    })
}

fn amd(architecture: &str, source: &str) -> Result<Code, String> {
    let compiler = Compiler::hiprtc(architecture)?;
    let compiled = compiler
        .with_options(["-Rpass-analysis=kernel-resource-usage"])
        .compile(source)?;
    // The first word of `global_load_dwordx4`, which RDNA 3 calls `global_load_b128`: the encoding
    // of flat memory instructions in bits 26 to 31, and the operation 23 in bits 18 to 24.
    let is_wide = |word: &[u8; 4]| u32::from_le_bytes(*word) & 0xfdfc_0000 == 0xdc5c_0000;
    Ok(Code {
        spills: !compiled.log.contains("ScratchSize [bytes/lane]: 0 "),
        wide_loads: Some(compiled.image.as_chunks().0.iter().any(is_wide)),
    })
}

fn intel(device: &str, source: &str) -> Result<Code> {
    let shim_cache = cache::user_folder().map(|folder| folder.join("kernels"));
    let runtime = Runtime::load(shim_cache.as_deref()).map_err(Error::msg)?;
    let any = *runtime
        .devices
        .first()
        .context("SYCL lists no device to compile with")?;
    // SAFETY: the device is the runtime's.
    let modules = unsafe { runtime.compile(any, source) }.map_err(Error::msg)?;
    // With the options that the shim gives Level Zero.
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
        log += &output(ocloc.args([
            "-options",
            "-ze-fp32-correctly-rounded-divide-sqrt -ze-opt-greater-than-4GB-buffer-required",
        ]))?;
    }
    Ok(Code {
        spills: log.contains("spilled"),
        wide_loads: None,
    })
}
