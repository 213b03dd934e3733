//! `exp`, `ln`, `sin` and `cos` for kernels on `Cpu`.
//!
//! One call or one branch in a loop keeps LLVM from vectorising it. So each function here is
//! straight-line code for every argument, with no slow path for the rare ones. They use `mul_add`, and
//! so give the same bits at every SIMD level. The polynomials are minimax fits of the relative error.

mod exp;
mod ln;
mod trig;

use crate::Float;

/// Applies `double` to an `f64`, and `single` to any other float. A function passed as a value might not be inlined.
macro_rules! by_width {
    ($x:ident, $single:path, $double:path) => {
        if size_of::<Self>() == 8 {
            Self::of($double($x.to::<f64>()))
        } else {
            Self::of($single($x.to::<f32>()))
        }
    };
}
pub(crate) use by_width;

/// What the macros call in place of the methods of floats that the C library would serve.
///
/// `#[device]` gives a user's method of one of these names a twin, so that the renamed call finds it.
#[allow(missing_docs)]
pub trait Routed: Float {
    #[inline(always)]
    fn __routed_exp(self) -> Self {
        by_width!(self, exp::exp, exp::exp)
    }

    #[inline(always)]
    fn __routed_ln(self) -> Self {
        by_width!(self, ln::ln, ln::ln)
    }

    #[inline(always)]
    fn __routed_sin(self) -> Self {
        self.__routed_sin_cos().0
    }

    #[inline(always)]
    fn __routed_cos(self) -> Self {
        self.__routed_sin_cos().1
    }

    #[inline(always)]
    fn __routed_sin_cos(self) -> (Self, Self) {
        if size_of::<Self>() == 8 {
            let (sin, cos) = trig::sin_cos_f64(self.to());
            (Self::of(sin), Self::of(cos))
        } else {
            let (sin, cos) = trig::sin_cos_f32(self.to());
            (Self::of(sin), Self::of(cos))
        }
    }

    /// Avoids the warning that `std` has an unstable method of this name.
    #[inline(always)]
    fn __routed_erf(self) -> Self {
        Float::erf(self)
    }
}
impl<T: Float> Routed for T {}

/// The format of `f32` or `f64`.
trait Format: Float {
    /// The bits after the binary point.
    const FRACTION: usize;
    const BIAS: u32;
    /// `1.5 * 2^FRACTION`. Adding it rounds a small number to an integer, which lands in the low bits.
    const ROUNDER: Self;
    /// What `LN_2` lacks.
    const LN_2_REST: Self;
}

impl Format for f32 {
    const FRACTION: usize = 23;
    const BIAS: u32 = 127;
    const ROUNDER: Self = (3u64 << 22) as Self;
    const LN_2_REST: Self = -1.904_654_2e-9;
}

impl Format for f64 {
    const FRACTION: usize = 52;
    const BIAS: u32 = 1023;
    const ROUNDER: Self = (3u64 << 51) as Self;
    const LN_2_REST: Self = 2.319_046_813_846_299_6e-17;
}

/// `terms[0] + terms[1] * x + …`, by Horner's rule.
#[inline(always)]
fn polynomial<T: Float>(x: T, terms: &[T]) -> T {
    let mut left = terms.len() - 1;
    let mut sum = terms[left];
    while left > 0 {
        left -= 1;
        sum = sum.mul_add(x, terms[left]);
    }
    sum
}
