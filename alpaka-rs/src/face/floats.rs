//! Faces for the methods of floats.

use num_traits::FloatConst;

use crate::{Float, Int, Number, device};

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
    acos() atan() atan2(x) sinh() cosh() tanh() asinh() acosh() atanh() erf() rsqrt() fast_rsqrt()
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
