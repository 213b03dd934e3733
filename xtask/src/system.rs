//! System packages: whether they are there, and installing them with the user's consent.

use std::io::IsTerminal;
use std::process::Command;

use alpaka_toolchain::{Family, Mpi, on_path, output};
use anyhow::{Context, Result, bail, ensure};

/// Something that comes from the system's package manager.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Any MPI; Open MPI is installed where there is none.
    AnyMpi,
    Mpi(Family),
    /// For bindgen.
    Libclang,
    /// A command, and the Debian package that has it.
    Command(&'static str, &'static str),
    Pip,
}

impl Need {
    pub const CXX: Self = Self::Command("c++", "g++");

    pub fn is_met(self) -> bool {
        match self {
            Self::AnyMpi => Mpi::of_build().is_ok(),
            Self::Mpi(family) => Mpi::system(family).is_ok(),
            Self::Libclang => std::env::var_os("LIBCLANG_PATH").is_some() || has_libclang(),
            Self::Command(name, _) => on_path(name)
                .or_else(|| on_path(format!("/usr/sbin/{name}")))
                .is_some(),
            Self::Pip => output(Command::new("python3").args(["-m", "pip", "--version"])).is_ok(),
        }
    }

    fn packages(self) -> &'static str {
        match self {
            Self::AnyMpi | Self::Mpi(Family::OpenMpi) => "libopenmpi-dev openmpi-bin",
            Self::Mpi(Family::Mpich) => "libmpich-dev mpich",
            Self::Libclang => "libclang-dev",
            Self::Command(_, package) => package,
            Self::Pip => "python3-pip",
        }
    }
}

/// Looks for the unversioned name, which comes with the headers that bindgen also needs.
fn has_libclang() -> bool {
    let entries = |folder| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let versioned = entries("/usr/lib").map(|entry| entry.path().join("lib"));
    let mut folders = versioned.chain(["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(Into::into));
    folders.any(|folder| folder.join("libclang.so").exists())
}

/// The MPI that Rust code can be built against, or why there is none.
pub fn usable_mpi() -> Result<Mpi> {
    let mpi = Mpi::of_build()?;
    ensure!(
        Need::Libclang.is_met(),
        "building against MPI needs libclang (package libclang-dev)"
    );
    Ok(mpi)
}

/// Packages that are missing, and that the user has agreed to install.
pub struct Installation(Vec<&'static str>);

impl Installation {
    /// Finds what `needs` lack and asks about it, unless `yes` or `CI` is set.
    pub fn agree(needs: &[Need], yes: bool) -> Result<Self> {
        let missing = needs.iter().filter(|need| !need.is_met());
        let mut packages: Vec<&str> = missing
            .flat_map(|need| need.packages().split(' '))
            .collect();
        packages.sort_unstable();
        packages.dedup();
        if packages.is_empty() {
            return Ok(Self(packages));
        }
        let names = packages.join(" ");
        ensure!(
            on_path("apt-get").is_some(),
            "install this system's counterparts of the Debian packages {names}"
        );
        ensure!(
            is_root() || on_path("sudo").is_some(),
            "ask an administrator to install {names}"
        );
        if !yes
            && std::env::var_os("CI").is_none_or(|value| value.is_empty())
            && !ask(&format!("Install {names} with apt-get?"))?
        {
            bail!("{names} not installed; pass --yes, or run `sudo apt-get install {names}`");
        }
        if !is_root() {
            // Any password prompt comes now, and not from the background.
            alpaka_toolchain::run(Command::new("sudo").arg("true"))
                .with_context(|| format!("cannot install {names}"))?;
        }
        Ok(Self(packages))
    }

    pub fn run(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        eprintln!("Installing {}", self.0.join(" "));
        let apt_get = || {
            let mut command = Command::new(if is_root() { "env" } else { "sudo" });
            command.args([
                "DEBIAN_FRONTEND=noninteractive",
                "apt-get",
                "-y",
                "-oAcquire::Retries=3",
                "-oDPkg::Lock::Timeout=300",
            ]);
            command
        };
        // One unreachable source fails the update, though the others may have all that is needed.
        let updated = output(apt_get().arg("update"));
        let installed = output(
            apt_get()
                .args(["install", "--no-install-recommends"])
                .args(&self.0),
        );
        installed.map(drop).map_err(|error| match updated {
            Ok(_) => error,
            Err(earlier) => error.context(earlier),
        })
    }
}

fn is_root() -> bool {
    output(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0")
}

fn ask(question: &str) -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
