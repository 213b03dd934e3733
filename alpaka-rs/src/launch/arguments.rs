//! From a kernel's arguments on the host to its parameters.

use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use crate::ir::{Primitive, Type};
use crate::{Access, Element, Error, Result};

/// The most views that one kernel takes.
const MOST_VIEWS: usize = 64;

/// A type that a kernel takes as a parameter: an [`Element`], a view, or a struct of those.
///
/// # Safety
///
/// [`param_layout`](Self::param_layout) is the type's true layout, with every field that device code names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to a device",
    label = "not a number, an `Element` or a view",
    note = "a kernel takes a `Vec`, a slice or a buffer as `View<T>` or `ViewMut<T>`",
    note = "put `#[derive(Clone, Copy, Element)]` on a struct of your own, or the bound `Element`, `Scalar`, `Int` or `Float` on a type parameter"
)]
pub unsafe trait Param: Sized {
    /// Where its numbers and pointers lie.
    fn param_layout() -> Type;
}

#[diagnostic::do_not_recommend]
// SAFETY: an element's layout is true.
unsafe impl<T: Element> Param for T {
    fn param_layout() -> Type {
        T::layout()
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: it is one address.
        unsafe impl<T: Element> Param for $pointer {
            fn param_layout() -> Type {
                Type::Pointer { to: Box::new(T::layout()), frozen: false }
            }
        }
    )*};
}
pointers!(*const T, *mut T);

/// What the host passes for a kernel's parameter `P`, such as `&Buffer<T>` for `View<T>`.
///
/// # Safety
///
/// All memory that the parameter reaches is listed in `accesses`, and borrowed for `'a`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}` as `{P}`",
    note = "pass `&data` for a `View` and `&mut data` for a `ViewMut`, where `data` is a buffer, a slice or a `Vec` with the same element type and dimensions"
)]
pub unsafe trait Arg<'a, P> {
    /// Makes the parameter.
    fn bind(self, accesses: &mut Accesses<'a>) -> P;
}

/// The memory that one launch touches.
pub struct Accesses<'a> {
    list: [MaybeUninit<Access<'a>>; MOST_VIEWS],
    /// It may pass the list's length, which [`as_slice`](Self::as_slice) reports.
    len: usize,
}

impl<'a> Accesses<'a> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        let list = [const { MaybeUninit::uninit() }; MOST_VIEWS];
        Self { list, len: 0 }
    }

    /// Adds an access.
    #[inline(always)]
    pub fn push(&mut self, access: Access<'a>) {
        if let Some(slot) = self.list.get_mut(self.len) {
            slot.write(access);
        }
        self.len += 1;
    }

    #[inline(always)]
    pub(super) fn as_slice(&self) -> Result<&[Access<'a>]> {
        let list = self
            .list
            .get(..self.len)
            .ok_or_else(|| too_many(self.len))?;
        // SAFETY: `push` wrote each of these.
        Ok(unsafe { list.assume_init_ref() })
    }
}

#[cold]
fn too_many(views: usize) -> Error {
    Error::invalid_input(format!(
        "a kernel takes at most {MOST_VIEWS} views, not {views}"
    ))
}

/// A list of arguments or parameters, which `()` ends.
pub struct Cons<Head, Tail>(pub Head, pub Tail);

// SAFETY: these are its fields.
unsafe impl<Head: Param, Tail: Param> Param for Cons<Head, Tail> {
    fn param_layout() -> Type {
        Type::record::<Self>([
            ("head", offset_of!(Self, 0), Head::param_layout()),
            ("tail", offset_of!(Self, 1), Tail::param_layout()),
        ])
    }
}

/// An argument that is its own parameter.
pub struct Plain<P>(P);

/// The bound is here so that a parameter which lacks it is reported at its own type.
#[inline(always)]
pub fn plain<P: Element>(argument: P) -> Plain<P> {
    Plain(argument)
}

/// An argument for the parameter `P`.
pub struct Bound<A, P>(A, PhantomData<P>);

impl<A, P> Bound<A, P> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(argument: A) -> Self {
        Self(argument, PhantomData)
    }
}

/// Arguments whose parameters' types are known.
pub trait Arguments<'a> {
    type Params: Param;

    fn into_params(self, accesses: &mut Accesses<'a>) -> Self::Params;
}

impl Arguments<'_> for () {
    type Params = ();

    #[inline(always)]
    fn into_params(self, _: &mut Accesses<'_>) {}
}

impl<P: Element> Arguments<'_> for Plain<P> {
    type Params = P;

    #[inline(always)]
    fn into_params(self, _: &mut Accesses<'_>) -> P {
        self.0
    }
}

impl<'a, A: Arg<'a, P>, P: Param> Arguments<'a> for Bound<A, P> {
    type Params = P;

    #[inline(always)]
    fn into_params(self, accesses: &mut Accesses<'a>) -> P {
        self.0.bind(accesses)
    }
}

impl<'a, Head: Arguments<'a>, Tail: Arguments<'a>> Arguments<'a> for Cons<Head, Tail> {
    type Params = Cons<Head::Params, Tail::Params>;

    #[inline(always)]
    fn into_params(self, accesses: &mut Accesses<'a>) -> Self::Params {
        Cons(self.0.into_params(accesses), self.1.into_params(accesses))
    }
}

/// The bits of the primitive at `offset` from `start`, zero-extended.
///
/// # Safety
///
/// There is such a primitive.
#[inline]
pub(crate) unsafe fn word(start: *const u8, offset: usize, leaf: Primitive) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        let at = start.add(offset);
        match (leaf, leaf.size()) {
            (Primitive::Address, _) => at.cast::<*const u8>().read().expose_provenance() as u64,
            (_, 1) => at.read().into(),
            (_, 2) => at.cast::<u16>().read().into(),
            (_, 4) => at.cast::<u32>().read().into(),
            _ => at.cast::<u64>().read(),
        }
    }
}
