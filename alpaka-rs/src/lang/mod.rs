//! What kernels are written with.

mod acc;
mod atomic;
mod copies;
mod domain;
pub(crate) mod function;
pub(crate) mod hoist;
mod index;
pub(crate) mod outputs;
pub(crate) mod reduce;
mod scatter;
mod subview;
pub(crate) mod sweep;
pub(crate) mod team;
mod view;
pub(crate) mod window;

pub use acc::Acc;
pub use atomic::{AtomicShared, AtomicView, Atomics};
pub use domain::least;
pub use domain::{Domain, Zip};
pub use index::{Coordinates, Dim, IndexOf, Rank};
pub use scatter::{Scatter, ScatterView};
pub use view::{ScalarView, View, ViewMut};
pub(crate) use {acc::position_count, team::tile::unflatten};
