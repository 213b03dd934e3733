//! A program with every feature starts on a machine with no vendor's library.

use std::process::Command;

#[test]
fn no_vendor_library_is_needed_to_start() {
    // With this variable the dynamic linker lists what a program needs, and stops.
    let mut program = Command::new(std::env::current_exe().unwrap());
    let needed = program
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .output()
        .unwrap()
        .stdout;
    let needed = String::from_utf8_lossy(&needed);
    assert!(needed.contains("libc."), "{needed}");
    for vendor in [
        "libcuda",
        "libnvrtc",
        "libamdhip",
        "libhiprtc",
        "libsycl",
        "standin",
    ] {
        assert!(!needed.contains(vendor), "{needed}");
    }
}

#[cfg(feature = "cuda")]
#[test]
fn a_stand_in_is_never_found_unasked() {
    alpaka_testkit::in_child(
        &[("LD_LIBRARY_PATH", "")],
        || match alpaka::driver::Backend::Cuda.devices() {
            Ok(devices) => assert!(!devices[0].info().name.contains("stand-in")),
            Err(why) => assert!(why.to_string().contains("NVIDIA's driver"), "{why}"),
        },
    );
}
