//! The settings `ALPAKA_CACHE` and `ALPAKA_DUMP`. Each names a folder, or is `off`.

use crate::sync::lock;
use std::path::PathBuf;
use std::sync::Mutex;

struct Setting {
    variable: &'static str,
    from_code: Mutex<Option<Option<PathBuf>>>,
}

static CACHE: Setting = Setting {
    variable: "ALPAKA_CACHE",
    from_code: Mutex::new(None),
};
static DUMP: Setting = Setting {
    variable: "ALPAKA_DUMP",
    from_code: Mutex::new(None),
};

impl Setting {
    fn set(&self, folder: Option<PathBuf>) {
        *lock(&self.from_code) = Some(folder);
    }

    /// `None` if it is not set, and `Some(None)` if it is off.
    fn get(&self) -> Option<Option<PathBuf>> {
        let from_code = lock(&self.from_code).clone();
        from_code.or_else(|| {
            let value = std::env::var_os(self.variable)?;
            match value.to_str().map(str::trim) {
                Some("") => None,
                Some(word) if word.eq_ignore_ascii_case("off") => Some(None),
                Some(path) => Some(Some(path.into())),
                None => Some(Some(value.into())),
            }
        })
    }
}

/// Keeps compiled kernels in `folder`, or with `None` only in memory. Overrides `ALPAKA_CACHE`.
pub fn set_cache_folder(folder: Option<PathBuf>) {
    CACHE.set(folder);
}

/// Where compiled kernels are kept: by default `alpaka-rs/kernels` in the user's cache folder.
/// A build with no device back end compiles none, and has no default.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = CACHE.get();
    #[cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]
    let chosen =
        chosen.or_else(|| Some(Some(alpaka_loader::cache::user_folder()?.join("kernels"))));
    chosen.flatten()
}

/// Writes each kernel's generated source to `folder` when a device first needs the kernel, or
/// with `None` stops doing so. Overrides `ALPAKA_DUMP`.
pub fn set_dump_folder(folder: Option<PathBuf>) {
    DUMP.set(folder);
}

/// Where generated source is written, if anywhere.
pub fn dump_folder() -> Option<PathBuf> {
    DUMP.get().flatten()
}
