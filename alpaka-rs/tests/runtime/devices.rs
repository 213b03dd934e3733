//! Finding devices, and `alpaka-ls`.

use std::process::{Command, Output};

use alpaka::prelude::*;
use alpaka::{ErrorKind, Result};
use alpaka_testkit::{assert_error, conformance, devices};

fn a_device_is_found_by_the_name_that_it_prints(queue: &Queue) -> Result<()> {
    let device = queue.device();
    let printed = device.to_string();
    let (request, name) = printed.split_once(' ').expect("a request and a name");
    assert_eq!(
        Device::request(&format!(" {} ", request.to_uppercase()))?,
        device
    );
    assert_eq!(name, format!("({})", device.name()));
    assert_eq!(device.api().device(device.index())?, device);
    assert_eq!(queue.is_cpu(), device.api() == AnyApi::Cpu);
    assert_error(device.api().device(99), ErrorKind::NoDevice, &[":99"]);
    Ok(())
}

conformance!(a_device_is_found_by_the_name_that_it_prints);

#[test]
fn a_bad_request_lists_the_good_ones() {
    for request in ["", "tpu", "cuda:", "cuda:-1", "cuda:0:0", "host:0", "gpu:1"] {
        assert_error(
            Device::request(request),
            ErrorKind::Setting,
            &["cuda[:N]", "host"],
        );
    }
}

#[test]
fn cpu_means_the_sycl_device_where_there_is_one() -> Result<()> {
    let usable = |device: &Device| {
        device
            .info()
            .is_some_and(|info| info.cannot_compile.is_none())
    };
    let sycl = devices(AnyApi::OneApi).unwrap_or_default().iter().copied();
    let sycl = sycl
        .filter(usable)
        .find(|device| device.kind() == DeviceKind::Cpu);
    assert_eq!(Device::request("cpu")?, sycl.unwrap_or(Device::cpu()?));
    assert_eq!(Device::request("host")?, Device::cpu()?);
    Ok(())
}

fn alpaka_ls(arguments: &[&str], device: &str) -> Output {
    // A test binary that was moved to another machine has the tool beside it.
    let beside = std::env::current_exe()
        .expect("the test's path")
        .with_file_name("alpaka-ls");
    let program = if beside.exists() {
        beside
    } else {
        env!("CARGO_BIN_EXE_alpaka-ls").into()
    };
    let mut command = Command::new(program);
    command.args(arguments).env("ALPAKA_DEVICE", device);
    command.output().expect("alpaka-ls starts")
}

#[test]
fn alpaka_ls_gives_each_api_devices_or_a_reason() -> Result<()> {
    let output = alpaka_ls(&["--json"], "host");
    assert!(output.status.success(), "{output:?}");
    let apis: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).expect("JSON");
    assert_eq!(apis.len(), 4);
    for (listed, api) in apis.iter().zip(AnyApi::ALL) {
        assert_eq!(listed["api"], api.name());
        let devices = listed["devices"].as_array().expect("a list");
        assert_eq!(devices.is_empty(), listed["reason"].is_string(), "{listed}");
    }
    let (listed, host) = (&apis[0]["devices"][0], Device::cpu()?);
    assert_eq!(listed["name"], host.name());
    assert_eq!(listed["chosen"], true);
    assert_eq!(listed["simd_bytes"], host.traits().simd_bytes);
    assert_eq!(listed["index_mapping"], "contiguous");

    let text = String::from_utf8(alpaka_ls(&[], "host").stdout).expect("text");
    for part in [host.name(), "Cuda:", "Hip:", "OneApi:", "pipelines"] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
    Ok(())
}

#[test]
fn alpaka_ls_refuses_bad_input() {
    for (arguments, device, complaint) in [
        (&["--jsno"][..], "host", "Usage"),
        (&[], "tpu", "ALPAKA_DEVICE"),
    ] {
        let output = alpaka_ls(arguments, device);
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint));
    }
}
