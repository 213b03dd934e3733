//! Compiles `src/predefined.c` against the MPI that the `mpi` crate finds.

#[cfg(feature = "mpi")]
fn main() {
    const SOURCE: &str = "src/predefined.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    let mpi = build_probe_mpi::probe().unwrap_or_else(|why| panic!("there is no MPI: {why:?}"));
    let mut build = cc::Build::new();
    if let Some(compiler) = &mpi.mpicc {
        build.compiler(compiler);
    }
    build.includes(&mpi.include_paths).file(SOURCE);
    build.compile("alpaka_predefined");
}

#[cfg(not(feature = "mpi"))]
fn main() {}
