//! The kernel IR of alpaka-rs, and its C++ emitter.
//!
//! [`lower`] takes a kernel's [`syntax`], inlines every call, and leaves a structured program over
//! primitives. That is printed as C++, which a [`dialect`] wraps for CUDA, HIP or SYCL.

pub mod dialect;
mod emit;
mod fold;
mod lower;
pub mod plan;
mod program;
mod prune;
pub mod syntax;
mod types;

pub use lower::{LowerError, Target, lower};
pub use types::{Field, Primitive, Type};
