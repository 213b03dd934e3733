//! Several reductions in one pass.

use alpaka::prelude::*;
use alpaka::{Dim, Rank, Result};

use super::whole::{fetched, map_reduce_into};

/// The least element, the greatest and the sum, in one pass, for which the host waits.
///
/// For any other set of results, give [`map_reduce`](crate::map_reduce) a tuple of operators.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let (queue, x) = (Queue::cpu()?, [2.0f32, 4.0, 4.0, 6.0]);
/// assert_eq!(min_max_sum(&queue, &x)?, (2.0, 6.0, 16.0));
/// assert_eq!(mean_variance(&queue, &x)?, MeanVariance { mean: 4.0, variance: 2.0 });
/// # Ok::<(), alpaka::Error>(())
/// ```
#[inline]
pub fn min_max_sum<'a, T: Scalar<Accumulator: Scalar>, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
) -> Result<(T, T, T)>
where
    Dim<D>: Rank<D>,
{
    let (min, max, sum) = fetched(queue, |out| min_max_sum_into(queue, input, out))?;
    Ok((T::narrow(min), T::narrow(max), T::narrow(sum)))
}

/// As [`min_max_sum`], but leaves the accumulators in `out`, such as a [`DeviceScalar`], with no wait.
#[inline]
pub fn min_max_sum_into<'a, 'b, T, A, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
    out: impl Into<SpanMut<'b, (A, A, A)>>,
) -> Result<()>
where
    Dim<D>: Rank<D>,
    T: Scalar<Accumulator = A>,
    A: Scalar<Accumulator = A>,
{
    map_reduce_into::<T, _, _, _, 1, D>(queue, input.into(), Thrice, (Min, Max, Sum), out)
}

#[derive(Clone, Copy, Element)]
struct Thrice;

#[device]
impl<T: Element> Function<T> for Thrice {
    type Output = (T::Accumulator, T::Accumulator, T::Accumulator);

    fn call(self, value: T) -> Self::Output {
        (value.widen(), value.widen(), value.widen())
    }
}

/// The result of [`mean_variance`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub struct MeanVariance<T> {
    /// The sum over the count.
    pub mean: T,
    /// The mean of the squared distances from the mean. Multiply by `n / (n - 1)` for a sample's variance.
    pub variance: T,
}

/// The mean and the variance, in one pass, for which the host waits. Both are NaN if there is no element.
///
/// It sums distances from a typical element, so a mean that is far from zero costs no accuracy. Halves
/// give `f32`.
#[inline]
pub fn mean_variance<'a, T: Float, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
) -> Result<MeanVariance<T::Wide>>
where
    Dim<D>: Rank<D>,
{
    fetched(queue, |out| mean_variance_into(queue, input, out))
}

/// As [`mean_variance`], but leaves the result in `out`, such as a [`DeviceScalar`], with no wait.
#[inline]
pub fn mean_variance_into<'a, 'b, T: Float, const D: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
    out: impl Into<SpanMut<'b, MeanVariance<T::Wide>>>,
) -> Result<()>
where
    Dim<D>: Rank<D>,
{
    queue.launch(moments::<T, D>(input.into(), out.into()))
}

#[kernel]
fn moments<T: Float, const D: usize>(
    acc: &Acc,
    input: View<T, D>,
    out: ViewMut<MeanVariance<T::Wide>>,
) where
    Dim<D>: Rank<D>,
{
    let centre = typical(input);
    acc.reduce(input, About(centre), out, |_, value| {
        let distance = (*value).widen() - centre;
        MeanVariance {
            mean: distance,
            variance: distance * distance,
        }
    });
}

/// The median of three medians of three scattered elements, or else zero. It is far from the mean only if four
/// of the nine are.
#[device]
fn typical<T: Float, const D: usize>(input: View<T, D>) -> T::Wide {
    if input.is_empty() {
        return T::Wide::ZERO;
    }
    let shape = input.shape();
    let sample = |number: usize| {
        let at: [usize; D] = std::array::from_fn(|axis| {
            // Steps of the golden ratio, in 16 bits, fall in with no period of the data.
            let fraction = (number + 1) * (axis + 1) * 40_503 % (1 << 16);
            let position =
                (shape[axis].wrapping_mul(fraction) >> 16) + number * (shape[axis] >> 16).min(1);
            position.min(shape[axis] - 1)
        });
        input[at].widen()
    };
    let three = |first: usize| median(sample(first), sample(first + 1), sample(first + 2));
    let centre = median(three(0), three(3), three(6));
    if centre * T::Wide::ZERO == T::Wide::ZERO {
        centre
    } else {
        T::Wide::ZERO
    }
}

#[device]
fn median<T: Float>(a: T, b: T, c: T) -> T {
    let (low, high) = (if a < b { a } else { b }, if b < a { a } else { b });
    let capped = if c < high { c } else { high };
    if low < capped { capped } else { low }
}

/// Sums distances from a centre, and their squares, in the fields that they end up as.
#[derive(Clone, Copy, Element)]
struct About<T>(T);

#[device]
impl<T: Float> Operator<MeanVariance<T>> for About<T> {
    const COMMUTATIVE: bool = true;

    fn identity(self) -> MeanVariance<T> {
        MeanVariance {
            mean: T::ZERO,
            variance: T::ZERO,
        }
    }

    fn combine(self, left: MeanVariance<T>, right: MeanVariance<T>) -> MeanVariance<T> {
        MeanVariance {
            mean: left.mean + right.mean,
            variance: left.variance + right.variance,
        }
    }

    fn finish(self, sums: MeanVariance<T>, count: usize) -> MeanVariance<T> {
        let (offset, square) = (sums.mean / T::of(count), sums.variance / T::of(count));
        let variance = square - offset * offset;
        MeanVariance {
            mean: self.0 + offset,
            variance: if variance < T::ZERO {
                T::ZERO
            } else {
                variance
            },
        }
    }
}
