//! What a distributed program needs, in one import: `use alpaka_collectives::prelude::*;`.

pub use alpaka_kernels::prelude::*;

pub use crate::{Communicator, Compression};
