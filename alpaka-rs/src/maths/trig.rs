//! Sine and cosine, with an argument reduction that is right for every finite number.
//!
//! Each function returns both; the compiler drops the one that is not used.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::{Format, polynomial};

const ROUNDER: f64 = f64::ROUNDER;
/// What `PI` lacks.
const PI_REST: f64 = 1.2246467991473532e-16;

/// Numbers near 2^86 and 2^42 that fall short of a multiple of `2 * pi` by very little, and by how much.
/// They come from its continued fraction.
const PERIODS: [(f64, f64); 2] = [
    (7.25959386186925e25, 1.9466590442353616e-16),
    (4507333981601.797, 1.2008978913516655e-16),
];

/// `(sin(r) - r) / r^3` as a polynomial in `r^2`, up to a quarter turn.
const SINE_F32: [f64; 4] = [
    -0.1666665916980554,
    0.008333055694056913,
    -0.0001980878141204514,
    2.6038712062760986e-6,
];

/// Works in `f64`, where taking away each of two periods and then `PI` is exact, and removes 43 bits.
#[inline(always)]
pub(super) fn sin_cos_f32(x: f32) -> (f32, f32) {
    let (x, long) = remove(x.into(), PERIODS[0].0);
    let (x, short) = remove(x, PERIODS[1].0);
    let correction = long.mul_add(-PERIODS[0].1, short * -PERIODS[1].1);
    let for_sine = x.mul_add(FRAC_1_PI, ROUNDER);
    let for_cosine = x.mul_add(FRAC_1_PI, 0.5) + ROUNDER;
    (
        sine_beyond(x, correction, for_sine - ROUNDER, for_sine),
        sine_beyond(x, correction, for_cosine - ROUNDER - 0.5, for_cosine),
    )
}

/// What is left of `x` after the nearest multiple of `period`, and which multiple that is.
#[inline(always)]
fn remove(x: f64, period: f64) -> (f64, f64) {
    let count = x.mul_add(period.recip(), ROUNDER) - ROUNDER;
    (count.mul_add(-period, x), count)
}

/// `sin(x + correction - half_turns * pi)`, negated if the last bit of `parity` is set.
#[inline(always)]
fn sine_beyond(x: f64, correction: f64, half_turns: f64, parity: f64) -> f32 {
    let r = half_turns.mul_add(-PI, x) + half_turns.mul_add(-PI_REST, correction);
    let square = r * r;
    let sine = r * square.mul_add(polynomial(square, &SINE_F32), 1.0);
    f64::from_bits(sine.to_bits() ^ (parity.to_bits() << 63)) as f32
}

/// `sin(q * pi / 2) / q - FRAC_PI_2` and `cos(q * pi / 2)` as polynomials in `q^2`, for `|q|` up to 1/2.
const SINE: [f64; 7] = [
    PI_REST / 2.0,
    -0.645964097506245,
    0.07969262624606252,
    -0.004681754132611977,
    0.00016044115256016921,
    -3.5986491868002683e-6,
    5.634652297226816e-8,
];
const COSINE: [f64; 8] = [
    1.0,
    -1.2337005501361697,
    0.2536695079010469,
    -0.020863480763315366,
    0.0009192602742240511,
    -2.5202036985094248e-5,
    4.710615451243596e-7,
    -6.321866724749341e-9,
];

/// The biased exponent of the numbers whose last place is 1.
const INTEGERS: u64 = 1023 + 52;
const ROWS: usize = 2048 - INTEGERS as usize;

/// The bits of `2 / pi`, starting 64 places before the binary point.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 21] = [
    0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab, 0,
];

/// Row `e` holds `2^e * 2 / pi`, less a multiple of 4, as four signed digits of 53 bits. The last row,
/// for infinities and NaN, holds NaN.
static QUARTER_TURNS: [[f64; 4]; ROWS] = {
    let mut rows = [[f64::NAN; 4]; ROWS];
    let mut at = 0;
    while at < 4 * (ROWS - 1) {
        let (row, digit) = (at / 4, at % 4);
        let first = 62 + row + 53 * digit;
        let pair = (TWO_OVER_PI[first / 64] as u128) << 64 | TWO_OVER_PI[first / 64 + 1] as u128;
        // The top bit counts as negative here, and is carried into the digit before.
        let with_carry = (pair << (first % 64)) as i128 >> (128 - 54);
        let unit = f64::from_bits((1023 - 51 - 53 * digit as u64) << 52);
        rows[row][digit] = ((with_carry + 1) >> 1) as i64 as f64 * unit;
        at += 1;
    }
    rows
};

/// Payne and Hanek's reduction: with `x = m * 2^e`, the bits of `2 / pi` that give whole turns are left out.
#[inline(always)]
pub(super) fn sin_cos_f64(x: f64) -> (f64, f64) {
    let row = ((x.to_bits() >> 52) & 0x7ff).saturating_sub(INTEGERS);
    let m = f64::from_bits(x.to_bits() - (row << 52));
    let digits = &QUARTER_TURNS[row as usize];
    // Wherever the next step cancels, this one was exact.
    let whole = (m * digits[0]).round_ties_even();
    let rest = m.mul_add(digits[0], -whole);
    let rounded = m.mul_add(digits[1], rest) + ROUNDER;
    let q = m.mul_add(digits[1], rest - (rounded - ROUNDER));
    let q = m.mul_add(digits[3], m.mul_add(digits[2], q));
    let within_turn = (whole * 0.25).round_ties_even().mul_add(-4.0, whole);
    let quadrant = (rounded + within_turn).to_bits();

    let square = q * q;
    let sine = q.mul_add(FRAC_PI_2, q * polynomial(square, &SINE));
    let sine = if x.abs() < 1e-8 { x } else { sine };
    let cosine = polynomial(square, &COSINE);
    (
        in_quadrant(quadrant, sine, cosine),
        in_quadrant(quadrant.wrapping_add(1), sine, cosine),
    )
}

/// The sine of an angle plus `quadrant` quarter turns.
#[inline(always)]
fn in_quadrant(quadrant: u64, sine: f64, cosine: f64) -> f64 {
    let value = if quadrant & 1 == 0 { sine } else { cosine };
    f64::from_bits(value.to_bits() ^ ((quadrant & 2) << 62))
}
