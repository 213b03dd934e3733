//! Applying a function to the elements of one or more inputs.

use alpaka::prelude::*;
use alpaka::{Dim, Rank, Result};

/// Writes `f` of the inputs' elements at each position to `out`. The host does not wait.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let queue = Queue::cpu()?;
/// let (a, x, y, mut z) = (2.0f32, [1.0f32, 2.0], [10.0f32, 20.0], [0.0; 2]);
/// map(&queue, (&x, &y), closure!(|x, y| a * x + y), &mut z)?;
/// assert_eq!(z, [12.0, 24.0]);
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes differ or `f` fails; on a device, possibly from the next wait.
#[inline]
pub fn map<'a, V, F: Function<V>, const N: usize, const D: usize>(
    queue: &Queue,
    inputs: impl Inputs<'a, V, N, D>,
    f: F,
    out: impl Into<SpanMut<'a, F::Output, D>>,
) -> Result<()> {
    inputs.map(queue, f, out.into())
}

/// `N` inputs of one shape, with `D` dimensions, whose elements at one position make a `V`.
///
/// One input is anything that converts into a [`Span`], such as `&buffer`. Two to six are a tuple of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an algorithm's input",
    note = "pass `&data`, where `data` is a buffer, a slice or a `Vec`, or a tuple of two to six of those"
)]
pub trait Inputs<'a, V, const N: usize, const D: usize> {
    /// The number of positions, and the same inputs.
    #[doc(hidden)]
    fn counted(self) -> (usize, impl Inputs<'a, V, N, D>);

    #[doc(hidden)]
    fn map<F: Function<V>>(self, queue: &Queue, f: F, out: SpanMut<'a, F::Output, D>)
    -> Result<()>;

    #[doc(hidden)]
    fn map_reduce<F, O, R>(self, queue: &Queue, f: F, op: O, out: SpanMut<'_, R>) -> Result<()>
    where
        F: Function<V>,
        R: Element<Accumulator = <F::Output as Element>::Accumulator>,
        O: Operator<R::Accumulator>;
}

macro_rules! inputs {
    ($($count:literal: $($name:ident $ty:ident $source:ident),*;)*) => {$(
        #[allow(unused_parens, clippy::double_parens)]
        impl<'a, $($ty: Element, $source: Into<Span<'a, $ty, D>>,)* const D: usize>
            Inputs<'a, ($($ty),*), $count, D> for ($($source),*)
        where
            Dim<D>: Rank<D>,
        {
            #[inline]
            fn counted(self) -> (usize, impl Inputs<'a, ($($ty),*), $count, D>) {
                let ($($name),*) = self;
                $(let $name: Span<'a, $ty, D> = $name.into();)*
                ([$($name.len()),*][0], ($($name),*))
            }

            #[inline]
            fn map<F>(self, queue: &Queue, f: F, out: SpanMut<'a, F::Output, D>) -> Result<()>
            where
                F: Function<($($ty),*)>,
            {
                #[kernel]
                fn map<$($ty: Element,)* F: Function<($($ty),*)>, const D: usize>(
                    acc: &Acc,
                    $($name: View<$ty, D>,)*
                    f: F,
                    out: ViewMut<F::Output, D>,
                ) where
                    Dim<D>: Rank<D>,
                {
                    acc.for_each((out, $($name),*), |_, (out, $($name),*)| {
                        *out = f.call(($(*$name),*));
                    });
                }
                let ($($name),*) = self;
                queue.launch(map::<$($ty,)* F, D>($($name.into(),)* f, out))
            }

            #[inline]
            fn map_reduce<F, O, R>(self, queue: &Queue, f: F, op: O, out: SpanMut<'_, R>) -> Result<()>
            where
                F: Function<($($ty),*)>,
                R: Element<Accumulator = <F::Output as Element>::Accumulator>,
                O: Operator<R::Accumulator>,
            {
                #[kernel]
                fn reduce<$($ty: Element,)* F, O, R, const D: usize>(
                    acc: &Acc,
                    $($name: View<$ty, D>,)*
                    f: F,
                    op: O,
                    out: ViewMut<R>,
                ) where
                    Dim<D>: Rank<D>,
                    F: Function<($($ty),*)>,
                    R: Element<Accumulator = <F::Output as Element>::Accumulator>,
                    O: Operator<R::Accumulator>,
                {
                    acc.reduce(($($name,)*), op, out, |_, ($($name,)*)| f.call(($(*$name),*)));
                }
                let ($($name),*) = self;
                queue.launch(reduce::<$($ty,)* F, O, R, D>($($name.into(),)* f, op, out))
            }
        }
    )*};
}

inputs! {
    1: a A SA;
    2: a A SA, b B SB;
    3: a A SA, b B SB, c C SC;
    4: a A SA, b B SB, c C SC, e E SE;
    5: a A SA, b B SB, c C SC, e E SE, g G SG;
    6: a A SA, b B SB, c C SC, e E SE, g G SG, h H SH;
}
