//! The number traits for Rust's own types.

use super::{Float, Int, Number, Scalar, sealed};
use crate::{__own_accumulator, Element};
use alpaka_ir::{Primitive, Type};

macro_rules! primitive {
    ($ty:ident, $primitive:ident, $from_float:ident) => {
        // SAFETY: a number, of which every bit pattern is a value.
        unsafe impl Element for $ty {
            __own_accumulator!();

            fn layout() -> Type {
                Type::Primitive(Primitive::$primitive)
            }
        }

        impl sealed::Sealed for $ty {}

        impl sealed::Cast for $ty {
            primitive!(@cast cast_u64 u64, cast_i64 i64);
            primitive!(@$from_float cast_f32 f32, cast_f64 f64);
        }
    };
    (@cast $($name:ident $from:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $from) -> Self {
            value as Self
        }
    )*};
    // The same as `as`, which on x86 LLVM does lane by lane.
    (@saturate $($name:ident $from:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $from) -> Self {
            let end = Self::MAX as $from + 1.0;
            let fits = if Self::IS_SIGNED { value.abs() < end } else { (value >= 0.0) & (value < end) };
            if fits {
                // SAFETY: its integer part is in range.
                unsafe { value.to_int_unchecked() }
            } else if value.is_nan() {
                0
            } else if value > 0.0 {
                Self::MAX
            } else {
                Self::MIN
            }
        }
    )*};
}

/// Binary methods that call an inherent method or an operator's.
macro_rules! forward {
    ($($name:ident = $target:path),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            $target(self, other)
        }
    )*};
}
pub(super) use forward;

macro_rules! integers {
    ($($ty:ident: $primitive:ident, $bits:ident, $cast:ident;)*) => {$(
        primitive!($ty, $primitive, saturate);

        impl Number for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const ROUNDS: bool = false;
            forward!(plus = $ty::wrapping_add, times = $ty::wrapping_mul);
        }

        impl Scalar for $ty {
            type Bits = $bits;
            const IS_FLOAT: bool = false;
            const IS_SIGNED: bool = $ty::MIN != 0;
            const LOWEST: Self = $ty::MIN;
            const HIGHEST: Self = $ty::MAX;

            #[inline(always)]
            fn to<U: Scalar>(self) -> U {
                U::$cast(self as _)
            }

            #[inline(always)]
            fn to_bits(self) -> $bits {
                self as $bits
            }

            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                bits as Self
            }
        }

        impl Int for $ty {
            const BITS: u32 = $ty::BITS;
            forward!(
                wrapping_add = $ty::wrapping_add,
                wrapping_sub = $ty::wrapping_sub,
                wrapping_mul = $ty::wrapping_mul
            );
        }
    )*};
}

const _: () = assert!(usize::BITS == 64, "alpaka-rs needs a 64-bit target");

integers! {
    u8: U8, u8, cast_u64;
    u16: U16, u16, cast_u64;
    u32: U32, u32, cast_u64;
    u64: U64, u64, cast_u64;
    usize: U64, usize, cast_u64;
    i8: I8, u8, cast_i64;
    i16: I16, u16, cast_i64;
    i32: I32, u32, cast_i64;
    i64: I64, u64, cast_i64;
    isize: I64, usize, cast_i64;
}

/// The traits of a floating-point type, whose accumulator `$cast` takes.
macro_rules! float {
    ($ty:ident, $bits:ident, $cast:ident, $zero:expr, $one:expr) => {
        impl Number for $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            forward!(plus = std::ops::Add::add, times = std::ops::Mul::mul);
        }

        impl Scalar for $ty {
            type Bits = $bits;
            const IS_FLOAT: bool = true;
            const IS_SIGNED: bool = true;
            const LOWEST: Self = $ty::NEG_INFINITY;
            const HIGHEST: Self = $ty::INFINITY;

            #[inline(always)]
            fn to<U: Scalar>(self) -> U {
                U::$cast(self.widen())
            }

            #[inline(always)]
            fn to_bits(self) -> $bits {
                $ty::to_bits(self)
            }

            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                $ty::from_bits(bits)
            }
        }

        impl Float for $ty {
            type Wide = <$ty as Element>::Accumulator;
        }
    };
}
pub(super) use float;

primitive!(f32, F32, cast);
primitive!(f64, F64, cast);
float!(f32, u32, cast_f32, 0.0, 1.0);
float!(f64, u64, cast_f64, 0.0, 1.0);
