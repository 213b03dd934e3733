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
/// The bits in a digit of `2 / pi`.
const DIGIT: u64 = 48;

/// The bits of `2 / pi`, starting 2 places before the binary point.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158, 0x6dc91b8e909374b8,
    0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d,
    0x272117e2ef7e4a0e, 0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
];

/// `2^exponent * 2 / pi`, less a multiple of 4, as four digits.
#[inline(always)]
fn quarter_turns(exponent: u64) -> [f64; 4] {
    // A table would need a gather, which is not vectorised in a loop that may write to it.
    let words: [u64; 11] = skip_if(exponent & 512 != 0, TWO_OVER_PI);
    let words: [u64; 7] = skip_if(exponent & 256 != 0, words);
    let words: [u64; 5] = skip_if(exponent & 128 != 0, words);
    let [a, b, c, d] = skip_if(exponent & 64 != 0, words);
    let shift = exponent % 64;
    let (a, b, c) = (
        a << shift | b >> 1 >> (63 - shift),
        b << shift | c >> 1 >> (63 - shift),
        c << shift | d >> 1 >> (63 - shift),
    );
    [
        digit(0, a >> 16),
        digit(1, a << 32 | b >> 32),
        digit(2, b << 16 | c >> 48),
        digit(3, c),
    ]
}

/// The last `M` words if `skip`, and else the first.
#[inline(always)]
fn skip_if<const N: usize, const M: usize>(skip: bool, words: [u64; N]) -> [u64; M] {
    // A mask, since the compiler would turn a choice of words back into a choice of addresses.
    let (mask, mut kept, mut at) = (u64::from(skip).wrapping_neg(), [0; M], 0);
    while at < M {
        kept[at] = words[at] ^ (mask & (words[at] ^ words[at + N - M]));
        at += 1;
    }
    kept
}

/// The value of the digit at `place`, which is in the low end of `bits`.
#[inline(always)]
fn digit(place: u64, bits: u64) -> f64 {
    let base = (INTEGERS + 2 - DIGIT * (place + 1)) << 52;
    f64::from_bits(base | (bits % (1 << DIGIT))) - f64::from_bits(base)
}

/// Payne and Hanek's reduction: with `x = m * 2^e`, the bits of `2 / pi` that give whole turns are left out.
#[inline(always)]
pub(super) fn sin_cos_f64(x: f64) -> (f64, f64) {
    let exponent = ((x.to_bits() >> 52) & 0x7ff).saturating_sub(INTEGERS);
    // The product is NaN for what is not finite.
    let m = x.mul_add(0.0, f64::from_bits(x.to_bits() - (exponent << 52)));
    let digits = quarter_turns(exponent);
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
