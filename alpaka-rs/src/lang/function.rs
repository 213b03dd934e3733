//! Functions that travel to a device as a kernel's argument.

use std::marker::PhantomData;
use std::mem::offset_of;

use crate::__private::{Face, Probe, any};
use crate::ir::Type;
use crate::{Element, device};

/// A function that a kernel takes as an argument, with the values that it needs.
///
/// [`closure!`](crate::closure) makes one from a closure. Several inputs come as one tuple.
///
/// ```
/// use alpaka::{Function, prelude::*};
///
/// #[derive(Clone, Copy, Element)]
/// struct Scale(f32);
///
/// #[device]
/// impl Function<f32> for Scale {
///     type Output = f32;
///
///     fn call(self, x: f32) -> f32 {
///         self.0 * x
///     }
/// }
///
/// let factor = 2.0f32;
/// assert_eq!(Scale(factor).call(3.0), closure!(|x: f32| factor * x).call(3.0));
/// ```
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of `{Input}` that a device can call",
    note = "wrap a closure in `closure!(…)`, with one parameter for each input, or write `#[device] impl Function<{Input}>` for a struct"
)]
pub trait Function<Input>: Element {
    /// What it returns.
    type Output: Element;

    /// Applies it.
    fn call(self, input: Input) -> Self::Output;
}

/// What [`closure!`](crate::closure) makes: the captured values `C`, the native face `N` and the face `F`.
pub struct Closure<Input, Output, C, N, F> {
    captured: C,
    native: PhantomData<N>,
    face: PhantomData<fn(Input) -> (Output, F)>,
}

/// The macro's promise, as a value so that the user's body stays outside any `unsafe` block.
pub struct SameBody(());

impl SameBody {
    /// # Safety
    ///
    /// It goes to [`Closure::new`] with two faces of one body.
    #[inline(always)]
    pub unsafe fn promised() -> Self {
        Self(())
    }
}

impl<Input, Output, C: Copy, N: Copy, F> Copy for Closure<Input, Output, C, N, F> {}

impl<Input, Output, C: Copy, N: Copy, F> Clone for Closure<Input, Output, C, N, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Input, Output, C, N, F> Closure<Input, Output, C, N, F> {
    /// Packs the captured values with both faces.
    #[inline(always)]
    pub fn new(
        _: Probe<Input>,
        captured: C,
        _native: N,
        _face: impl FnOnce(C, Input) -> F,
        _: SameBody,
    ) -> Self
    where
        N: Fn(C, Input) -> Output,
        F: Face,
    {
        const {
            assert!(
                size_of::<N>() == 0,
                "`closure!` captures only variables with lower-case names, outside nested macros"
            );
        }
        Self {
            captured,
            native: PhantomData,
            face: PhantomData,
        }
    }

    /// Stands first in the macro's output, so that the callee's bounds settle `Input` before rustc
    /// reads the body.
    pub fn expected(_: Probe<Input>) -> Self {
        any()
    }
}

impl<Input, Output, C, N: Fn(C, Input) -> Output, F: Face> Closure<Input, Output, C, N, F> {
    #[inline(always)]
    fn run(self, input: Input) -> Output {
        const { assert!(size_of::<N>() == 0) };
        // SAFETY: a closure that captures nothing has one value, with no bytes.
        let native: N = unsafe { std::mem::zeroed() };
        native(self.captured, input)
    }

    /// The face of the body, under the name by which device code finds it.
    #[allow(non_snake_case)]
    fn body__needs_the_device_attribute(_: C, _: Input) -> (Output, F) {
        any()
    }
}

// SAFETY: only the captured values have bytes, and they are elements.
unsafe impl<Input: 'static, Output: 'static, C: Element, N, F: 'static> Element
    for Closure<Input, Output, C, N, F>
where
    N: Copy + Send + Sync + 'static,
{
    crate::__own_accumulator!();

    fn layout() -> Type {
        Type::record::<Self>([("captured", offset_of!(Self, captured), C::layout())])
    }
}

#[device(unsafe)]
impl<Input: 'static, Output: Element, C: Element, N, F: Face + 'static> Function<Input>
    for Closure<Input, Output, C, N, F>
where
    N: Fn(C, Input) -> Output + Copy + Send + Sync + 'static,
{
    type Output = Output;

    fn call(self, input: Input) -> Output {
        if on_host!() {
            self.run(input)
        } else {
            Self::body(self.captured, input)
        }
    }
}
