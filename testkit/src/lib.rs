//! Runs one test on every back end.
//!
//! ```
//! use alpaka::{Queue, Result};
//!
//! fn upload_round_trips(queue: &Queue) -> Result<()> {
//!     assert_eq!(queue.download(&queue.upload(&[1, 2, 3])?)?, [1, 2, 3]);
//!     Ok(())
//! }
//!
//! alpaka_testkit::conformance!(upload_round_trips);
//! # fn main() {}
//! ```
//!
//! That makes the tests `upload_round_trips::cpu`, and with alpaka-rs's features also `::oneapi`,
//! `::cuda`, `::hip_warp64` and `::hip_warp32`. So `cargo test --features cuda ::cuda` runs one
//! back end.

mod allocations;
mod backend;
mod child;
mod helper;

use std::fmt::Display;
use std::io::Write;

pub use allocations::{CountingAllocator, allocations_in};
#[doc(hidden)]
pub use alpaka;
pub use backend::{Backend, devices};
pub use child::in_child;
pub use helper::large_helper;

/// Instantiates each `fn(&Queue)`, which may return a `Result`, once per back end that is built.
///
/// `conformance!(devices: a, b)` leaves out the Cpu API.
#[macro_export]
macro_rules! conformance {
    (devices: $($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::conformance!(@devices $test);
        }
    )+};
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::conformance!(@one $test cpu Cpu);
            $crate::conformance!(@devices $test);
        }
    )+};
    (@devices $test:ident) => {
        $crate::alpaka::if_oneapi! { $crate::conformance!(@one $test oneapi OneApi); }
        $crate::alpaka::if_cuda! { $crate::conformance!(@one $test cuda Cuda); }
        $crate::alpaka::if_hip! {
            $crate::conformance!(@one $test hip_warp64 HipWarp64);
            $crate::conformance!(@one $test hip_warp32 HipWarp32);
        }
        // Keeps the function in use when no back end is built.
        const _: fn(&$crate::alpaka::Queue) = |queue| $crate::Outcome::check(super::$test(queue));
    };
    (@one $test:ident $name:ident $backend:ident) => {
        #[test]
        fn $name() {
            $crate::Backend::$backend.run(&|queue| $crate::Outcome::check(super::$test(queue)));
        }
    };
}

/// What a conformance test may return.
pub trait Outcome {
    /// Panics if the test failed.
    fn check(self);
}

impl Outcome for () {
    fn check(self) {}
}

impl<E: std::fmt::Debug> Outcome for Result<(), E> {
    fn check(self) {
        self.expect("the test returned an error");
    }
}

/// Says that the calling test is skipped, and why. The caller then returns.
///
/// # Panics
///
/// If `ALPAKA_TEST_NO_SKIP` is 1.
pub fn skip(reason: impl Display) {
    let forbidden = alpaka::settings::choice("ALPAKA_TEST_NO_SKIP", &[("0", false), ("1", true)]);
    assert!(
        !forbidden.expect("a good setting").unwrap_or(false),
        "ALPAKA_TEST_NO_SKIP is set, and this test cannot run: {reason}"
    );
    let line = format!("SKIPPED {}: {reason}\n", test_name());
    // Not `eprintln!`, whose output the harness hides for a test that passes.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Asserts that `result` is an error of `kind` whose message holds each of `parts`.
#[track_caller]
pub fn assert_error<T>(result: alpaka::Result<T>, kind: alpaka::ErrorKind, parts: &[&str]) {
    let Err(error) = result else {
        panic!("expected a {kind:?} error that mentions {parts:?}");
    };
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "no {part:?} in: {error}");
    }
}

fn test_name() -> String {
    std::thread::current().name().unwrap_or("a test").to_owned()
}

/// Compiles and runs the manual's code.
#[cfg(doctest)]
#[doc = include_str!("../../docs/backends.md")]
struct BackendsPage;
