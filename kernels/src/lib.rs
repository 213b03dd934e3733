//! Operators, reductions and other algorithms for alpaka-rs.

mod combine;
mod map;
pub mod prelude;
mod reduce;

pub use combine::{CombineTree, Combiner, Join, combine, combine_into};
pub use map::{Inputs, map};
pub use reduce::{dot, dot_into, map_reduce, map_reduce_into, reduce, reduce_into};
