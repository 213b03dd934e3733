//! Combining several arrays element by element.

mod host;
mod tree;

pub use host::Combiner;
pub use tree::CombineTree;
