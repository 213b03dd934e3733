//! Counting, and reordering by indices.

use alpaka::{
    Acc, Element, Int, Number, Queue, Result, Scalar, Span, SpanMut, View, ViewMut, cpu, device,
    kernel,
};

use crate::output::fitted;
use crate::vectors::Shared;

/// The indices that `Cpu` checks at once.
const BATCH: usize = 64;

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

/// `output` is as long as `indices`.
#[kernel(unsafe)]
fn gather_by<T: Element, I: Int>(acc: &Acc, input: View<T>, indices: View<I>, output: ViewMut<T>) {
    if on_host!() {
        use std::slice::{from_raw_parts, from_raw_parts_mut};
        let (_, target) = (acc, Shared(output.as_mut_ptr()));
        cpu::for_each_range(indices.len(), BATCH, move |range| {
            // SAFETY: the range lies inside both, and is this thread's.
            let (indices, output) = unsafe {
                (
                    from_raw_parts(indices.as_ptr().add(range.start), range.len()),
                    from_raw_parts_mut(target.at(range.start), range.len()),
                )
            };
            gather_range(input, indices, output);
        });
    } else {
        acc.for_each((output, indices), |_, (value, index)| {
            *value = picked(input, *index);
        });
    }
}

/// Checks a batch of indices in vectors, and then follows them unchecked.
#[inline(always)]
fn gather_range<T: Element, I: Int>(input: View<T>, indices: &[I], output: &mut [T]) {
    // As bits, a negative index is above this too.
    let end = I::Bits::of(input.len().min(I::HIGHEST.to()));
    let mut done = 0;
    for (indices, output) in indices
        .as_chunks::<BATCH>()
        .0
        .iter()
        .zip(output.as_chunks_mut::<BATCH>().0)
    {
        let mut greatest = I::Bits::ZERO;
        for index in indices {
            greatest = greatest.max(index.to_bits());
        }
        if greatest >= end {
            break;
        }
        for (indices, output) in indices
            .as_chunks::<4>()
            .0
            .iter()
            .zip(output.as_chunks_mut::<4>().0)
        {
            // SAFETY: the check above. Four values make one store.
            *output = indices.map(|index| unsafe { *input.get_unchecked(index.to::<usize>()) });
        }
        done += BATCH;
    }
    for (value, index) in output[done..].iter_mut().zip(&indices[done..]) {
        *value = picked(input, *index);
    }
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
