//! Building peers that are written in C or C++.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use alpaka_toolchain::{Mpi, output};
use anyhow::{Context, Result};

/// A peer's source, and how to build it: at `-O3` for this processor, with warnings as errors.
#[derive(Clone)]
pub struct Native {
    file: String,
    source: String,
    compile: Vec<OsString>,
    link: Vec<OsString>,
}

impl Native {
    /// The text of `file`, whose name ends in `.c` or `.cpp`.
    pub fn new(file: &str, source: &str) -> Self {
        // A peer is held to the SIMD level that we are.
        let processor = match std::env::var("ALPAKA_SIMD")
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .as_str()
        {
            _ if !cfg!(target_arch = "x86_64") => "-mcpu=native",
            "baseline" => "-march=x86-64 -mtune=native",
            "avx2" => "-march=x86-64-v3 -mtune=native",
            _ => "-march=native -mprefer-vector-width=512",
        };
        let native = Self {
            file: file.to_owned(),
            source: source.to_owned(),
            compile: Vec::new(),
            link: Vec::new(),
        };
        native
            .compile_flags(["-O3", "-fPIC", "-Wall", "-Wextra", "-Werror"])
            .compile_flags(processor.split(' '))
    }

    /// Adds `-fopenmp`.
    pub fn openmp(self) -> Self {
        self.compile_flags(["-fopenmp"]).link_flags(["-fopenmp"])
    }

    /// Adds `-ffast-math`, though not to the link, where it would flush denormals for the whole process.
    pub fn fast_math(self) -> Self {
        self.compile_flags(["-ffast-math"])
    }

    /// Adds flags for the compiler.
    pub fn compile_flags(mut self, flags: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.compile.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Adds flags for the linker.
    pub fn link_flags(mut self, flags: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.link.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Builds a shared library, loads it for good, and returns its function `name`.
    ///
    /// # Safety
    ///
    /// `F` is that function's `extern "C" fn` type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        let file = self.clone().link_flags(["-shared"]).program()?;
        // SAFETY: the caller vouches for the source and the type. The library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(&file)?));
            Ok(*library.get::<F>(name.as_bytes())?)
        }
    }

    /// Builds a program against `mpi`.
    pub fn mpi_program(&self, mpi: &Mpi) -> Result<PathBuf> {
        self.clone()
            .compile_flags(mpi.compile_flags())
            .link_flags(mpi.link_flags())
            .program()
    }

    /// Builds a program, unless the same one lies beside this suite's binary already.
    pub fn program(&self) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        (
            &self.source,
            &self.compile,
            &self.link,
            crate::limits::processor_name(),
        )
            .hash(&mut hasher);
        let folder =
            std::env::current_exe()?.with_file_name(format!("peer-{:016x}", hasher.finish()));
        let source = folder.join(&self.file);
        let [object, partial, program] =
            ["o", "partial", "bin"].map(|extension| source.with_extension(extension));
        if !program.exists() {
            std::fs::create_dir_all(&folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            std::fs::write(&source, &self.source)?;
            let (variable, default) = if self.file.ends_with(".c") {
                ("CC", "cc")
            } else {
                ("CXX", "c++")
            };
            let compiler = || Command::new(std::env::var_os(variable).unwrap_or(default.into()));
            output(
                compiler()
                    .args(&self.compile)
                    .arg("-c")
                    .arg(&source)
                    .arg("-o")
                    .arg(&object),
            )?;
            output(
                compiler()
                    .arg(&object)
                    .args(&self.link)
                    .args(["-lm", "-o"])
                    .arg(&partial),
            )?;
            std::fs::rename(partial, &program)?;
        }
        Ok(program)
    }
}
