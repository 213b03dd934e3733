use alpaka::ErrorKind;
use alpaka_collectives::{Compression, CompressionChoice, Options};
use alpaka_testkit::{assert_error, in_child};

use crate::support::on;

#[test]
fn a_bad_bound_on_one_rank_is_an_error_on_all() {
    on(&[0, 1, 1], |world| {
        for bad in [0.0, -0.0, -1e-4, f64::NAN, f64::INFINITY] {
            let bound = if world.rank() == 1 { bad } else { 1e-4 };
            let parts = [
                "on rank 1",
                &format!("the error bound is {bad}"),
                "positive",
            ];
            assert_error(
                world.with_compression(Compression::Bounded(bound)),
                ErrorKind::Setting,
                &parts,
            );
        }
        world.barrier()
    });
}

#[test]
fn bounds_that_differ_are_an_error_on_all() {
    on(&[0, 0, 1], |world| {
        let bound = if world.rank() == 2 { 1e-3 } else { 1e-4 };
        let parts = [
            "ranks 0-1",
            "compression 1e-4",
            "rank 2",
            "compression 1e-3",
        ];
        assert_error(
            world.with_compression(Compression::Bounded(bound)),
            ErrorKind::Mismatch,
            &parts,
        );
        world.barrier()
    });
}

#[test]
fn the_variables_are_read() {
    assert_eq!(Options::default().compression, Compression::Off);
    in_child(
        &[
            ("ALPAKA_COMPRESSION", " Lossless"),
            ("ALPAKA_COMPRESSION_CHOICE", "PINNED"),
        ],
        || {
            let options = Options::from_env().unwrap();
            assert_eq!(options.compression, Compression::Lossless);
            assert_eq!(options.compression_choice, CompressionChoice::Pinned);
        },
    );
    in_child(&[("ALPAKA_COMPRESSION", "fast")], || {
        assert_error(
            Options::from_env(),
            ErrorKind::Setting,
            &["\"fast\"", "off, lossless", "1e-4"],
        );
    });
}
