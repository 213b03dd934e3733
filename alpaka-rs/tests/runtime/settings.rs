//! `ALPAKA_DEVICE`, `ALPAKA_BACKEND`, `ALPAKA_LOG` and the launcher's variables.

use alpaka::log::{self, LevelFilter};
use alpaka::prelude::*;
use alpaka::{ErrorKind, Result};
use alpaka_testkit::{assert_error, conformance, devices, in_child};

#[test]
fn a_bad_value_is_an_error_that_lists_the_good_ones() {
    for (name, good) in [
        ("ALPAKA_DEVICE", "oneapi[:N]"),
        ("ALPAKA_BACKEND", "auto"),
        ("ALPAKA_LOG", "debug"),
        ("ALPAKA_THREADS", "1"),
    ] {
        in_child(&[(name, "plenty")], || {
            assert_error(
                Device::from_env(),
                ErrorKind::Setting,
                &[name, "plenty", good],
            );
        });
    }
}

#[test]
fn gpu_is_a_gpu_or_gives_every_apis_reason() {
    in_child(
        &[("ALPAKA_DEVICE", "gpu"), ("ALPAKA_BACKEND", "auto")],
        || match Device::from_env() {
            Ok(device) => assert!(device.kind().is_gpu()),
            missing => {
                assert_error(
                    missing,
                    ErrorKind::NoDevice,
                    &["no GPU", "cuda: ", "hip: ", "oneapi: "],
                );
                assert_eq!(Device::request("default"), Device::cpu());
            }
        },
    );
}

fn default_follows_the_selected_back_end(queue: &Queue) {
    let api = queue.device().api();
    in_child(
        &[("ALPAKA_DEVICE", ""), ("ALPAKA_BACKEND", api.name())],
        || {
            assert_eq!(Device::from_env().map(Device::api), Ok(api));
        },
    );
}

fn each_rank_on_a_node_takes_its_own_device(queue: &Queue) -> Result<()> {
    let api = queue.device().api();
    let all = devices(api)?;
    for (variable, rank) in [
        ("OMPI_COMM_WORLD_LOCAL_RANK", 1),
        ("MPI_LOCALRANKID", 2),
        ("SLURM_LOCALID", 3),
    ] {
        in_child(&[(variable, &rank.to_string())], || {
            let taken = Device::request(api.name()).expect("a device");
            match api {
                AnyApi::OneApi => assert!(all.contains(&taken)),
                _ => assert_eq!(taken, all[rank % all.len()]),
            }
            assert_eq!(Device::request(&format!("{}:0", api.name())), Ok(all[0]));
        });
    }
    Ok(())
}

conformance!(default_follows_the_selected_back_end);
conformance!(devices: each_rank_on_a_node_takes_its_own_device);

#[test]
fn the_log_shows_what_its_level_allows() {
    let speak = || {
        Device::request("host").expect("the host");
        log::warn("careful");
    };
    let [unset, info, off] =
        ["", " Info ", "off"].map(|level| in_child(&[("ALPAKA_LOG", level)], speak));
    let overridden = in_child(&[("ALPAKA_LOG", "error")], || {
        log::set_level(LevelFilter::INFO);
        speak();
    });
    let shown = |log: &str| {
        (
            log.contains("careful"),
            log.contains("using the device host"),
        )
    };
    assert_eq!(shown(&unset), (true, false));
    assert_eq!(shown(&info), (true, true));
    assert_eq!(shown(&off), (false, false));
    assert_eq!(shown(&overridden), (true, true));
}
