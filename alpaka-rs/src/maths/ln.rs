//! `ln(x) = n * ln(2) + 2 * atanh(f / (2 + f))`, where `x = 2^n * (1 + f)` and `1 + f` is within a
//! factor `sqrt(2)` of 1.

use super::{Format, polynomial};
use crate::{Int, Number};

pub(super) trait Ln: Format {
    /// `(2 * atanh(s) - 2 * s) / s^3` as a polynomial in `s^2`.
    const TERMS: &[Self];
}

impl Ln for f32 {
    const TERMS: &[Self] = &[0.66666776, 0.3997754, 0.2987186];
}

impl Ln for f64 {
    const TERMS: &[Self] = &[
        0.6666666666666734,
        0.39999999999414326,
        0.28571428742474614,
        0.22222198563432174,
        0.18183564872085137,
        0.1531403565216351,
        0.14796107577810738,
    ];
}

#[inline(always)]
pub(super) fn ln<T: Ln>(x: T) -> T {
    let (scale, bias) = if x < T::min_positive_value() {
        (
            T::of(1u64 << T::FRACTION),
            T::of(T::BIAS + T::FRACTION as u32),
        )
    } else {
        (T::ONE, T::of(T::BIAS))
    };
    // The carry out of the fraction raises the exponent from sqrt(2) on.
    let least = T::FRAC_1_SQRT_2().to_bits();
    let bits = (x * scale).to_bits().wrapping_add(T::ONE.to_bits() - least);
    let fraction = bits & ((T::Bits::ONE << T::FRACTION) - T::Bits::ONE);
    let f = T::from_bits(fraction + least) - T::ONE;
    // AVX2 cannot convert 64-bit integers, so the exponent goes into a float's low bits.
    let n = T::from_bits(T::ROUNDER.to_bits() | (bits >> T::FRACTION)) - (T::ROUNDER + bias);

    let s = f / (T::of(2) + f);
    let square = s * s;
    let excess = (-square).mul_add(polynomial(square, T::TERMS), f);
    let ln = n.mul_add(T::LN_2(), f - s.mul_add(excess, n * -T::LN_2_REST));

    let special = if x < T::ZERO { T::nan() } else { x };
    let special = if x == T::ZERO { T::LOWEST } else { special };
    let is_ordinary = (x > T::ZERO) & (x < T::HIGHEST);
    if is_ordinary { ln } else { special }
}
