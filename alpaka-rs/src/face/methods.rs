//! Faces for the methods of numbers, from `std`, `num-traits`, `half` and this crate.
//!
//! On a device, integer arithmetic always wraps, so `+` serves for `wrapping_add`.

use num_traits::FloatConst;

use crate::{Element, Float, Int, Number, Scalar, device};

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

macro_rules! float_functions {
    ($($name:ident($($argument:ident),*))*) => {
        /// The methods of floats that a device's own library provides.
        #[device(unsafe faces)]
        pub trait FloatFunctionFaces: Float {$(
            fn $name(self, $($argument: Self),*) -> Self {
                intrinsic!($name(self, $($argument),*))
            }
        )*}
    };
}
float_functions! {
    sqrt() floor() ceil() round() round_ties_even() trunc() copysign(sign) mul_add(a, b) powf(power)
    exp() exp2() exp_m1() ln() ln_1p() log2() log10() cbrt() hypot(other) sin() cos() tan() asin()
    acos() atan() atan2(x) sinh() cosh() tanh() asinh() acosh() atanh() erf() rsqrt()
}
impl<T: Float> FloatFunctionFaces for T {}

/// The other methods of floats.
#[device(unsafe faces)]
pub trait FloatFaces: Float {
    fn to_f32(self) -> f32 {
        self.to()
    }

    fn to_f64(self) -> f64 {
        self.to()
    }

    fn from_f32(value: f32) -> Self {
        value.to()
    }

    fn is_nan(self) -> bool {
        self != self
    }

    fn is_infinite(self) -> bool {
        self.abs() == Self::HIGHEST
    }

    fn is_finite(self) -> bool {
        self.abs() < Self::HIGHEST
    }

    fn is_normal(self) -> bool {
        self.is_finite() & (self.abs() >= Self::min_positive_value())
    }

    fn is_subnormal(self) -> bool {
        (self != Self::ZERO) & (self.abs() < Self::min_positive_value())
    }

    fn is_sign_negative(self) -> bool {
        self.to_bits().leading_zeros() == 0
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn signum(self) -> Self {
        let unit = Self::ONE.copysign(self);
        if self.is_nan() { self } else { unit }
    }

    fn recip(self) -> Self {
        Self::ONE / self
    }

    fn fract(self) -> Self {
        self - self.trunc()
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let rest = self % divisor;
        if rest < Self::ZERO {
            rest + divisor.abs()
        } else {
            rest
        }
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        let step = if divisor > Self::ZERO {
            Self::ONE
        } else {
            -Self::ONE
        };
        if self % divisor < Self::ZERO {
            quotient - step
        } else {
            quotient
        }
    }

    fn midpoint(self, other: Self) -> Self {
        let (half, sum) = (Self::of(0.5f32), self + other);
        if sum.is_finite() {
            sum * half
        } else {
            self * half + other * half
        }
    }

    fn powi(self, exponent: i32) -> Self {
        let (mut power, mut square) = (Self::Wide::ONE, self.widen());
        let mut rest = exponent.unsigned_abs();
        while rest > 0 {
            if rest & 1 == 1 {
                power *= square;
            }
            square *= square;
            rest >>= 1;
        }
        Self::narrow(if exponent < 0 { power.recip() } else { power })
    }

    fn log(self, base: Self) -> Self {
        Self::narrow(self.widen().ln() / base.widen().ln())
    }

    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    fn next_up(self) -> Self {
        // Adding zero turns a negative zero into a positive one.
        let (bits, one) = ((self + Self::ZERO).to_bits(), Self::Bits::ONE);
        let next = if self < Self::ZERO {
            bits - one
        } else {
            bits + one
        };
        if self < Self::HIGHEST {
            Self::from_bits(next)
        } else {
            self
        }
    }

    fn next_down(self) -> Self {
        -(-self).next_up()
    }

    unsafe fn to_int_unchecked<I: Int>(self) -> I {
        self.to()
    }

    fn to_degrees(self) -> Self {
        Self::narrow(self.widen() * per_radian::<Self::Wide>())
    }

    fn to_radians(self) -> Self {
        Self::narrow(self.widen() * (Self::Wide::PI() / Self::Wide::of(180)))
    }
}
impl<T: Float> FloatFaces for T {}

/// The degrees in a radian, rounded once.
#[device(unsafe faces)]
fn per_radian<T: Float>() -> T {
    T::of(const { 180.0 / std::f64::consts::PI })
}
