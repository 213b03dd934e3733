//! Faces for the methods that all elements, numbers or scalars have.

use crate::{Element, Number, Scalar, device};

/// The methods of every element.
#[device(unsafe faces)]
pub trait ElementFaces: Element {
    fn widen(self) -> Self::Accumulator {
        intrinsic!(cast::<Self::Accumulator>(self))
    }

    fn narrow(total: Self::Accumulator) -> Self {
        intrinsic!(cast::<Self>(total))
    }
}
impl<T: Element> ElementFaces for T {}

/// The methods of every number.
#[device(unsafe faces)]
pub trait NumberFaces: Number {
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: Self) -> Self {
        self * other
    }
}
impl<T: Number> NumberFaces for T {}

/// The methods that integers and floats share.
#[device(unsafe faces)]
pub trait ScalarFaces: Scalar {
    fn to<U: Scalar>(self) -> U {
        intrinsic!(cast::<U>(self))
    }

    fn into<U: Scalar>(self) -> U {
        self.to()
    }

    fn of<U: Scalar>(value: U) -> Self {
        value.to()
    }

    fn from<U: Element>(value: U) -> Self {
        intrinsic!(cast::<Self>(value))
    }

    fn to_bits(self) -> Self::Bits {
        intrinsic!(bits::<Self::Bits>(self))
    }

    fn from_bits(bits: Self::Bits) -> Self {
        intrinsic!(bits::<Self>(bits))
    }

    fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    fn min(self, other: Self) -> Self {
        if Self::IS_FLOAT {
            return intrinsic!(min(self, other));
        }
        if other < self { other } else { self }
    }

    fn max(self, other: Self) -> Self {
        if Self::IS_FLOAT {
            return intrinsic!(max(self, other));
        }
        if other < self { self } else { other }
    }

    #[track_caller]
    fn clamp(self, low: Self, high: Self) -> Self {
        assert!(low <= high, "clamp needs {low} to be at most {high}");
        let raised = if self < low { low } else { self };
        if raised > high { high } else { raised }
    }

    fn abs(self) -> Self {
        if Self::IS_FLOAT {
            return intrinsic!(abs(self));
        }
        let negated = Self::ZERO - self;
        if self < Self::ZERO { negated } else { self }
    }
}
impl<T: Scalar> ScalarFaces for T {}
