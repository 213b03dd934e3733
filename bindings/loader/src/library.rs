//! Finding and opening a shared library.

use crate::cache;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, mem};

/// Where `cargo xtask` installs the runtime `name`, if the user has a home folder.
pub fn runtime_folder(name: &str) -> Option<PathBuf> {
    Some(cache::user_folder()?.join("runtimes").join(name))
}

/// The places where a vendor's libraries may be, after the dynamic linker's own.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// Variables that name an installation.
    pub variables: &'static [&'static str],
    /// The usual installations.
    pub roots: &'static [&'static str],
    /// The name of our own installation, for [`runtime_folder`].
    pub runtime: Option<&'static str>,
}

impl Search {
    /// Opens the first of `names` that can be found, or says what was tried.
    pub fn open(&self, names: &[&str]) -> Result<Library, String> {
        let roots: Vec<PathBuf> = (self
            .variables
            .iter()
            .filter_map(env::var_os)
            .map(PathBuf::from))
        .chain(self.roots.iter().map(PathBuf::from))
        .chain(self.runtime.and_then(runtime_folder))
        // A relative folder would load code from wherever the program was started.
        .filter(|root| root.is_absolute())
        .collect();
        let folders = roots
            .iter()
            .flat_map(|root| [root.join("lib64"), root.join("lib")]);
        let mut broken = None;
        for folder in [PathBuf::new()].into_iter().chain(folders) {
            for path in names.iter().map(|name| folder.join(name)) {
                match Library::open(&path) {
                    Ok(library) => return Ok(library),
                    Err(why) if path.is_absolute() && path.exists() => broken = Some(why),
                    Err(_) => {}
                }
            }
        }
        Err(broken.unwrap_or_else(|| {
            let places: String = roots
                .iter()
                .map(|root| format!(", {}", root.display()))
                .collect();
            format!("no {} in the library path{places}", names.join(" or "))
        }))
    }
}

/// A vendor's library. It is never unloaded, since its threads outlive any call.
#[derive(Clone, Copy, Debug)]
pub struct Library(&'static libloading::Library);

impl Library {
    /// Opens a file, or a bare name on the dynamic linker's path.
    pub fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: the vendors' initialisers may run at any time, and finalisers only run at exit.
        match unsafe { libloading::Library::new(path.as_os_str()) } {
            Ok(library) => Ok(Self(Box::leak(Box::new(library)))),
            Err(error) => Err(format!("cannot load {}: {}", path.display(), cause(&error))),
        }
    }

    /// The function `name`.
    ///
    /// # Safety
    /// `F` must be a function pointer with that function's signature.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        match unsafe { self.0.get::<F>(name) } {
            Ok(symbol) => Ok(*symbol),
            Err(error) => Err(format!("the runtime is too old: {}", cause(&error))),
        }
    }

    /// The file that defines `symbol`, with links resolved.
    pub fn file_of(self, symbol: &str) -> Result<PathBuf, String> {
        // SAFETY: the address is only looked up. `dladdr` fills `info`, whose file name lives as
        // long as the library.
        let path = unsafe {
            let address = self.function::<unsafe extern "C" fn()>(symbol)?;
            let mut info: libc::Dl_info = mem::zeroed();
            if libc::dladdr(address as *const c_void, &mut info) == 0 {
                return Err(format!("cannot tell which file defines {symbol}"));
            }
            Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()))
        };
        path.canonicalize()
            .map_err(|error| format!("{}: {error}", path.display()))
    }
}

fn cause(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
