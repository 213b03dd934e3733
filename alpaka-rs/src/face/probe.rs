//! Probes, which carry types from a body that never runs to the code that reports them.

use alpaka_ir::syntax::{Fact, Function};
use std::marker::PhantomData;

use super::overload::Operands;
use crate::{Element, Param};

/// One instantiation of a device function, as a type.
pub trait Face: sealed::Sealed {
    /// Its syntax and facts.
    fn function() -> Function;
}

mod sealed {
    pub trait Sealed {}
}

struct Builder<F>(PhantomData<F>);

impl<F> sealed::Sealed for Builder<F> {}

impl<F: FnOnce() -> Function> Face for Builder<F> {
    fn function() -> Function {
        assert_eq!(size_of::<F>(), 0, "a face holds nothing but probes");
        // SAFETY: `face` was promised a closure of probes, which have no bytes and no invariant.
        unsafe { std::mem::zeroed::<F>()() }
    }
}

/// Gives the closure that builds a function a type that can be named.
///
/// # Safety
///
/// The closure captures only probes, and describes the function whose face calls this.
pub unsafe fn face<F: FnOnce() -> Function>(_: F) -> impl Face {
    Builder::<F>(PhantomData)
}

/// Makes the rest of a block unreachable, so that rustc checks its types and then drops it.
pub fn diverge() -> ! {
    unreachable!("the copy of a device function's body never runs")
}

/// A value of any type, for code that never runs.
pub fn any<T>() -> T {
    diverge()
}

/// A type that inference will settle.
pub struct Probe<T: ?Sized>(PhantomData<fn(*const T) -> *const T>);

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

#[allow(missing_docs, clippy::new_without_default)]
impl<T: ?Sized> Probe<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(_: &T) -> Self {
        Self::new()
    }

    pub fn place(self, place: &T) -> &T {
        place
    }

    pub fn references(self) -> Fact {
        Fact::References(leading_references(std::any::type_name::<T>()))
    }
}

/// Only its name shows whether a type parameter stands for a reference.
fn leading_references(mut name: &str) -> usize {
    let mut count = 0;
    while let Some(rest) = name.strip_prefix('&') {
        name = rest.strip_prefix("mut ").unwrap_or(rest);
        count += 1;
    }
    count
}

#[allow(missing_docs)]
impl<T> Probe<T> {
    pub fn value(self) -> T {
        any()
    }

    pub fn typed(self, value: T) -> T {
        value
    }

    pub fn call<R>(self, (result, _): (R, T)) -> R {
        result
    }

    pub fn callee(self) -> Fact
    where
        T: Face,
    {
        Fact::Callee(T::function)
    }

    pub fn layout(self) -> Fact
    where
        T: Param,
    {
        Fact::Type(T::param_layout())
    }

    pub fn constant(self, value: T) -> Fact
    where
        T: Element,
    {
        // SAFETY: the layout is the value's own.
        unsafe { constant(T::layout(), (&raw const value).cast()) }
    }
}

/// # Safety
///
/// `start` points to a value with this layout.
unsafe fn constant(layout: alpaka_ir::Type, start: *const u8) -> Fact {
    let leaves = layout.leaves().into_iter();
    // SAFETY: each leaf lies inside the value.
    let bits = leaves.map(|(offset, leaf)| unsafe { crate::launch::word(start, offset, leaf) });
    let bits = bits.collect();
    Fact::Constant(layout, bits)
}

#[allow(missing_docs)]
impl<T, const N: usize> Probe<[T; N]> {
    pub fn length(self) -> Fact {
        Probe::new().constant(N)
    }
}

#[allow(missing_docs)]
impl<A: ?Sized, B> Probe<(*const A, B)> {
    pub fn left(self, left: &A) -> &A {
        left
    }

    pub fn right(self, right: B) -> B {
        right
    }

    pub fn operator<Op>(self) -> Operands<Op, A, B> {
        Operands(PhantomData)
    }
}

#[allow(missing_docs)]
impl<A> Probe<(*const A, ())> {
    pub fn only(self, operand: A) -> A {
        operand
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_counted_through_type_parameters() {
        let count = |fact| match fact {
            Fact::References(count) => count,
            other => panic!("{other:?}"),
        };
        assert_eq!(count(Probe::<f32>::new().references()), 0);
        assert_eq!(count(Probe::<&mut &[&u8; 2]>::new().references()), 2);
        assert_eq!(count(Probe::<(&u8,)>::new().references()), 0);
        assert_eq!(count(Probe::<&*mut u8>::new().references()), 1);
    }
}
