//! The README's first program, built outside the checkout as a user would build it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use alpaka_toolchain::{Mpi, output, run};
use anyhow::{Context, Result, ensure};

use crate::cargo::{Workspace, cargo, program, root};

/// A folder outside the checkout, with a copy of the sources and a new crate that depends on them.
pub struct Downstream {
    folder: tempfile::TempDir,
    /// The README's first `toml` block.
    dependencies: String,
}

impl Downstream {
    /// Commits the working tree to a new repository, so that uncommitted changes count too.
    pub fn new() -> Result<Self> {
        let readme = fs::read_to_string(root().join("README.md"))?;
        let source = first_block(&readme, "rust")?;
        ensure!(
            source.lines().count() <= 30,
            "the README's first program has over 30 lines"
        );
        let this = Self {
            folder: tempfile::tempdir()?,
            dependencies: first_block(&readme, "toml")?.to_owned(),
        };
        fs::create_dir_all(this.path("user/src"))?;
        fs::write(this.source_file(), source)?;

        output(
            Command::new("git")
                .args(["init", "--quiet"])
                .arg(this.path("repository")),
        )?;
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
            "-c",
            "commit.gpgsign=false",
        ];
        for step in [
            &["add", "--all"][..],
            &["commit", "--no-verify", "--message=Snapshot"],
        ] {
            let mut git = Command::new("git");
            git.current_dir(root())
                .env("GIT_DIR", this.path("repository/.git"))
                .env("GIT_WORK_TREE", root());
            output(git.env_remove("GIT_INDEX_FILE").args(identity).args(step))?;
        }
        Ok(this)
    }

    /// The program's `main.rs`.
    pub fn source_file(&self) -> PathBuf {
        self.path("user/src/main.rs")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn git_url(&self) -> String {
        format!("file://{}", self.path("repository").display())
    }

    /// Cargo in the user's crate, where none of the checkout's settings reach.
    pub fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command
            .current_dir(self.path("user"))
            .env("CARGO_TARGET_DIR", self.path("target"));
        for name in ["ALPAKA_BACKEND", "CUDA_LIBRARY_PATH", "HIP_PATH"] {
            command.env_remove(name);
        }
        command
    }

    /// Writes the user's manifest, with `source(name)` in place of each of our crates' `git` key.
    fn depend(&self, source: impl Fn(&str) -> String, rest: &str) -> Result<()> {
        let mut manifest =
            String::from("[package]\nname = \"user\"\nedition = \"2024\"\n\n[workspace]\n\n");
        for line in self.dependencies.lines() {
            manifest += &match line
                .split_once("git = \"")
                .and_then(|(head, tail)| Some((head, tail.split_once('"')?.1)))
            {
                Some((head, tail)) => format!(
                    "{head}{}{tail}\n",
                    source(head.split(' ').next().unwrap_or_default())
                ),
                None => format!("{line}\n"),
            };
        }
        fs::write(self.path("user/Cargo.toml"), manifest + rest)?;
        // The checkout's versions of other crates, which are downloaded already.
        fs::copy(root().join("Cargo.lock"), self.path("user/Cargo.lock"))?;
        Ok(())
    }

    /// Makes the program depend on the new repository.
    pub fn depend_on_git(&self) -> Result<()> {
        self.depend(|_| format!("git = {:?}", self.git_url()), "")
    }

    /// The git route: the program, and `cargo install`.
    pub fn check_git(&self, mpi: Option<&Mpi>) -> Result<()> {
        self.depend_on_git()?;
        self.check_program(mpi)?;
        self.check_install(|install, package| _ = install.args(["--git", &self.git_url(), package]))
    }

    /// The registry route, with the unpacked output of `cargo package` standing in for the registry.
    pub fn check_packages(&self, workspace: &Workspace, mpi: Option<&Mpi>) -> Result<()> {
        output(
            cargo("package --workspace --no-verify --allow-dirty --target-dir")
                .arg(self.path("target")),
        )?;
        let mut patches = String::from("[patch.crates-io]\n");
        for package in workspace
            .packages
            .iter()
            .filter(|package| package.is_published())
        {
            let name = format!("{}-{}", package.name, package.version);
            let archive = self.path(&format!("target/package/{name}.crate"));
            run(Command::new("tar")
                .current_dir(self.folder.path())
                .arg("-xzf")
                .arg(archive))?;
            fs::rename(self.path(&name), self.path(&package.name))?;
            patches += &format!(
                "{} = {{ path = {:?} }}\n",
                package.name,
                self.path(&package.name)
            );
        }
        fs::create_dir_all(self.path(".cargo"))?;
        fs::write(self.path(".cargo/config.toml"), patches)?;
        self.depend(
            |_| format!("version = \"{}\"", env!("CARGO_PKG_VERSION")),
            "",
        )?;
        self.check_program(mpi)?;
        self.check_install(|install, package| _ = install.arg("--path").arg(self.path(package)))
    }

    /// Runs the program alone, on two ranks, and on OneApi.
    fn check_program(&self, mpi: Option<&Mpi>) -> Result<()> {
        let mut build = self.cargo("build --features=alpaka-collectives/oneapi");
        build.args(mpi.map(|_| "--features=alpaka-collectives/mpi"));
        let user = program(&mut build, "bin")?;
        run(Command::new(&user).env("ALPAKA_DEVICE", "host"))?;
        if let Some(mpi) = mpi {
            run(mpi.launch(2, &user).env("ALPAKA_DEVICE", "host"))?;
        }
        run(Command::new(&user).env("ALPAKA_DEVICE", "oneapi"))
    }

    fn check_install(&self, from: impl Fn(&mut Command, &str)) -> Result<()> {
        for (package, tool) in [
            ("alpaka-rs", "alpaka-ls"),
            ("alpaka-collectives", "alpaka-perf"),
        ] {
            let mut install = self.cargo("install --debug --force --offline --root");
            from(install.arg(self.folder.path()), package);
            output(&mut install)?;
            output(Command::new(self.path("bin").join(tool)).arg("--help"))?;
        }
        Ok(())
    }
}

fn first_block<'a>(markdown: &'a str, language: &str) -> Result<&'a str> {
    let block = markdown
        .split_once(&format!("```{language}\n"))
        .and_then(|(_, rest)| rest.split_once("```"));
    Ok(block
        .with_context(|| format!("the README has no {language} block"))?
        .0)
}
