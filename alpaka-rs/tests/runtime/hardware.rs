//! The table of hardware traits, which needs no device.

use alpaka::prelude::*;
use alpaka::{ErrorKind, IndexMapping, Result, cpu};
use alpaka_testkit::{assert_error, conformance};

const KIB: usize = 1 << 10;

#[repr(align(65536))]
struct Aligned64Ki;
#[repr(align(131072))]
struct Aligned128Ki;

fn pairs() -> impl Iterator<Item = (AnyApi, DeviceKind)> {
    (AnyApi::ALL.into_iter()).flat_map(|api| DeviceKind::ALL.map(|kind| (api, kind)))
}

#[test]
fn every_pair_has_its_row_or_is_refused() {
    use IndexMapping::{Contiguous, Strided};
    let (simd, line) = (cpu::simd_bytes(), cpu::cacheline());
    for (api, kind) in pairs() {
        let expected = match (api, kind) {
            (AnyApi::Cpu, DeviceKind::Cpu) => Some((simd, 4, line, 1, Contiguous)),
            (AnyApi::Cuda, DeviceKind::NvidiaGpu) => Some((16, 2, 16, 1024, Strided)),
            (AnyApi::Hip, DeviceKind::AmdGpu) => Some((16, 4, 16, 1024, Strided)),
            (AnyApi::OneApi, DeviceKind::Cpu) => Some((simd, 4, line, 1024, Contiguous)),
            (AnyApi::OneApi, _) => Some((16, 4, 16, 1024, Strided)),
            _ => None,
        };
        let row = api.traits(kind).map(|row| {
            let threads = row.max_threads_per_block;
            (
                row.simd_bytes,
                row.pipelines,
                row.cacheline,
                threads,
                row.index_mapping,
            )
        });
        assert_eq!(api.supports(kind), expected.is_some(), "{api} {kind}");
        match expected {
            Some(expected) => assert_eq!(row, Ok(expected), "{api} {kind}"),
            None => assert_error(
                row,
                ErrorKind::Unsupported,
                &[&api.to_string(), &kind.to_string()],
            ),
        }
    }
}

#[test]
fn each_type_is_its_run_time_value() {
    let apis: [&dyn Api; 4] = [&Cpu, &Cuda, &Hip, &OneApi];
    assert_eq!(apis.map(Api::id), AnyApi::ALL);
    assert_eq!(apis.map(Api::name), ["cpu", "cuda", "hip", "oneapi"]);
}

#[test]
fn simd_width_counts_whole_elements_and_is_at_least_one() {
    for traits in pairs().filter_map(|(api, kind)| api.traits(kind).ok()) {
        let widths = [
            traits.simd_width::<u8>(),
            traits.simd_width::<[u8; 3]>(),
            traits.simd_width::<f32>(),
            traits.simd_width::<[u8; 7]>(),
            traits.simd_width::<[f32; 3]>(),
            traits.simd_width::<[u8; 17]>(),
            traits.simd_width::<[f64; 100]>(),
        ];
        let expected = match traits.simd_bytes {
            16 => [16, 5, 4, 2, 1, 1, 1],
            32 => [32, 10, 8, 4, 2, 1, 1],
            64 => [64, 21, 16, 9, 5, 3, 1],
            bytes => panic!("no vector has {bytes} bytes"),
        };
        assert_eq!(widths, expected);
        assert!(traits.simd_width::<()>() >= 1);
    }
}

#[test]
fn only_level_zero_caps_the_alignment() -> Result<()> {
    for (api, kind) in pairs().filter(|(api, kind)| api.supports(*kind)) {
        let traits = api.traits(kind)?;
        let capped = (api, kind) == (AnyApi::OneApi, DeviceKind::IntelGpu);
        for requested in (0..40).map(|power| 1usize << power) {
            let expected = if capped {
                requested.min(64 * KIB)
            } else {
                requested
            };
            assert_eq!(traits.adjusted_alignment::<u8>(requested)?, expected);
            assert_eq!(traits.adjusted_alignment::<[u8; 3]>(requested)?, expected);
            assert_eq!(
                traits.adjusted_alignment::<[f64; 9000]>(requested)?,
                expected
            );
            assert_eq!(
                traits.adjusted_alignment::<Aligned64Ki>(requested)?,
                expected
            );
        }
        let beyond = traits.adjusted_alignment::<Aligned128Ki>(2048 * KIB);
        match capped {
            true => assert_error(beyond, ErrorKind::Unsupported, &["131072", "65536"]),
            false => assert_eq!(beyond?, 2048 * KIB),
        }
    }
    Ok(())
}

fn a_devices_lower_limit_wins(queue: &Queue) -> Result<()> {
    let device = queue.device();
    let table = device.api().traits(device.kind())?;
    let limit = device
        .info()
        .map_or(1, |info| info.max_threads_per_block as usize);
    assert_eq!(
        device.traits().max_threads_per_block,
        limit.min(table.max_threads_per_block)
    );
    assert_eq!(device.traits().simd_bytes, table.simd_bytes);
    Ok(())
}

conformance!(a_devices_lower_limit_wins);
