//! What a distributed program needs, in one import: `use alpaka_collectives::prelude::*;`.

pub use alpaka::prelude::*;

pub use crate::Communicator;
