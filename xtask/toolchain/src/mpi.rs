//! An installed MPI: its compiler flags, and the launcher that belongs to it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{Peer, on_path, output};

/// Whose launcher and binary interface an MPI has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Open MPI.
    OpenMpi,
    /// MPICH, and those derived from it, such as Intel MPI.
    Mpich,
}

impl Family {
    /// The suffix of this family's commands on Debian, which has both.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
        }
    }
}

/// One installation of MPI.
#[derive(Clone, Debug)]
pub struct Mpi {
    family: Family,
    compiler: PathBuf,
    launcher: PathBuf,
    /// What the compiler wrapper adds to a command line.
    flags: Vec<String>,
    /// What a downloaded MPI needs, to run on one machine.
    variables: Vec<(&'static str, OsString)>,
    options: &'static [&'static str],
}

impl Mpi {
    /// The MPI that the `mpi` crate builds against: that of `MPICC`, or else of `mpicc`.
    pub fn of_build() -> Result<Self> {
        Self::of_compiler(std::env::var_os("MPICC").unwrap_or("mpicc".into()))
    }

    /// The system's MPI of this family.
    pub fn system(family: Family) -> Result<Self> {
        let named = || Self::of_compiler(format!("mpicc.{}", family.suffix()));
        Self::of_build()
            .ok()
            .filter(|mpi| mpi.family == family)
            .map_or_else(named, Ok)
    }

    /// The MPI behind this compiler wrapper.
    pub fn of_compiler(compiler: impl AsRef<Path>) -> Result<Self> {
        Self::find(compiler.as_ref(), Vec::new())
    }

    /// Every MPI that the benchmarks compare with, by name, or why it is absent.
    pub fn peers() -> Vec<(&'static str, Result<Self>)> {
        let system = [("Open MPI", Family::OpenMpi), ("MPICH", Family::Mpich)]
            .map(|(name, family)| (name, Self::system(family)));
        let downloaded = [Peer::OpenMpi5, Peer::Mpich5, Peer::IntelMpi]
            .map(|peer| (peer.name(), Self::downloaded(peer)));
        system.into_iter().chain(downloaded).collect()
    }

    /// A downloaded MPI, set up for one machine. oneCCL gets Intel MPI, with its own best settings.
    pub fn downloaded(peer: Peer) -> Result<Self> {
        if !matches!(peer, Peer::IntelMpi | Peer::OneCcl) {
            return Self::of_compiler(peer.folder()?.join("bin/mpicc"));
        }
        let (root, own) = (Peer::IntelMpi.folder()?, peer.folder()?);
        let mut variables = vec![
            ("I_MPI_ROOT", root.clone().into()),
            (
                "LD_LIBRARY_PATH",
                std::env::join_paths([root.join("lib"), own.join("lib")])?,
            ),
            ("FI_PROVIDER_PATH", root.join("lib/libfabric").into()),
        ];
        let mut set = |settings: [(&'static str, &str); 4]| {
            variables.extend(settings.map(|(name, value)| (name, value.into())))
        };
        set([
            ("I_MPI_FABRICS", "shm"),
            ("FI_PROVIDER", "tcp"),
            ("FI_TCP_IFACE", "lo"),
            ("I_MPI_HYDRA_IFACE", "lo"),
        ]);
        if peer == Peer::OneCcl {
            set([
                ("CCL_ATL_TRANSPORT", "mpi"),
                ("CCL_WORKER_OFFLOAD", "0"),
                ("CCL_KVS_IFACE", "lo"),
                ("CCL_LOG_LEVEL", "error"),
            ]);
            variables.push(("CCL_ROOT", own.into()));
        }
        let mpi = Self::find(&root.join("bin/mpicc"), variables)?;
        let options = &["-bootstrap", "fork", "-localhost", "127.0.0.1"];
        Ok(Self {
            launcher: root.join("bin/mpiexec.hydra"),
            options,
            ..mpi
        })
    }

    fn find(compiler: &Path, variables: Vec<(&'static str, OsString)>) -> Result<Self> {
        let mut compiler =
            on_path(compiler).with_context(|| format!("there is no {}", compiler.display()))?;
        // `mpicc` and `mpiexec` may be links into different MPIs, so go to the wrapper's real name.
        let mut link = compiler.clone();
        while let Ok(target) = link.read_link() {
            link = link.with_file_name("").join(target);
            if link
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("mpicc"))
            {
                compiler = link.clone();
            }
        }
        let name = compiler.file_name().unwrap_or_default().to_string_lossy();
        let suffix = name.strip_prefix("mpicc").unwrap_or_default();
        let launcher = compiler.with_file_name(format!("mpiexec{suffix}"));
        ensure!(
            launcher.exists(),
            "{} has no launcher at {}",
            compiler.display(),
            launcher.display()
        );
        let ask = |question| {
            output(
                Command::new(&compiler)
                    .arg(question)
                    .envs(variables.clone()),
            )
        };
        let flags = shlex::split(&ask("-show")?)
            .unwrap_or_default()
            .into_iter()
            .skip(1)
            .collect();
        let family = if ask("--showme:version").is_ok() {
            Family::OpenMpi
        } else {
            Family::Mpich
        };
        Ok(Self {
            family,
            compiler,
            launcher,
            flags,
            variables,
            options: &[],
        })
    }

    /// Whose launcher and binary interface this MPI has.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The C compiler wrapper: the value of `MPICC` that builds against this MPI.
    pub fn compiler(&self) -> &Path {
        &self.compiler
    }

    /// The `mpiexec` of this MPI.
    pub fn launcher(&self) -> &Path {
        &self.launcher
    }

    /// Flags that find `mpi.h`, as a system header whose warnings are not ours.
    pub fn compile_flags(&self) -> impl Iterator<Item = &str> {
        self.flags
            .iter()
            .filter_map(|flag| flag.strip_prefix("-I"))
            .flat_map(|folder| ["-isystem", folder])
    }

    /// Flags that link the library.
    pub fn link_flags(&self) -> impl Iterator<Item = &str> {
        self.flags
            .iter()
            .map(String::as_str)
            .filter(|flag| !flag.starts_with("-I"))
    }

    /// The launcher, for `ranks` ranks on this machine, however few its cores. Add further options, then
    /// the program.
    pub fn launcher_for(&self, ranks: usize) -> Command {
        let mut command = Command::new(&self.launcher);
        command.envs(self.variables.clone()).args(self.options);
        if self.family == Family::OpenMpi {
            // These only matter to root, as in a container.
            command
                .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
                .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
            command.arg("--oversubscribe");
        }
        command.arg("-n").arg(ranks.to_string());
        command
    }

    /// The command that starts `ranks` ranks of `program` on this machine. Add the program's arguments.
    pub fn launch(&self, ranks: usize, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.launcher_for(ranks);
        command.arg(program);
        command
    }

    /// As [`launch`](Self::launch), with each rank bound to a core where there are enough, and Open MPI
    /// kept from probing for networks.
    pub fn launch_to_time(&self, ranks: usize, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.launcher_for(ranks);
        // Intel MPI binds by itself.
        if self.options.is_empty()
            && std::thread::available_parallelism().is_ok_and(|cores| ranks <= cores.get())
        {
            command.args(["--bind-to", "core"]);
        }
        command
            .env("OMPI_MCA_pml", "ob1")
            .env("OMPI_MCA_btl", "self,vader")
            .arg(program);
        command
    }
}
