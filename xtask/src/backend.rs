//! `cargo xtask select-backend`.
//!
//! The choice goes to `.cargo/backend.toml`, which `.cargo/config.toml` includes. It sets
//! `ALPAKA_BACKEND`, and a `--cfg` by which `testkit/Cargo.toml` turns on the feature for every crate's
//! tests and examples.

use std::path::Path;
use std::process::Command;

use alpaka_toolchain::output;
use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use serde::Deserialize;

use crate::cargo::{Workspace, cargo, program, root};
use crate::runtimes::Runtime;
use crate::system::{Installation, Need};

#[derive(Args)]
pub struct Select {
    /// `auto` takes the first back end that has a GPU, and else `cpu`
    #[arg(value_enum, default_value = "auto", ignore_case = true)]
    backend: Backend,
    /// First fetch the maker's runtime into the user's cache folder; a GPU's driver is not part of it
    #[arg(long)]
    install: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Backend {
    Auto,
    Cpu,
    Cuda,
    Hip,
    Oneapi,
}

impl Backend {
    const VENDORS: [Self; 3] = [Self::Cuda, Self::Hip, Self::Oneapi];

    /// Also the feature's name, and the API's in `alpaka-ls`.
    fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Oneapi => "oneapi",
        }
    }

    /// Fetches the runtime. `auto` fetches those of the GPUs whose kernel drivers are loaded.
    fn install(self, yes: bool) -> Result<()> {
        let runtimes = [
            (
                Self::Cuda,
                Runtime::Nvrtc,
                &[Need::Pip][..],
                &["nvidia"][..],
            ),
            (Self::Hip, Runtime::Hiprtc, &[], &["amdgpu"]),
            // SYCL's compiler reads libstdc++'s headers.
            (
                Self::Oneapi,
                Runtime::OneApi,
                &[Need::Pip, Need::CXX],
                &["i915", "xe"],
            ),
        ];
        for (backend, runtime, needs, modules) in runtimes {
            let has_gpu = modules
                .iter()
                .any(|module| Path::new("/sys/module").join(module).exists());
            if self == backend || (self == Self::Auto && has_gpu) {
                Installation::agree(needs, yes)?.run()?;
                runtime.install()?;
            }
        }
        Ok(())
    }

    fn remedy(self) -> String {
        let install = format!(
            "`cargo xtask select-backend {} --install` fetches",
            self.name()
        );
        match self {
            Self::Cuda => {
                format!("It needs an NVIDIA GPU with its driver, and NVRTC, which {install}.")
            }
            Self::Hip => format!(
                "It needs an AMD GPU with the amdgpu driver, and HIP with hipRTC, which {install}."
            ),
            _ => format!("It needs Intel's SYCL runtime, which {install}."),
        }
    }
}

/// One API, as `alpaka-ls --json` lists it.
#[derive(Deserialize)]
struct Api {
    api: String,
    reason: Option<String>,
    devices: Vec<Device>,
}

#[derive(Deserialize)]
struct Device {
    name: String,
    kind: String,
    cannot_compile: Option<String>,
}

impl Api {
    fn usable(&self) -> impl Iterator<Item = &Device> {
        self.devices
            .iter()
            .filter(|device| device.cannot_compile.is_none())
    }

    fn missing(&self) -> String {
        let compilers = self
            .devices
            .iter()
            .filter_map(|device| device.cannot_compile.as_deref());
        self.reason
            .as_deref()
            .into_iter()
            .chain(compilers)
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Select {
    pub fn run(self, yes: bool) -> Result<()> {
        if self.install {
            self.backend.install(yes)?;
        }
        let apis = probe()?;
        println!("{:8}  {:40}  missing", "back end", "found");
        for api in &apis {
            let names: Vec<&str> = api
                .devices
                .iter()
                .map(|device| device.name.as_str())
                .collect();
            let [found, missing] = [names.join(", "), api.missing()].map(|text| {
                if text.is_empty() {
                    "nothing".into()
                } else {
                    text
                }
            });
            println!("{:8}  {found:40}  {missing}", api.api);
        }
        let chosen = choose(self.backend, &apis)
            .map_err(|why| anyhow!("{why}\nThe earlier choice stays."))?;
        std::fs::write(root().join(".cargo/backend.toml"), configuration(chosen))?;
        println!(
            "\nSelected {}: xtask, `cargo test` and `cargo run --example` now use it.\n",
            chosen.name()
        );
        println!("{}", downstream_lines(chosen)?);
        Ok(())
    }
}

/// Asks the library itself, so that the table says what a program would find.
fn probe() -> Result<Vec<Api>> {
    let mut build =
        cargo("build --quiet --package alpaka-rs --bin alpaka-ls --features cuda,hip,oneapi");
    eprintln!("Building alpaka-ls to probe this machine");
    // A choice changes the flags of every build, so the probe keeps a folder and flags of its own.
    build
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .arg("--target-dir")
        .arg(Workspace::read()?.target_directory.join("probe"));
    let listing = output(Command::new(program(&mut build, "bin")?).arg("--json"))?;
    Ok(serde_json::from_str(&listing)?)
}

fn choose(wanted: Backend, apis: &[Api]) -> Result<Backend> {
    let api = |backend: Backend| apis.iter().filter(move |api| api.api == backend.name());
    if wanted == Backend::Auto {
        let has_gpu = |&backend: &Backend| {
            api(backend)
                .flat_map(Api::usable)
                .any(|device| !device.kind.eq_ignore_ascii_case("cpu"))
        };
        return Ok(Backend::VENDORS
            .into_iter()
            .find(has_gpu)
            .unwrap_or(Backend::Cpu));
    }
    if api(wanted).flat_map(Api::usable).next().is_none() {
        let why: String = api(wanted).map(Api::missing).collect();
        bail!(
            "{} cannot work here: {why}\n{}",
            wanted.name(),
            wanted.remedy()
        );
    }
    Ok(wanted)
}

fn configuration(backend: Backend) -> String {
    let name = backend.name();
    let mut text = format!(
        "# Written by `cargo xtask select-backend`.\n\n[env]\nALPAKA_BACKEND = \"{name}\"\n"
    );
    if backend != Backend::Cpu {
        text += &format!("\n[build]\nrustflags = ['--cfg', 'alpaka_backend=\"{name}\"']\n");
    }
    text
}

fn downstream_lines(backend: Backend) -> Result<String> {
    let name = backend.name();
    let features = if backend == Backend::Cpu {
        String::new()
    } else {
        format!(", features = [\"{name}\"]")
    };
    // Without a toolkit, the build scripts of cust and hip-sys stop unless they are told otherwise.
    let toolkit = match backend {
        Backend::Cuda => "\nCUDA_LIBRARY_PATH = \"/\"".to_owned(),
        Backend::Hip => format!(
            "\n\n[target.{}-unknown-linux-gnu.amdhip64]",
            std::env::consts::ARCH
        ),
        _ => String::new(),
    };
    let url = serde_json::to_string(&format!("file://{}", root().display()))?;
    Ok(format!(
        "A crate of your own needs, in Cargo.toml, with the same source for each alpaka crate:\n\n\
         [dependencies]\nalpaka-rs = {{ git = {url}{features} }}\n\n\
         and in .cargo/config.toml:\n\n\
         [env]\nALPAKA_BACKEND = \"{name}\"{toolkit}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(hip_device: &str) -> Vec<Api> {
        let listing = format!(
            r#"[{{"api": "cpu", "devices": [{{"name": "EPYC", "kind": "Cpu"}}]}},
                {{"api": "cuda", "reason": "no libcuda.so.1", "devices": []}},
                {{"api": "hip", "devices": [{hip_device}]}},
                {{"api": "oneapi", "devices": [{{"name": "EPYC", "kind": "Cpu"}}]}}]"#
        );
        serde_json::from_str(&listing).unwrap()
    }

    fn choice(wanted: Backend, hip_device: &str) -> String {
        choose(wanted, &machine(hip_device))
            .map_or_else(|why| why.to_string(), |chosen| chosen.name().to_owned())
    }

    #[test]
    fn auto_takes_a_gpu_that_can_compile_and_else_the_cpu() {
        assert_eq!(
            choice(Backend::Auto, r#"{"name": "MI300", "kind": "AmdGpu"}"#),
            "hip"
        );
        assert_eq!(
            choice(
                Backend::Auto,
                r#"{"name": "MI300", "kind": "AmdGpu", "cannot_compile": "no hipRTC"}"#
            ),
            "cpu"
        );
        assert_eq!(choice(Backend::Oneapi, ""), "oneapi");
    }

    #[test]
    fn a_back_end_that_cannot_work_is_refused_with_the_cause_and_the_remedy() {
        let refusal = choice(Backend::Cuda, "");
        assert!(
            refusal.contains("no libcuda.so.1")
                && refusal.contains("select-backend cuda --install"),
            "{refusal}"
        );
    }
}
