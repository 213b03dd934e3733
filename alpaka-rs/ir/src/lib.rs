//! The kernel IR of alpaka-rs.
