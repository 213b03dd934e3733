//! The algorithms and `alpaka`'s own prelude, in one import: `use alpaka_kernels::prelude::*;`.

pub use alpaka::prelude::*;

pub use crate::{dot, dot_into, map, map_reduce, map_reduce_into, reduce, reduce_into};
