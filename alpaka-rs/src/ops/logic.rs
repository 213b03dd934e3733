//! And, or and exclusive or, on truth values and on bits.

use super::{Operator, operators};
use crate::{Element, Int, device};
use std::ops;

operators! {
    /// Whether all values are true, or not zero. An integer result is 0 or 1.
    LogicalAnd
    /// Whether any value is true, or not zero. An integer result is 0 or 1.
    LogicalOr
    /// Whether an odd number of values is true, or not zero. An integer result is 0 or 1.
    LogicalXor
    /// Keeps the bits that are set in all values.
    BitAnd
    /// Keeps the bits that are set in any value.
    BitOr
    /// Keeps the bits that are set in an odd number of values.
    BitXor
}

/// An integer or a `bool`.
pub trait Logic:
    Element
    + PartialEq
    + ops::Not<Output = Self>
    + ops::BitAnd<Output = Self>
    + ops::BitOr<Output = Self>
    + ops::BitXor<Output = Self>
{
    const FALSE: Self;
    const TRUE: Self;
}

impl<T: Int> Logic for T {
    const FALSE: Self = T::ZERO;
    const TRUE: Self = T::ONE;
}

impl Logic for bool {
    const FALSE: Self = false;
    const TRUE: Self = true;
}

#[device]
fn truth<T: Logic>(value: T) -> T {
    if value == T::FALSE { T::FALSE } else { T::TRUE }
}

macro_rules! logic {
    ($($bitwise:ident, $logical:ident: $op:tt from $identity:expr;)*) => {$(
        #[device]
        #[diagnostic::do_not_recommend]
        impl<T: Logic> Operator<T> for $bitwise {
            const COMMUTATIVE: bool = true;
            const EXACT: bool = true;

            fn identity(self) -> T {
                $identity
            }

            fn combine(self, left: T, right: T) -> T {
                left $op right
            }
        }

        #[device]
        #[diagnostic::do_not_recommend]
        impl<T: Logic> Operator<T> for $logical {
            const COMMUTATIVE: bool = true;
            const EXACT: bool = true;

            fn identity(self) -> T {
                truth($identity)
            }

            fn combine(self, left: T, right: T) -> T {
                truth(left) $op truth(right)
            }

            fn finish(self, total: T, _count: usize) -> T {
                truth(total)
            }
        }
    )*};
}

logic! {
    BitAnd, LogicalAnd: & from !T::FALSE;
    BitOr, LogicalOr: | from T::FALSE;
    BitXor, LogicalXor: ^ from T::FALSE;
}
