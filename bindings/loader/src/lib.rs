//! Run-time loading of GPU runtimes and compilers, so that a program built with all of them
//! starts on a machine that has none.
//!
//! Errors here are sentences for the user, which alpaka-rs wraps in its own error type.

pub mod cache;
#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "hip")]
pub mod hip;
mod library;
pub mod rtc;
#[cfg(any(feature = "cuda", feature = "hip"))]
pub mod vendor;

pub use library::{Library, Search, runtime_folder};
