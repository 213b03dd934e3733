//! Faces for the methods of integers.
//!
//! On a device, integer arithmetic always wraps, so `+` serves for `wrapping_add`.

use super::methods::ScalarFaces;
use crate::{Int, device};

/// The methods of integers.
#[device(unsafe faces)]
pub trait IntFaces: Int {
    fn wrapping_add(self, other: Self) -> Self {
        self + other
    }

    fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }

    fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }

    fn wrapping_neg(self) -> Self {
        Self::ZERO - self
    }

    fn wrapping_abs(self) -> Self {
        self.abs()
    }

    fn wrapping_shl(self, bits: u32) -> Self {
        self << bits as usize
    }

    fn wrapping_shr(self, bits: u32) -> Self {
        self >> bits as usize
    }

    fn wrapping_add_signed(self, other: impl Int) -> Self {
        self + other.to()
    }

    fn overflowing_add(self, other: Self) -> (Self, bool) {
        (self + other, (self + other < self) != (other < Self::ZERO))
    }

    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        (self - other, (self - other > self) != (other < Self::ZERO))
    }

    fn saturating_add(self, other: Self) -> Self {
        let (sum, overflow) = self.overflowing_add(other);
        let end = if other < Self::ZERO {
            Self::LOWEST
        } else {
            Self::HIGHEST
        };
        if overflow { end } else { sum }
    }

    fn saturating_sub(self, other: Self) -> Self {
        let (difference, overflow) = self.overflowing_sub(other);
        let end = if other < Self::ZERO {
            Self::HIGHEST
        } else {
            Self::LOWEST
        };
        if overflow { end } else { difference }
    }

    fn signum(self) -> Self {
        <Self as ScalarFaces>::from(self > Self::ZERO)
            - <Self as ScalarFaces>::from(self < Self::ZERO)
    }

    fn is_negative(self) -> bool {
        self < Self::ZERO
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn unsigned_abs(self) -> Self::Bits {
        self.abs().to_bits()
    }

    fn abs_diff(self, other: Self) -> Self::Bits {
        (self.max(other) - self.min(other)).to_bits()
    }

    fn pow(self, mut exponent: u32) -> Self {
        let (mut power, mut square) = (Self::ONE, self);
        while exponent > 0 {
            if exponent & 1 == 1 {
                power *= square;
            }
            square *= square;
            exponent >>= 1;
        }
        power
    }

    fn wrapping_pow(self, exponent: u32) -> Self {
        self.pow(exponent)
    }

    #[track_caller]
    fn rem_euclid(self, divisor: Self) -> Self {
        let rest = self % divisor;
        rest + if rest < Self::ZERO {
            divisor.abs()
        } else {
            Self::ZERO
        }
    }

    #[track_caller]
    fn div_euclid(self, divisor: Self) -> Self {
        let step = if self % divisor < Self::ZERO {
            divisor.signum()
        } else {
            Self::ZERO
        };
        self / divisor - step
    }

    #[track_caller]
    fn div_ceil(self, divisor: Self) -> Self {
        self / divisor + <Self as ScalarFaces>::from(self % divisor != Self::ZERO)
    }

    #[track_caller]
    fn next_multiple_of(self, step: Self) -> Self {
        self.div_ceil(step) * step
    }

    fn is_multiple_of(self, step: Self) -> bool {
        if step == Self::ZERO {
            self == step
        } else {
            self % step == Self::ZERO
        }
    }

    fn count_ones(self) -> u32 {
        if Self::BITS == 64 {
            return intrinsic!(count_ones(self.to::<u64>()));
        }
        intrinsic!(count_ones(self.to_bits().to::<u32>()))
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    fn leading_zeros(self) -> u32 {
        if Self::BITS == 64 {
            return intrinsic!(leading_zeros(self.to::<u64>()));
        }
        let wide: u32 = intrinsic!(leading_zeros(self.to_bits().to::<u32>()));
        wide - (32 - Self::BITS)
    }

    fn trailing_zeros(self) -> u32 {
        if Self::BITS == 64 {
            return intrinsic!(trailing_zeros(self.to::<u64>()));
        }
        let wide: u32 = intrinsic!(trailing_zeros(self.to_bits().to::<u32>()));
        wide.min(Self::BITS)
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn reverse_bits(self) -> Self {
        let wide: u64 = intrinsic!(reverse_bits(self.to::<u64>()));
        Self::of(wide >> (64 - Self::BITS))
    }

    fn swap_bytes(self) -> Self {
        let (bits, mut swapped) = (self.to::<u64>(), 0u64);
        for byte in 0..Self::BITS / 8 {
            swapped = (swapped << 8) | ((bits >> (8 * byte)) & 0xff);
        }
        Self::of(swapped)
    }

    fn rotate_left(self, by: u32) -> Self {
        let bits = self.to_bits();
        Self::from_bits(bits.wrapping_shl(by) | bits.wrapping_shr(by.wrapping_neg()))
    }

    fn rotate_right(self, by: u32) -> Self {
        self.rotate_left(by.wrapping_neg())
    }

    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }

    fn isolate_lowest_one(self) -> Self {
        self & (Self::ZERO - self)
    }

    fn isolate_highest_one(self) -> Self {
        // For zero the shift wraps, and the mask clears what it leaves.
        self & Self::ONE.wrapping_shl(Self::BITS - 1 - self.leading_zeros())
    }

    fn bit_width(self) -> u32 {
        Self::BITS - self.leading_zeros()
    }

    fn next_power_of_two(self) -> Self {
        let below = Self::HIGHEST.wrapping_shr((self - Self::ONE).leading_zeros());
        Self::ONE + if self <= Self::ONE { Self::ZERO } else { below }
    }

    #[track_caller]
    fn ilog2(self) -> u32 {
        assert!(self > Self::ZERO, "the logarithm of {self} is undefined");
        Self::BITS - 1 - self.leading_zeros()
    }
}
impl<T: Int> IntFaces for T {}
