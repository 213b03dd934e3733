//! What kernels are written with.

mod acc;
mod domain;
pub(crate) mod function;
pub(crate) mod hoist;
mod index;
pub(crate) mod reduce;
mod subview;
pub(crate) mod sweep;
pub(crate) mod team;
mod view;
pub(crate) mod window;

pub use acc::Acc;
pub use domain::{Domain, Zip};
pub use index::{Coordinates, Dim, IndexOf, Rank};
pub use view::{ScalarView, View, ViewMut};
