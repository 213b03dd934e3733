//! Reducing whole inputs to one value.

use alpaka::prelude::*;
use alpaka::{Dim, Rank, Result};

use crate::Inputs;

/// Combines the elements of `input` with `op`, and waits for the result.
///
/// It has the same bits on every device. That of no elements is the operator's identity.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let x = queue.upload(&[3.0f32, -1.0, 4.0])?;
/// assert_eq!(reduce(&queue, &x, Sum)?, 6.0);
/// assert_eq!(dot(&queue, &x, &x)?, 26.0);
///
/// let limit = 0.0f32;
/// assert_eq!(map_reduce(&queue, &x, closure!(|x| (x > limit) as u64), Sum)?, 2);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[inline]
pub fn reduce<'a, T: Element, O: Operator<T::Accumulator>, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
    op: O,
) -> Result<T>
where
    Dim<D>: Rank<D>,
{
    fetched(queue, |out| {
        reduce_into::<T, O, T, D>(queue, input, op, out)
    })
}

/// As [`reduce`], but leaves the result in `out`, such as a [`DeviceScalar`], with no wait.
///
/// `out` has the input's type, or its accumulator: an `f32` keeps a sum of `f16` unrounded.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// #[kernel]
/// fn step(acc: &Acc, scale: ScalarView<f32>, r: ViewMut<f32>, norm2: ViewMut<f32>) {
///     let scale = scale.get();
///     acc.reduce(r, Sum, norm2, |_, r| {
///         *r /= scale;
///         *r * *r
///     });
/// }
///
/// let queue = Device::from_env()?.queue()?;
/// let mut r = queue.upload(&[2.0f32, 4.0])?;
/// let (mut largest, mut norm2) = (DeviceScalar::zero(&queue)?, DeviceScalar::zero(&queue)?);
/// reduce_into(&queue, &r, Max, &mut largest)?;
/// queue.launch(step(&largest, &mut r, &mut norm2))?;
/// assert_eq!(norm2.get(&queue)?, 1.25); // the only wait
/// # Ok::<(), alpaka::Error>(())
/// ```
#[inline]
pub fn reduce_into<'a, 'b, T, O, R, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
    op: O,
    out: impl Into<SpanMut<'b, R>>,
) -> Result<()>
where
    Dim<D>: Rank<D>,
    T: Element,
    O: Operator<T::Accumulator>,
    R: Element<Accumulator = T::Accumulator>,
{
    Inputs::<T, 1, D>::map_reduce(input.into(), queue, Unchanged, op, out.into())
}

/// Combines, with `op`, `f` of the elements at each position of one or more [`Inputs`], and waits for the result.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let (x, y) = (queue.upload(&[1.0f32, 5.0, 3.0])?, queue.upload(&[2.0f32, 1.0, 3.0])?);
/// let (mut z, a) = (queue.zeros(3)?, 2.0f32);
///
/// map(&queue, (&x, &y), closure!(|x, y| a * x + y), &mut z)?;
/// assert_eq!(reduce(&queue, &z, Max)?, 11.0);
///
/// // A tuple of operators gives several results in one pass.
/// let gap = closure!(|x: f32, y: f32| ((x - y).abs(), (x != y) as u64));
/// assert_eq!(map_reduce(&queue, (&x, &y), gap, (Max, Sum))?, (4.0, 2));
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// # Errors
///
/// If the inputs' shapes differ, or `f` or `op` fails.
#[inline]
pub fn map_reduce<'a, V, F, O, const N: usize, const D: usize>(
    queue: &Queue,
    inputs: impl Inputs<'a, V, N, D>,
    f: F,
    op: O,
) -> Result<F::Output>
where
    F: Function<V>,
    O: Operator<<F::Output as Element>::Accumulator>,
{
    fetched(queue, |out| inputs.map_reduce(queue, f, op, out))
}

/// As [`map_reduce`], but leaves the result in `out`, as [`reduce_into`] does.
#[inline]
pub fn map_reduce_into<'a, 'b, V, F, O, R, const N: usize, const D: usize>(
    queue: &Queue,
    inputs: impl Inputs<'a, V, N, D>,
    f: F,
    op: O,
    out: impl Into<SpanMut<'b, R>>,
) -> Result<()>
where
    F: Function<V>,
    R: Element<Accumulator = <F::Output as Element>::Accumulator>,
    O: Operator<R::Accumulator>,
{
    inputs.map_reduce(queue, f, op, out.into())
}

/// The sum of the products of `x` and `y`, for which the host waits.
///
/// Halves are multiplied as `f32`. Complex numbers are not conjugated.
///
/// # Errors
///
/// If the shapes differ.
#[inline]
pub fn dot<'a, T: Number<Accumulator: Number>, const D: usize>(
    queue: &Queue,
    x: impl Into<Span<'a, T, D>>,
    y: impl Into<Span<'a, T, D>>,
) -> Result<T>
where
    Dim<D>: Rank<D>,
{
    fetched(queue, |out| dot_into::<T, T, D>(queue, x, y, out))
}

/// As [`dot`], but leaves the result in `out`, as [`reduce_into`] does.
#[inline]
pub fn dot_into<'a, 'b, T, R, const D: usize>(
    queue: &Queue,
    x: impl Into<Span<'a, T, D>>,
    y: impl Into<Span<'a, T, D>>,
    out: impl Into<SpanMut<'b, R>>,
) -> Result<()>
where
    Dim<D>: Rank<D>,
    T: Number<Accumulator: Number>,
    R: Element<Accumulator = T::Accumulator>,
{
    Inputs::<(T, T), 2, D>::map_reduce((x.into(), y.into()), queue, Times, Sum, out.into())
}

/// Gives `write` a place for one value on the queue's device, and returns what it wrote there.
#[inline(always)]
pub(crate) fn fetched<R: Element>(
    queue: &Queue,
    write: impl FnOnce(SpanMut<'_, R>) -> Result<()>,
) -> Result<R> {
    // SAFETY: all-zero bytes are a valid element.
    let mut result: [R; 1] = [unsafe { std::mem::zeroed() }];
    let mut lent = None;
    write(if queue.is_cpu() {
        (&mut result).into()
    } else {
        lent.insert(queue.scratch::<R>(1)?).into()
    })?;
    if let Some(lent) = &lent {
        queue.copy(lent, &mut result)?;
    }
    Ok(result[0])
}

#[derive(Clone, Copy, Element)]
struct Unchanged;

#[device]
impl<T: Element> Function<T> for Unchanged {
    type Output = T;

    fn call(self, value: T) -> T {
        value
    }
}

#[derive(Clone, Copy, Element)]
struct Times;

#[device]
impl<T: Number<Accumulator: Number>> Function<(T, T)> for Times {
    type Output = T::Accumulator;

    fn call(self, (x, y): (T, T)) -> T::Accumulator {
        x.widen().times(y.widen())
    }
}
