//! Building the library as a user does, since Cargo does not tell a test or a benchmark where a `cdylib` lies.

use std::path::{Path, PathBuf};

use alpaka_bench::Result;
use alpaka_toolchain::{Mpi, cargo, output};

/// The library for `mpi`, in this program's own profile.
pub fn build(mpi: &Mpi) -> Result<PathBuf> {
    let mut target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("");
    // The `mpi` crate is not rebuilt when the MPI changes.
    if mpi.family() != Mpi::of_build()?.family() {
        target.push(format!("preload-{}", mpi.family().suffix()));
    }
    let (profile, folder) = if cfg!(debug_assertions) {
        ("dev", "debug")
    } else {
        ("release", "release")
    };
    let mut build = cargo("build --package alpaka-preload --features mpi --profile");
    build.arg(profile).arg("--target-dir").arg(&target);
    output(
        build
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .env("MPICC", mpi.compiler()),
    )?;
    Ok(target.join(folder).join("libalpaka_preload.so"))
}
