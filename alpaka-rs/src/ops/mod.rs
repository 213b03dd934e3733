//! The operators of reductions, scans and collectives.
//!
//! Integer sums and products wrap in every build. [`Min`] and [`Max`] propagate NaN and order −0
//! below +0. A pair that makes no sense, such as [`BitAnd`] on floats, does not compile.
//!
//! A tuple of operators is an operator on tuples, so `(Min, Max)` finds both in one pass.

mod arithmetic;
mod extremes;
mod logic;
mod tuples;

pub use arithmetic::{Mean, Product, Sum};
pub use extremes::{Loc, Max, MaxLoc, Min, MinLoc};
pub use logic::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor};

use crate::{Element, device};

/// An associative way to combine two values of `T`, with an identity.
///
/// Data of type `E` is combined by an `Operator<E::Accumulator>`.
///
/// ```
/// use alpaka::prelude::*;
///
/// /// Composes the maps `x -> a * x + b`, the left one first.
/// #[derive(Clone, Copy, Element)]
/// struct Compose;
///
/// #[device]
/// impl Operator<(f32, f32)> for Compose {
///     fn identity(self) -> (f32, f32) {
///         (1.0, 0.0)
///     }
///
///     fn combine(self, (a, b): (f32, f32), (c, d): (f32, f32)) -> (f32, f32) {
///         (c * a, c * b + d)
///     }
/// }
///
/// assert_eq!(Compose.combine((2.0, 1.0), (3.0, 0.0)), (6.0, 3.0));
/// ```
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of type `{T}`",
    label = "this operator does not fit the data",
    note = "`Mean` takes floats and complex numbers, `Min` and `Max` real numbers, `MinLoc` and `MaxLoc` take `Loc`, and the logical and bitwise operators take integers and `bool`",
    note = "for an operator of your own, write `#[device] impl Operator<{T}> for {Self}`"
)]
pub trait Operator<T>: Element {
    /// Whether swapping the two values never changes the result. That allows a faster order.
    const COMMUTATIVE: bool = false;

    /// Whether the operator is commutative and never rounds, so that any order gives the same bits.
    const EXACT: bool = false;

    /// The value that leaves any other unchanged.
    fn identity(self) -> T;

    /// Combines `left` with `right`, which comes after it.
    fn combine(self, left: T, right: T) -> T;

    /// Turns the combination of `count` values into the result.
    #[allow(unused_variables)]
    fn finish(self, total: T, count: usize) -> T {
        total
    }
}

/// Declares operators that carry no state.
macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, crate::Element)]
        pub struct $name;
    )*};
}
use operators;
