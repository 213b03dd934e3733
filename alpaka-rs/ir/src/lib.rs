//! The kernel IR of alpaka-rs.

pub mod dialect;
