//! Reductions, in the one order that gives the same bits on every device.

mod whole;

pub use whole::{dot, dot_into, map_reduce, map_reduce_into, reduce, reduce_into};

pub(crate) use whole::fetched;
