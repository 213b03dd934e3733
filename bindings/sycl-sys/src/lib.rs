//! Bindings to Intel's SYCL runtime, of oneAPI 2026.
//!
//! SYCL is a C++ interface, so Rust calls it through a C shim. [`Runtime::load`] finds the runtime,
//! compiles the shim against that runtime's own headers, and loads it. Nothing is needed at build
//! time, and a program starts on a machine without SYCL.

#[allow(missing_docs, non_camel_case_types, non_upper_case_globals)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod bindings;
mod environment;
mod runtime;
mod spirv;

pub use bindings::*;
pub use runtime::{Runtime, check, collect};
pub use spirv::mark_as_vectorised;
