//! Least and greatest, with and without their position.

use super::{Operator, operators};
use crate::{Element, Int, Number, Scalar, device, raw};

operators! {
    /// Keeps the least value. NaN wins, and −0 is less than +0.
    Min
    /// Keeps the greatest value. NaN wins, and +0 is greater than −0.
    Max
    /// Keeps the [`Loc`] whose value [`Min`] would keep, and of equal ones the lowest index.
    MinLoc
    /// Keeps the [`Loc`] whose value [`Max`] would keep, and of equal ones the lowest index.
    MaxLoc
}

/// A value and where it came from, for [`MinLoc`] and [`MaxLoc`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
pub struct Loc<T, I = usize> {
    /// What is compared.
    pub value: T,
    /// A position or a rank.
    pub index: I,
}

/// Reverses the order of numbers, zeros and the extremes of integers included.
#[device]
fn mirror<T: Scalar>(value: T) -> T {
    let all = !T::Bits::ZERO;
    T::from_bits(value.to_bits() ^ if T::IS_FLOAT { !(all >> 1) } else { all })
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Scalar> Operator<T> for Min {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = true;

    fn identity(self) -> T {
        T::HIGHEST
    }

    fn combine(self, left: T, right: T) -> T {
        let one = if left < right { left } else { right };
        if !T::IS_FLOAT {
            return one;
        }
        // The two differ only for zeros and NaN, and `|` keeps both a minus sign and a NaN.
        let other = if right < left { right } else { left };
        T::from_bits(one.to_bits() | other.to_bits())
    }
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Scalar> Operator<T> for Max {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = true;

    fn identity(self) -> T {
        T::LOWEST
    }

    fn combine(self, left: T, right: T) -> T {
        let one = if left > right { left } else { right };
        if !T::IS_FLOAT {
            return one;
        }
        // The two differ only for zeros and NaN. `|` keeps a NaN, and `&` drops a lone minus sign.
        let other = if right > left { right } else { left };
        let (a, b) = (one.to_bits(), other.to_bits());
        T::from_bits(((a | b) & (!T::Bits::ZERO >> 1)) | (a & b))
    }
}

/// Whether [`Min`] prefers `a` to `b`.
#[device]
#[allow(clippy::eq_op, reason = "the test for NaN")]
fn precedes<T: Scalar>(a: T, b: T) -> bool {
    (a < b) | ((a != a) & (b == b)) | ((a == b) & (a.to_bits() > b.to_bits()))
}

/// The index that goes with the least of two values.
///
/// Choosing between the two would become a masked store, which is very slow on some processors.
#[device]
fn index_of_least<T: Scalar, I: Int>(first: (T, I), second: (T, I)) -> I {
    let one = raw::select(precedes(second.0, first.0), I::HIGHEST, first.1);
    let other = raw::select(precedes(first.0, second.0), I::HIGHEST, second.1);
    Min.combine(one, other)
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Scalar, I: Int> Operator<Loc<T, I>> for MinLoc {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = true;

    fn identity(self) -> Loc<T, I> {
        let (value, index) = (T::HIGHEST, I::HIGHEST);
        Loc { value, index }
    }

    fn combine(self, left: Loc<T, I>, right: Loc<T, I>) -> Loc<T, I> {
        Loc {
            value: Min.combine(left.value, right.value),
            index: index_of_least((left.value, left.index), (right.value, right.index)),
        }
    }
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Scalar, I: Int> Operator<Loc<T, I>> for MaxLoc {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = true;

    fn identity(self) -> Loc<T, I> {
        let (value, index) = (T::LOWEST, I::HIGHEST);
        Loc { value, index }
    }

    fn combine(self, left: Loc<T, I>, right: Loc<T, I>) -> Loc<T, I> {
        let (first, second) = (mirror(left.value), mirror(right.value));
        Loc {
            value: Max.combine(left.value, right.value),
            index: index_of_least((first, left.index), (second, right.index)),
        }
    }
}
