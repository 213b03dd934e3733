//! The kernel IR of alpaka-rs.

pub mod dialect;
pub mod syntax;
mod types;

pub use types::{Field, Primitive, Type};
