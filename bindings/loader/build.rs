//! `cust` and `hip-sys` ask the linker for the vendors' libraries. No symbol of theirs is
//! referenced, since every call goes through `dlopen`, so where a library is absent an empty
//! archive will do. Where it is present it is left visible, for other crates to link.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rerun-if-changed=build.rs");
    let vendors = [
        (
            "cuda",
            "CUDA_LIBRARY_PATH",
            "/usr/local/cuda:/opt/cuda:/usr",
        ),
        ("amdhip64", "HIP_PATH", "/opt/rocm:/usr"),
    ];
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    for (library, variable, usual) in vendors {
        println!("cargo::rerun-if-env-changed={variable}");
        let given = env::var_os(variable).unwrap_or_default();
        let present = env::split_paths(&given)
            .chain(env::split_paths(usual))
            .flat_map(|root| ["lib", "lib64", "lib64/stubs", &multiarch].map(|lib| root.join(lib)))
            .any(|folder| folder.join(format!("lib{library}.so")).exists());
        let archive = out.join(format!("lib{library}.a"));
        if !present {
            fs::write(archive, "!<arch>\n")?;
        } else if archive.exists() {
            fs::remove_file(archive)?;
        }
    }
    Ok(())
}
