//! Operators, reductions and other algorithms for alpaka-rs.

mod chain;
mod combine;
mod histogram;
mod map;
mod output;
pub mod prelude;
mod reduce;
mod scan;
mod select;
mod sequence;
mod sort;
mod vectors;

#[doc(hidden)]
pub use combine::{CombineTree, Combiner, Join};
pub use combine::{combine, combine_into};
pub use histogram::{histogram, histogram_by};
pub use map::{Inputs, map};
pub use reduce::{MeanVariance, mean_variance, mean_variance_into, min_max_sum, min_max_sum_into};
pub use reduce::{arg_max, arg_max_into, arg_min, arg_min_into, reduce_axis, reduce_segments};
pub use reduce::{dot, dot_into, map_reduce, map_reduce_into, reduce, reduce_into};
pub use scan::{Scan, exclusive_scan, inclusive_scan};
pub use select::{compact, compact_by, compact_by_into, compact_into, partition, partition_into};
pub use sequence::{gather, iota};
pub use sort::{sort, sort_pairs};
