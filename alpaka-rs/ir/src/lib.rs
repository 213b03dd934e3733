//! The kernel IR of alpaka-rs.

pub mod dialect;
mod types;

pub use types::{Field, Primitive, Type};
