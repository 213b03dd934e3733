//! Builds the stand-in library, and an empty library under each vendor's name that depends on it.
//!
//! Cargo cannot hand one crate another's `cdylib`, so this calls rustc itself. That also keeps
//! the library optimised and free of sanitisers, whatever the profile.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=driver/src");
    let variable = |name| env::var(name).expect("cargo sets it");
    let out = PathBuf::from(variable("OUT_DIR"));
    // `cargo package` leaves out `driver`, which is a crate of its own.
    if variable("TARGET") != "x86_64-unknown-linux-gnu" || !PathBuf::from("driver").exists() {
        return;
    }
    run(Command::new(variable("RUSTC"))
        .args([
            "driver/src/lib.rs",
            "--edition=2024",
            "--crate-type=cdylib",
            "--crate-name=alpaka_standin",
        ])
        .args([
            "-Copt-level=1",
            "-Cpanic=abort",
            "-Cstrip=debuginfo",
            "--out-dir",
        ])
        .arg(&out));
    for name in [
        "libcuda.so.1",
        "libnvrtc.so.13",
        "libamdhip64.so.7",
        "libhiprtc.so.7",
    ] {
        run(Command::new("cc")
            .current_dir(&out)
            .args([
                "-shared",
                "-nostdlib",
                "-o",
                name,
                "-L.",
                "-Wl,--no-as-needed",
                "-lalpaka_standin",
            ])
            .arg(format!("-Wl,-soname,{name},-rpath,$ORIGIN")));
    }
}

fn run(command: &mut Command) {
    let status = command.status();
    assert!(
        status.as_ref().is_ok_and(|status| status.success()),
        "{command:?}: {status:?}"
    );
}
