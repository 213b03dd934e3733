//! Floats as whole multiples of a step, which is as long as the user's bound allows.
//!
//! The integers have the width of the floats, and take their place in the buffer.

use std::any::TypeId;

use alpaka::cpu;

use super::Contents;

/// Adding this to an `f64` below 2^51 rounds it to an integer, which its low bits then hold.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The types that may be rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Real {
    F32,
    F64,
}

/// What happens to the numbers between being rounded and becoming a result.
#[derive(Clone, Copy)]
pub(super) struct Journey {
    /// How many are added up.
    pub terms: usize,
    /// The most additions that one of them goes through in the uncompressed sum.
    pub depth: usize,
    /// What the sum is divided by, if it is a mean.
    pub divisor: Option<usize>,
}

impl Journey {
    /// That of a number which is only moved.
    pub const ALONE: Self = Self {
        terms: 1,
        depth: 0,
        divisor: None,
    };
}

/// The integer nearest to `value`, in two's complement. Unlike a cast, this vectorises everywhere.
#[inline(always)]
fn nearest(value: f64) -> u64 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits())
}

#[inline(always)]
fn replace<const N: usize>(bytes: &mut [u8], with: impl Fn([u8; N]) -> [u8; N]) {
    cpu::vectorized(
        #[inline(always)]
        move || {
            for word in bytes.as_chunks_mut().0 {
                *word = with(*word);
            }
        },
    );
}

impl Real {
    pub fn of(contents: Contents) -> Option<Self> {
        let reals = [
            (TypeId::of::<f32>(), Self::F32),
            (TypeId::of::<f64>(), Self::F64),
        ];
        reals
            .into_iter()
            .find_map(|(id, real)| (id == contents.0.id).then_some(real))
    }

    /// The largest magnitude in `bytes`, which is infinite if one is NaN.
    pub fn largest(self, bytes: &[u8]) -> f64 {
        // Without its sign a float is ordered as its bits are, and NaN lies above infinity.
        macro_rules! largest {
            ($float:ty, $int:ty) => {{
                let mut most: $int = 0;
                for word in bytes.as_chunks().0 {
                    most = most.max(<$int>::from_ne_bytes(*word) & <$int>::MAX);
                }
                f64::from(<$float>::from_bits(most.cast_unsigned()))
            }};
        }
        let largest = cpu::vectorized(
            #[inline(always)]
            move || match self {
                Self::F32 => largest!(f32, i32),
                Self::F64 => largest!(f64, i64),
            },
        );
        if largest.is_nan() {
            f64::INFINITY
        } else {
            largest
        }
    }
}

/// The multiples of one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    real: Real,
    step: f64,
}

impl Grid {
    /// The widest grid that keeps a result within `bound` of the uncompressed one, if there is any.
    /// `magnitude` is the sum over the terms of each one's largest magnitude.
    ///
    /// Each term is off by at most half a step, and integers add exactly. What is left of the bound
    /// for those half steps is what floating-point rounding cannot take, which is at most a unit
    /// roundoff of the largest possible sum for each of: the additions of the uncompressed sum, our
    /// conversion of the total, and a mean's division on both sides (which may be two operations).
    /// Our own arithmetic in `f64` takes less than eight of that type's, and underflow less than
    /// the least normal number for each operation.
    pub fn new(real: Real, bound: f64, magnitude: f64, journey: Journey) -> Option<Self> {
        let (epsilon, least, most, integers) = match real {
            Real::F32 => (
                f32::EPSILON.into(),
                f32::MIN_POSITIVE.into(),
                f32::MAX.into(),
                1u64 << 31,
            ),
            Real::F64 => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX, 1 << 51),
        };
        let (terms, divisor) = (journey.terms as f64, journey.divisor.unwrap_or(1) as f64);
        let allowed = (bound * divisor).min(most / 8.0);
        let reach = magnitude + allowed;
        let roundings = (journey.depth + 1 + journey.divisor.map_or(0, |_| 4)) as f64;
        // The hundredth covers products of two roundoffs.
        let relative = 1.01 * (roundings * epsilon + 8.0 * f64::EPSILON) / 2.0;
        let left = allowed - relative * reach - 4.0 * (terms + divisor) * least;
        let step = 2.0 * left / terms;
        let fits = reach < most / 2.0 && magnitude / step + terms + 2.0 < integers as f64;
        (step >= f64::MIN_POSITIVE && fits).then_some(Self { real, step })
    }

    /// Replaces each float with the number of steps that is nearest to it.
    pub fn quantise(self, bytes: &mut [u8]) {
        let scale = self.step.recip();
        match self.real {
            Real::F32 => replace(
                bytes,
                #[inline(always)]
                move |word| {
                    (nearest(f64::from(f32::from_ne_bytes(word)) * scale) as u32).to_ne_bytes()
                },
            ),
            Real::F64 => replace(
                bytes,
                #[inline(always)]
                move |word| nearest(f64::from_ne_bytes(word) * scale).to_ne_bytes(),
            ),
        }
    }

    /// Replaces each number of steps with the float that it stands for.
    pub fn restore(self, bytes: &mut [u8]) {
        let step = self.step;
        match self.real {
            Real::F32 => replace(
                bytes,
                #[inline(always)]
                move |word| ((f64::from(i32::from_ne_bytes(word)) * step) as f32).to_ne_bytes(),
            ),
            Real::F64 => replace(
                bytes,
                #[inline(always)]
                move |word| {
                    let shifted = u64::from_ne_bytes(word).wrapping_add(ROUNDER.to_bits());
                    ((f64::from_bits(shifted) - ROUNDER) * step).to_ne_bytes()
                },
            ),
        }
    }
}
