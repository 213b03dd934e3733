//! The attributes and derives of alpaka-rs.
