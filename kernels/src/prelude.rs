//! The algorithms and `alpaka`'s own prelude, in one import: `use alpaka_kernels::prelude::*;`.

pub use alpaka::prelude::*;

pub use crate::{MeanVariance, mean_variance, mean_variance_into, min_max_sum, min_max_sum_into};
pub use crate::{Scan, exclusive_scan, gather, histogram, histogram_by, inclusive_scan, iota};
pub use crate::{arg_max, arg_max_into, arg_min, arg_min_into, reduce_axis, reduce_segments};
pub use crate::{compact, compact_by, compact_by_into, compact_into, partition, partition_into};
pub use crate::{dot, dot_into, map, map_reduce, map_reduce_into, reduce, reduce_into};
pub use crate::{sort, sort_pairs};
