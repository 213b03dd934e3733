//! Operators, casts and methods on edge values.

use crate::{cases, pairs};
use alpaka::prelude::*;

fn integers<T: Int>() -> Vec<T> {
    let small = [
        0i64,
        1,
        2,
        3,
        7,
        31,
        32,
        33,
        64,
        100,
        -1,
        -2,
        -7,
        0x1234_5678_9abc_def1,
    ];
    let ends = [
        T::LOWEST,
        T::LOWEST + T::ONE,
        T::HIGHEST,
        T::HIGHEST - T::ONE,
    ];
    small.map(T::of).into_iter().chain(ends).collect()
}

fn floats<T: Float>() -> Vec<T> {
    let plain = [
        0.0, -0.0, 0.1, 0.5, -0.5, 1.0, -1.5, 2.5, 3.0, -7.25, 255.9, 256.0, -129.0, 65519.0,
    ];
    let large = [
        2147483648.0,
        -2147483904.0,
        4294967296.0,
        9.3e18,
        -9.3e18,
        1.9e19,
        1e300,
    ];
    let least = T::from_bits(T::Bits::ONE);
    let odd = [
        T::nan(),
        T::HIGHEST,
        T::LOWEST,
        T::max_value(),
        T::min_positive_value(),
        least,
    ];
    plain
        .into_iter()
        .chain(large)
        .map(T::of)
        .chain(odd)
        .collect()
}

#[device]
fn integer_operators<T: Int>(a: T, b: T) -> ([T; 15], [u32; 5], [bool; 6]) {
    let divides = b != T::ZERO && (a != T::LOWEST || b != !T::ZERO || !T::IS_SIGNED);
    let (quotient, rest) = if divides { (a / b, a % b) } else { (a, b) };
    let (shift, by) = (b.to::<usize>() % T::BITS as usize, b.to::<u32>());
    let values = [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        quotient,
        rest,
        (a & b) ^ (a | !b),
        a << shift,
        a >> shift,
        a.min(b),
        a.max(b),
        a.saturating_add(b),
        a.saturating_sub(b),
        a.rotate_left(by),
        a.rotate_right(by).swap_bytes(),
        a.reverse_bits(),
    ];
    let counts = [
        a.count_ones(),
        a.count_zeros(),
        a.leading_zeros(),
        a.trailing_zeros(),
        a.leading_ones(),
    ];
    (
        values,
        counts,
        [a < b, a <= b, a > b, a >= b, a == b, a != b],
    )
}

#[device]
fn float_operators<T: Float>(a: T, b: T) -> ([T; 17], [bool; 10]) {
    // Rust leaves open which zero `min` and `max` pick, and the sign of a NaN that arithmetic makes.
    let (least, most) = (a.min(b) + T::ZERO, a.max(b) + T::ZERO);
    let values = [
        a + b,
        a - b,
        a * b,
        a / b,
        a % b,
        -a,
        a * b + a,
        a.mul_add(b, a),
        a.sqrt(),
        a.abs(),
        a.floor(),
        a.ceil(),
        a.round(),
        a.trunc(),
        a.recip(),
        least,
        most,
    ];
    let kinds = (a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal());
    let order = (a < b, a <= b, a == b, a != b, a >= b);
    (
        values,
        [
            kinds.0,
            kinds.1,
            kinds.2,
            kinds.3,
            a.is_sign_negative(),
            order.0,
            order.1,
            order.2,
            order.3,
            order.4,
        ],
    )
}

type Casts = (
    (u8, i8, u16, i16),
    (u32, i32, u64, i64),
    (f16, bf16, f32, f64),
);

#[device]
fn casts<T: Scalar>(a: T) -> Casts {
    (
        (a.to(), a.to(), a.to(), a.to()),
        (a.to(), a.to(), a.to(), a.to()),
        (a.to(), a.to(), a.to(), a.to()),
    )
}

fn complex() -> Vec<Complex<f32>> {
    let parts = pairs(&[0.0, -1.5, 0.1, 3e20]);
    parts
        .into_iter()
        .map(|(re, im)| Complex::new(re, im))
        .collect()
}

#[device]
fn polynomial<T: Number>(a: T, b: T) -> T {
    let mut total = a * b - T::ONE;
    total /= b + a;
    total *= a;
    total
}

cases! {
    narrow_integers: pairs(&integers::<i16>()), |(a, b): (i16, i16)| (
        (integer_operators(a, b), integer_operators(a as u16, b as u16)),
        (integer_operators(a as i8, b as i8), integer_operators(a as u8, b as u8)),
        (casts(a), casts(a as u8)),
    );
    integers_of_32_bits: pairs(&integers::<i32>()), |(a, b): (i32, i32)| (
        (integer_operators(a, b), integer_operators(a as u32, b as u32)),
        (casts(a), casts(a as u32)),
    );
    integers_of_64_bits: pairs(&integers::<i64>()), |(a, b): (i64, i64)| (
        (integer_operators(a, b), integer_operators(a as usize, b as usize)),
        (casts(a), casts(a as u64)),
    );
    inherent_integer_methods: pairs(&integers::<i32>()), |(a, b): (i32, i32)| {
        let (big, by) = (a as u32, b as u32 | 1);
        (
            (a.rem_euclid(b & !1 | 2), a.div_euclid(b & !1 | 2), a.signum(), a.wrapping_abs(), a.clamp(-3, 40)),
            (a.unsigned_abs(), a.abs_diff(b), a.wrapping_pow(by % 9), a.wrapping_neg(), a.wrapping_shl(by)),
            (big.div_ceil(by), (big >> 2).next_power_of_two(), by.ilog2(), big.wrapping_add_signed(b)),
            (big.is_power_of_two(), big.is_multiple_of(b as u32), a.is_negative(), a.isolate_lowest_one(), a.isolate_highest_one(), big.bit_width()),
            (a.overflowing_add(b), a.overflowing_sub(b), big.overflowing_add(by), big.overflowing_sub(by)),
            (i64::from(a), u8::from(a < b), std::cmp::max(a, b), (-2..7).contains(&a), (0..=7).contains(&b)),
        )
    };
    single_precision: pairs(&floats::<f32>()), |(a, b): (f32, f32)| (
        float_operators(a, b),
        casts(a),
        (a as u8, a as i32, a as usize, a as f64, (a < b) as i8),
        (a.fract(), a.signum(), a.copysign(b), a.round_ties_even(), a.to_degrees(), a.to_radians()),
        (a.rem_euclid(b), a.div_euclid(b), a.clamp(-1.0, 2.0), f32::from_bits(a.to_bits() ^ 1 << 20)),
    );
    double_precision: pairs(&floats::<f64>()), |(a, b): (f64, f64)| (float_operators(a, b), casts(a), a as f32);
    half_precision: pairs(&floats::<f16>()), |(a, b): (f16, f16)| (
        float_operators(a, b),
        casts(a),
        f16::from_f32(a.to_f32() * 0.1),
    );
    brain_floats: pairs(&floats::<bf16>()), |(a, b): (bf16, bf16)| (float_operators(a, b), casts(a));
    complex_numbers: pairs(&complex()), |(a, b): (Complex<f32>, Complex<f32>)| (
        (a + b, a - b, a * b, a / b, -a),
        (a * b.re, 2.0 * a, a.conj(), a.scale(b.im), a.norm_sqr()),
        (polynomial(a, b), polynomial(a.re, b.im), a == b, Complex::new(a.im, 1.0)),
    );
    literals_take_the_types_that_rust_infers: [0u8, 200], |a: u8| {
        #[allow(clippy::unnecessary_cast, reason = "the cast gives the literal its type")]
        let wide = 0xffff_ffff_ffff as u64;
        let (mut total, shift) = (0, 40);
        total += u64::from(a);
        (total + (1 << shift), wide, -128i8, i64::MIN, 1e-45 * f32::from(a), b'a' ^ a)
    };
}
