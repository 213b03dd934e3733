//! The number traits for `f16` and `bf16`.
//!
//! The `half` crate's conversions branch or test the processor on every call, which keeps a loop
//! from vectorising. These give the same bits with selects only.

use super::primitives::{float, forward};
use super::{Float, Number, Scalar, sealed};
use crate::{Element, bf16, f16};
use alpaka_ir::{Primitive, Type};

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xff << 23;
/// The difference between the exponent biases of `f32` and `f16`, in place.
const REBIAS: u32 = (127 - 15) << 23;
/// The least normal `f16`, as an `f32`'s bits.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

/// Drops the low `bits` bits, rounding to nearest and ties to even.
#[inline(always)]
fn round_off(value: u32, bits: u32) -> u32 {
    value.wrapping_add((1 << (bits - 1)) - 1 + ((value >> bits) & 1)) >> bits
}

// SAFETY: a number, of which every bit pattern is a value.
unsafe impl Element for f16 {
    type Accumulator = f32;

    #[inline(always)]
    fn widen(self) -> f32 {
        let spread = (self.to_bits() as i16 as i32 as u32) << 13;
        let magnitude = spread & 0x0fff_e000;
        let wide = if magnitude < 1 << 23 {
            // Borrows the least normal exponent, and takes its implicit one away again.
            (f32::from_bits(magnitude + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL)).to_bits()
        } else if magnitude >= 0x1f << 23 {
            magnitude | INFINITY
        } else {
            magnitude + REBIAS
        };
        f32::from_bits(wide | (spread & SIGN))
    }

    #[inline(always)]
    fn narrow(total: f32) -> Self {
        let magnitude = total.to_bits() & !SIGN;
        let narrow = if magnitude < LEAST_NORMAL {
            // The last place of 0.5 is that of a subnormal `f16`, so the sum rounds as needed.
            (f32::from_bits(magnitude) + 0.5).to_bits() - 0.5f32.to_bits()
        } else if magnitude > INFINITY {
            0x7e00 | ((magnitude >> 13) & 0x3ff)
        } else {
            round_off(magnitude - REBIAS, 13).min(0x7c00)
        };
        Self::from_bits((narrow | ((total.to_bits() & SIGN) >> 16)) as u16)
    }

    fn layout() -> Type {
        Type::Primitive(Primitive::F16)
    }
}

// SAFETY: a number, of which every bit pattern is a value.
unsafe impl Element for bf16 {
    type Accumulator = f32;

    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits((self.to_bits() as u32) << 16)
    }

    #[inline(always)]
    fn narrow(total: f32) -> Self {
        let narrow = if total.is_nan() {
            (total.to_bits() >> 16) | 0x40
        } else {
            round_off(total.to_bits(), 16)
        };
        Self::from_bits(narrow as u16)
    }

    fn layout() -> Type {
        Type::Primitive(Primitive::Bf16)
    }
}

/// Widens `narrow` into `wide`, with the processor's own conversions for `f16`, which the compiler does not find.
#[inline(always)]
pub(crate) fn widen_all<T: Element, const N: usize>(narrow: &[T], wide: &mut [T::Accumulator; N]) {
    let narrow = &narrow[..N];
    #[cfg(target_arch = "x86_64")]
    if std::any::TypeId::of::<T>() == std::any::TypeId::of::<f16>()
        && N.is_multiple_of(8)
        && crate::cpu::simd_level() >= crate::cpu::SimdLevel::Avx2
    {
        use std::arch::x86_64::{__m128i, __m256, _mm256_cvtph_ps};
        let (from, to) = (
            narrow.as_ptr().cast::<__m128i>(),
            wide.as_mut_ptr().cast::<__m256>(),
        );
        for vector in 0..N / 8 {
            // SAFETY: both hold so many vectors, of `f16` and of `f32`, and this level has the instruction.
            unsafe {
                to.add(vector)
                    .write_unaligned(_mm256_cvtph_ps(from.add(vector).read_unaligned()))
            };
        }
        return;
    }
    for (wide, narrow) in wide.iter_mut().zip(narrow) {
        *wide = narrow.widen();
    }
}

macro_rules! halves {
    ($($ty:ident),*) => {$(
        impl sealed::Sealed for $ty {}

        impl sealed::Cast for $ty {
            halves!(@cast cast_u64 u64, cast_i64 i64, cast_f32 f32, cast_f64 f64);
        }

        float!($ty, u16, cast_f32, $ty::ZERO, $ty::ONE);
    )*};
    (@cast $($name:ident $from:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $from) -> Self {
            Self::narrow(value as f32)
        }
    )*};
}
halves!(f16, bf16);

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
    }

    #[test]
    fn every_half_widens_as_in_the_half_crate() {
        for bits in 0..=u16::MAX {
            let (half, brain) = (f16::from_bits(bits), bf16::from_bits(bits));
            assert!(same(half.widen(), half.to_f32()), "f16 {bits:#x}");
            assert!(same(brain.widen(), brain.to_f32()), "bf16 {bits:#x}");
        }
    }

    #[test]
    fn values_at_and_beside_every_tie_narrow_as_in_the_half_crate() {
        for high in 0..1u32 << 20 {
            for low in [0, 1, 0xfff] {
                let wide = f32::from_bits(high << 12 | low);
                assert_eq!(f16::narrow(wide).to_bits(), f16::from_f32(wide).to_bits());
                assert_eq!(bf16::narrow(wide).to_bits(), bf16::from_f32(wide).to_bits());
            }
        }
    }
}
