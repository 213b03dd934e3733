//! Operators, reductions and other algorithms for alpaka-rs.
