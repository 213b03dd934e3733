//! Building the hand-written peers, which work on our queue and our buffers.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;

use alpaka::Queue;
use alpaka_bench::toolchain::{Peer, on_path, output};
use alpaka_bench::{Context, Native, Result, ensure};

/// A `cudaStream_t` or a `sycl::queue*`.
pub type Stream = *mut c_void;

/// A library of peers, which stays loaded.
pub struct Peers {
    library: &'static libloading::Library,
    pub stream: Stream,
}

impl Peers {
    /// Builds `peers.cu` with nvcc, for the queue's GPU.
    pub fn cuda(queue: &Queue) -> Result<Self> {
        let info = queue.device().info().context("it has no driver")?;
        ensure!(
            !info.name.contains("stand-in"),
            "{} is not a GPU",
            info.name
        );
        let nvcc = on_path("nvcc")
            .or_else(|| on_path("/usr/local/cuda/bin/nvcc"))
            .context("there is no nvcc")?;
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("peers.cu"), include_str!("peers.cu"))?;
        let mut build = Command::new(nvcc);
        build
            .current_dir(&folder)
            .arg(format!("-arch={}", info.architecture));
        output(
            build.args(
                "-O3 -std=c++17 -shared -Xcompiler -fPIC peers.cu -ldl -o peers.so".split(' '),
            ),
        )?;
        Self::start(&folder.path().join("peers.so"), queue, "")
    }

    /// Builds `peers.cpp` against the SYCL that this process has loaded.
    pub fn sycl(queue: &Queue) -> Result<Self> {
        let maps = std::fs::read_to_string("/proc/self/maps")?;
        let files = maps
            .lines()
            .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
        let mut sycl = files.filter(|file| file.to_string_lossy().contains("/libsycl.so"));
        let folder = sycl
            .next()
            .context("SYCL is not loaded")?
            .with_file_name("");
        let library = Native::new("peers.cpp", include_str!("peers.cpp"))
            .compile_flags([
                "-std=c++17".into(),
                "-isystem".into(),
                folder.join("../include"),
            ])
            .link_flags(["-shared"])
            .link_flags(Peer::link_flags(&folder, "sycl"));
        Self::start(&library.program()?, queue, include_str!("peers.sycl"))
    }

    fn start(file: &Path, queue: &Queue, source: &str) -> Result<Self> {
        let stream = queue.ordered(&[], |raw| raw.stream())?;
        // SAFETY: the library was just built from our source, whose `start` takes these arguments.
        unsafe {
            let peers = Self {
                library: Box::leak(Box::new(libloading::Library::new(file)?)),
                stream,
            };
            let start: unsafe extern "C" fn(Stream, *const c_char) -> c_int =
                peers.function("start")?;
            let status = start(stream, CString::new(source)?.as_ptr());
            ensure!(status == 0, "the peers cannot start: error {status}");
            Ok(peers)
        }
    }

    /// # Safety
    ///
    /// `F` is the type of the function `name`.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise.
        Ok(*unsafe { self.library.get::<F>(name) }?)
    }
}
