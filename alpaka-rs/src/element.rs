//! What buffers hold.

use crate::Complex;
use alpaka_ir::Type;
use std::mem::offset_of;

/// Plain data that can live in a buffer, or be a kernel's argument, on any device.
///
/// Numbers, `bool`, and arrays and tuples of elements are elements. Derive it for a struct:
///
/// ```
/// #[derive(Clone, Copy, alpaka::Element)]
/// struct Particle {
///     position: [f32; 3],
///     charge: f32,
/// }
/// ```
///
/// # Safety
///
/// Implement it only with the derive. [`layout`](Self::layout) must be the type's true layout, and
/// hold no pointer; any values of its fields, zeros among them, must make a valid value of the type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data, so it cannot go to a device",
    label = "not an `Element`",
    note = "put `#[derive(Clone, Copy, Element)]` on a struct of your own, or the bound `Element`, `Scalar`, `Int` or `Float` on a type parameter",
    note = "a kernel takes a `Vec`, a slice or a buffer as `View<T>` or `ViewMut<T>`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// What reductions combine this type in: `f32` for `f16` and `bf16`, and else the type itself.
    type Accumulator: Element<Accumulator = Self::Accumulator>;

    /// Converts to the accumulator, exactly.
    fn widen(self) -> Self::Accumulator;

    /// Converts from the accumulator, rounding to the nearest value and ties to even.
    fn narrow(total: Self::Accumulator) -> Self;

    /// Where the type's numbers lie.
    fn layout() -> Type;
}

/// The items of an [`Element`] that is its own accumulator.
#[doc(hidden)]
#[macro_export]
macro_rules! __own_accumulator {
    () => {
        type Accumulator = Self;

        #[inline(always)]
        fn widen(self) -> Self {
            self
        }

        #[inline(always)]
        fn narrow(total: Self) -> Self {
            total
        }
    };
}

// SAFETY: `false` is zero.
unsafe impl Element for bool {
    __own_accumulator!();

    fn layout() -> Type {
        Type::Primitive(alpaka_ir::Primitive::Bool)
    }
}

// SAFETY: an array is its elements, end to end.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    __own_accumulator!();

    fn layout() -> Type {
        Type::Array(Box::new(T::layout()), N)
    }
}

macro_rules! records {
    ($(<$($param:ident),*> $ty:ty { $($field:tt: $of:ident),* })*) => {$(
        // SAFETY: every field is public, is an element, and is listed.
        unsafe impl<$($param: Element),*> Element for $ty {
            __own_accumulator!();

            fn layout() -> Type {
                Type::record::<Self>([$((stringify!($field), offset_of!(Self, $field), $of::layout())),*])
            }
        }
    )*};
}

records! {
    <> () {}
    <A> (A,) { 0: A }
    <A, B> (A, B) { 0: A, 1: B }
    <A, B, C> (A, B, C) { 0: A, 1: B, 2: C }
    <A, B, C, D> (A, B, C, D) { 0: A, 1: B, 2: C, 3: D }
    <A, B, C, D, E> (A, B, C, D, E) { 0: A, 1: B, 2: C, 3: D, 4: E }
    <A, B, C, D, E, F> (A, B, C, D, E, F) { 0: A, 1: B, 2: C, 3: D, 4: E, 5: F }
    <T> Complex<T> { re: T, im: T }
}

// SAFETY: it has no bytes.
unsafe impl<T: Send + Sync + 'static> Element for std::marker::PhantomData<T> {
    __own_accumulator!();

    fn layout() -> Type {
        Type::record::<Self>([])
    }
}
