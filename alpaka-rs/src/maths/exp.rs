//! `e^x = 2^n * e^r`, where `n` is an integer and `|r|` is at most `ln(2) / 2`.

use super::{Format, polynomial};
use crate::Int;

pub(super) trait Exp: Format {
    /// Arguments at which the result has become zero, and infinite.
    const RANGE: (Self, Self);
    /// `e^r` as a polynomial.
    const TERMS: &[Self];
}

impl Exp for f32 {
    const RANGE: (Self, Self) = (-105.0, 89.0);
    const TERMS: &[Self] = &[
        1.0,
        0.9999997,
        0.49999157,
        0.16667625,
        0.041897133,
        0.008290532,
    ];
}

impl Exp for f64 {
    const RANGE: (Self, Self) = (-746.0, 710.0);
    const TERMS: &[Self] = &[
        1.0,
        1.0,
        0.5000000000000012,
        0.16666666666666236,
        0.04166666666652155,
        0.008333333333544721,
        0.0013888888945508802,
        0.0001984126944200607,
        2.4801491410730994e-5,
        2.7557624744373942e-6,
        2.763078532890437e-7,
        2.4991508818801834e-8,
    ];
}

#[inline(always)]
pub(super) fn exp<T: Exp>(x: T) -> T {
    // Written so that a NaN passes through both.
    let (low, high) = T::RANGE;
    let x = if x < low { low } else { x };
    let x = if x > high { high } else { x };
    let rounder = T::ROUNDER + T::of(2 * T::BIAS);
    let rounded = x.mul_add(T::LOG2_E(), rounder);
    let n = rounded - rounder;
    let r = n.mul_add(-T::LN_2_REST, n.mul_add(-T::LN_2(), x));
    // Two normal factors make 2^n, so that the last product overflows or underflows as it should.
    let exponents = rounded.to_bits();
    let first = exponents >> 1 << T::FRACTION;
    let second = (exponents << T::FRACTION).wrapping_sub(first);
    polynomial(r, T::TERMS) * T::from_bits(first) * T::from_bits(second)
}
