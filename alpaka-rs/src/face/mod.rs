//! What the macros' output calls. None of it is for users.

mod bytes;
mod complex;
mod floats;
mod integers;
mod methods;
mod overload;
mod probe;
pub mod std_faces;

pub use crate::lang::function::{Closure, SameBody};
pub use crate::lang::hoist::{Hoist, HoistOther, HoistView};
pub use crate::lang::sweep::Overwrites;
pub use crate::lang::{least, outputs::Outputs};
pub use crate::launch::arguments::{Bound, Cons, plain};
pub use crate::launch::{failure::fail, kernel};
pub use crate::maths::Routed;
pub use overload::{Overloads, op};
pub use probe::{Face, Probe, any, diverge, face};

/// The traits that a face needs in scope.
pub mod faces {
    pub use super::bytes::BytesFaces as _;
    pub use super::complex::ComplexFaces as _;
    pub use super::floats::{FloatFaces as _, FloatFunctionFaces as _};
    pub use super::integers::IntFaces as _;
    pub use super::methods::{ElementFaces as _, NumberFaces as _, ScalarFaces as _};
    pub use super::overload::{ByImpl as _, ByNumber as _, ByRust as _};
    pub use super::std_faces::{ArrayFaces as _, PointerFaces as _, RangeFaces as _};
}

/// Stands where a function's face would be, had it `#[device]`.
pub struct PlainRustFunction {}
