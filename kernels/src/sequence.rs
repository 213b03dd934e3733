//! Counting, and reordering by indices.

use alpaka::{
    Acc, Element, Int, Number, Queue, Result, Scalar, Span, SpanMut, View, ViewMut, device, kernel,
};

use crate::output::fitted;

/// Queues `output[i] = start + i`. Integers wrap, and `f16` and `bf16` are rounded once, from `f32`.
pub fn iota<'a, T: Scalar<Accumulator: Scalar>>(
    queue: &Queue,
    output: impl Into<SpanMut<'a, T>>,
    start: T,
) -> Result<()> {
    queue.launch(count_up::<T>(output.into(), start))
}

#[kernel]
fn count_up<T: Scalar<Accumulator: Scalar>>(acc: &Acc, output: ViewMut<T>, start: T) {
    // Before AVX-512, only 32-bit integers convert to floats a vector at a time.
    if T::IS_FLOAT && output.len() <= i32::MAX as usize {
        acc.for_each(output, |i, value| *value = advanced(start, i as i32));
    } else {
        acc.for_each(output, |i, value| *value = advanced(start, i));
    }
}

#[device]
fn advanced<T: Scalar<Accumulator: Scalar>, I: Int>(start: T, steps: I) -> T {
    T::narrow(start.widen().plus(steps.to()))
}

/// Queues `output[i] = input[indices[i]]`. The indices may be a permutation, or repeat and leave out elements.
///
/// Fails if `output` is shorter than `indices`. An index outside `input` is an error that names it, from this
/// call on `Cpu` and from the next wait elsewhere.
///
/// ```
/// use alpaka::prelude::*;
///
/// let mut output = [0.0; 3];
/// alpaka_kernels::gather(&Queue::cpu()?, &[0.5, 1.5, 2.5], &[2u32, 0, 1], &mut output)?;
/// assert_eq!(output, [2.5, 0.5, 1.5]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub fn gather<'a, T: Element, I: Int>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    indices: impl Into<Span<'a, I>>,
    output: impl Into<SpanMut<'a, T>>,
) -> Result<()> {
    let indices = indices.into();
    let output = fitted("a gather", output.into(), indices.len())?;
    queue.launch(gather_by::<T, I>(input.into(), indices, output))
}

#[kernel]
fn gather_by<T: Element, I: Int>(acc: &Acc, input: View<T>, indices: View<I>, output: ViewMut<T>) {
    acc.for_each((output, indices), |_, (value, index)| {
        *value = picked(input, *index);
    });
}

#[device]
fn picked<T: Element, I: Int>(input: View<T>, index: I) -> T {
    // A negative index becomes larger than any length.
    let (at, len) = (index.to::<usize>(), input.len());
    assert!(
        at < len,
        "index {index} is outside an input of {len} elements"
    );
    // SAFETY: the check above.
    unsafe { *input.get_unchecked(at) }
}
