//! Reductions, in the one order that gives the same bits on every device.

mod axis;
mod columns;
mod extremes;
mod lines;
mod segments;
mod statistics;
mod tiny;
mod whole;

pub use axis::reduce_axis;
pub use extremes::{arg_max, arg_max_into, arg_min, arg_min_into};
pub use segments::reduce_segments;
pub use statistics::{MeanVariance, mean_variance, mean_variance_into};
pub use statistics::{min_max_sum, min_max_sum_into};
pub use whole::{dot, dot_into, map_reduce, map_reduce_into, reduce, reduce_into};

pub(crate) use whole::fetched;
