//! The bounds of generic kernels.

pub(crate) mod halves;
mod primitives;

use crate::__private::op::Arithmetic;
use crate::ir::syntax::Fact;
use crate::{Complex, Element};
use num_traits::{FloatConst, NumAssign, NumCast, PrimInt};
use std::fmt::{Debug, Display};
use std::ops::{BitAndAssign, BitOrAssign, BitXorAssign, ShlAssign, ShrAssign};

mod sealed {
    pub trait Sealed {}

    /// `as` from each widest type, which serves as `as` from any narrower one.
    pub trait Cast {
        fn cast_u64(value: u64) -> Self;
        fn cast_i64(value: i64) -> Self;
        fn cast_f32(value: f32) -> Self;
        fn cast_f64(value: f64) -> Self;
    }
}

/// A [`Scalar`] or a [`Complex`] number: anything with `+`, `-`, `*` and `/`.
pub trait Number: Element + NumAssign + Debug + Display + Default + sealed::Sealed {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// Whether its arithmetic rounds, so that the order of a sum matters.
    const ROUNDS: bool = true;

    /// `self + other`, which wraps on integers in every build.
    fn plus(self, other: Self) -> Self;

    /// `self * other`, which wraps on integers in every build.
    fn times(self, other: Self) -> Self;

    /// The face of an operator on two of these.
    #[doc(hidden)]
    fn overload<Op: Arithmetic>() -> Fact {
        Fact::BuiltIn
    }
}

/// An integer or a floating-point number.
#[diagnostic::on_unimplemented(
    note = "`Scalar` is the integers up to 64 bits, `f16`, `bf16`, `f32` and `f64`; give a type parameter the bound `Scalar`, `Int` or `Float`"
)]
pub trait Scalar: Number + PartialOrd + NumCast + sealed::Cast {
    /// The unsigned integer of the same size.
    type Bits: Int<Bits = Self::Bits>;

    /// Whether this is a floating-point type.
    const IS_FLOAT: bool;
    /// Whether this type has negative values.
    const IS_SIGNED: bool;
    /// The least value: minus infinity, or `MIN`.
    const LOWEST: Self;
    /// The greatest value: infinity, or `MAX`.
    const HIGHEST: Self;

    /// `self as U`. `f16` and `bf16` convert through `f32`.
    fn to<U: Scalar>(self) -> U;

    /// `value as Self`, which is how generic code writes a literal: `T::of(0.5)`.
    #[inline(always)]
    fn of<U: Scalar>(value: U) -> Self {
        value.to()
    }

    /// The value's bits.
    fn to_bits(self) -> Self::Bits;

    /// The value with these bits.
    fn from_bits(bits: Self::Bits) -> Self;
}

/// An integer of up to 64 bits.
pub trait Int:
    Scalar<Accumulator = Self>
    + PrimInt
    + std::hash::Hash
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<usize>
    + ShrAssign<usize>
{
    /// The number of bits.
    const BITS: u32;

    /// `self + other`, wrapping round.
    fn wrapping_add(self, other: Self) -> Self;
    /// `self - other`, wrapping round.
    fn wrapping_sub(self, other: Self) -> Self;
    /// `self * other`, wrapping round.
    fn wrapping_mul(self, other: Self) -> Self;
}

/// `f16`, `bf16`, `f32` or `f64`.
pub trait Float:
    Scalar<Accumulator = <Self as Float>::Wide> + num_traits::Float + FloatConst
{
    /// The [`Accumulator`](Element::Accumulator), which is a `Float` too.
    type Wide: Float<Wide = Self::Wide>;

    /// `1 / sqrt(self)`, each step correctly rounded, so that every device gives the same bits.
    #[inline(always)]
    fn rsqrt(self) -> Self {
        Self::narrow(Self::Wide::ONE / num_traits::Float::sqrt(self.widen()))
    }

    /// [`rsqrt`](Self::rsqrt) within 2 units of the last place, by a GPU's one instruction. Like a
    /// transcendental function's, its last bits differ between devices.
    #[inline(always)]
    fn fast_rsqrt(self) -> Self {
        self.rsqrt()
    }

    /// The error function.
    #[inline(always)]
    fn erf(self) -> Self {
        crate::maths::by_width!(self, libm::erff, libm::erf)
    }
}

impl<T: Float> sealed::Sealed for Complex<T> {}

impl<T: Float> Number for Complex<T> {
    const ZERO: Self = Self::new(T::ZERO, T::ZERO);
    const ONE: Self = Self::new(T::ONE, T::ZERO);

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn overload<Op: Arithmetic>() -> Fact {
        Op::complex::<T>()
    }
}
