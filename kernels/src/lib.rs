//! Operators, reductions and other algorithms for alpaka-rs.

mod combine;

pub use combine::{CombineTree, Combiner, Join, combine, combine_into};
