//! What kernels are written with.

mod acc;
mod domain;
pub(crate) mod function;
pub(crate) mod hoist;
mod index;
pub(crate) mod reduce;
pub(crate) mod sweep;
mod view;

pub use acc::Acc;
pub use domain::{Domain, Zip};
pub use index::{Coordinates, Dim, IndexOf, Rank};
pub use view::{ScalarView, View, ViewMut};
