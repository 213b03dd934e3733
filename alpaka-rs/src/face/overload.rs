//! Finds out whether an operator is overloaded.
//!
//! A face calls `(&&&operands).__overload()`. Method lookup peels the references off one by one, so
//! it takes the first of the three traits here that applies.

use alpaka_ir::syntax::{Fact, Function};
use std::marker::PhantomData;

use crate::Number;

/// The operators that device code can overload, named after their traits.
#[allow(missing_docs)]
pub mod op {
    use alpaka_ir::syntax::Fact;

    /// An operator that [`Number`](crate::Number) promises.
    pub trait Arithmetic {
        /// What it does to complex numbers of `T`.
        fn complex<T: crate::Float>() -> Fact;
    }

    macro_rules! arithmetic {
        ($($name:ident)*) => {$(
            pub struct $name;

            impl Arithmetic for $name {
                fn complex<T: crate::Float>() -> Fact {
                    type C<T> = crate::Complex<T>;
                    Fact::Callee(<C<T> as super::Overloads<$name, C<T>>>::function)
                }
            }
        )*};
    }
    arithmetic!(Add Sub Mul Div AddAssign SubAssign MulAssign DivAssign);

    pub struct Neg;
    pub struct Index;
    pub struct IndexMut;
}

/// The face of an operator's `impl`.
///
/// # Safety
///
/// The function is the method of that `impl`.
pub unsafe trait Overloads<Op, Right> {
    /// Its syntax and facts.
    fn function() -> Function;
}

macro_rules! through_references {
    ($($op:ident for $reference:ty),*) => {$(
        // SAFETY: indexing looks through references, and so does the lowering.
        unsafe impl<T: Overloads<op::$op, I>, I> Overloads<op::$op, I> for $reference {
            fn function() -> Function {
                T::function()
            }
        }
    )*};
}
through_references!(Index for &T, Index for &mut T, IndexMut for &mut T);

pub struct Operands<Op, A: ?Sized, B>(pub(super) PhantomData<(Op, B, A)>);

/// The operands have a `#[device] impl`.
pub trait ByImpl {
    #[doc(hidden)]
    fn __overload(&self) -> Fact;
}

impl<Op, A: Overloads<Op, B>, B> ByImpl for &&Operands<Op, A, B> {
    fn __overload(&self) -> Fact {
        Fact::Callee(A::function)
    }
}

/// The operands are numbers, which may turn out to be complex.
pub trait ByNumber {
    #[doc(hidden)]
    fn __overload(&self) -> Fact;
}

impl<Op: op::Arithmetic, N: Number> ByNumber for &Operands<Op, N, N> {
    fn __overload(&self) -> Fact {
        N::overload::<Op>()
    }
}

/// The operator is Rust's own, or the lowering will say that it is not.
pub trait ByRust {
    #[doc(hidden)]
    fn __overload(&self) -> Fact {
        Fact::BuiltIn
    }
}

impl<Op, A: ?Sized, B> ByRust for Operands<Op, A, B> {}
