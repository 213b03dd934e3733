//! Sum, product and mean.

use super::{Operator, operators};
use crate::{Complex, Float, Number, device};

operators! {
    /// Adds. The sum of nothing is zero.
    Sum
    /// Multiplies. The product of nothing is one.
    Product
    /// Adds, then divides by the count. The mean of nothing is NaN.
    Mean
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Number> Operator<T> for Sum {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = !T::ROUNDS;

    fn identity(self) -> T {
        T::ZERO
    }

    fn combine(self, left: T, right: T) -> T {
        left.plus(right)
    }
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Number> Operator<T> for Product {
    const COMMUTATIVE: bool = true;
    const EXACT: bool = !T::ROUNDS;

    fn identity(self) -> T {
        T::ONE
    }

    fn combine(self, left: T, right: T) -> T {
        left.times(right)
    }
}

/// A number that a count can divide.
#[device]
pub trait Divisible: Number {
    fn over(self, count: usize) -> Self;
}

#[device]
impl<T: Float> Divisible for T {
    fn over(self, count: usize) -> Self {
        self / T::of(count)
    }
}

#[device]
impl<T: Float> Divisible for Complex<T> {
    fn over(self, count: usize) -> Self {
        Complex::new(self.re.over(count), self.im.over(count))
    }
}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Divisible> Operator<T> for Mean {
    const COMMUTATIVE: bool = true;

    fn identity(self) -> T {
        T::ZERO
    }

    fn combine(self, left: T, right: T) -> T {
        left.plus(right)
    }

    fn finish(self, total: T, count: usize) -> T {
        total.over(count)
    }
}
