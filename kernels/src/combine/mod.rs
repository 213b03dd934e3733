//! Combining several arrays element by element.

mod device;
mod halves;
mod host;
mod tree;

use std::sync::atomic::{AtomicPtr, Ordering};

use alpaka::{Element, Error, Operator, Queue, Result, Span, SpanMut, cpu};
pub use device::{Join, combine_into};
pub use host::Combiner;
pub use tree::CombineTree;

/// Threads split the elements at multiples of this, so that they share no cache line.
const GRANULE: usize = 64;

fn require_len(input: usize, len: usize, wanted: usize) -> Result<()> {
    if len == wanted {
        return Ok(());
    }
    Err(Error::invalid_input(format!(
        "input {input} of a combine has {len} elements, but the output has {wanted}"
    )))
}

/// Sets each element of `out` to the combination of the elements of `inputs` at its index.
///
/// The order is that of [`CombineTree`] on every device, and each result is rounded to `T` once.
/// With no inputs the result is the operator's identity.
///
/// ```
/// use alpaka::prelude::*;
///
/// let (monday, tuesday, mut mean) = ([1.0f32, 4.0], [3.0, 8.0], [0.0; 2]);
/// alpaka_kernels::combine(&Queue::cpu()?, &[Span::from(&monday), Span::from(&tuesday)], &mut mean, Mean)?;
/// assert_eq!(mean, [2.0, 6.0]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub fn combine<'a, T: Element, O: Operator<T::Accumulator>>(
    queue: &Queue,
    inputs: &[Span<T>],
    out: impl Into<SpanMut<'a, T>>,
    operator: O,
) -> Result<()> {
    let out = out.into();
    for (index, input) in inputs.iter().enumerate() {
        require_len(index, input.len(), out.len())?;
    }
    if inputs.is_empty() {
        return queue.fill(out, T::narrow(operator.finish(operator.identity(), 0)));
    }
    if !queue.is_cpu() {
        return device::OnDevice {
            queue,
            inputs,
            operator,
        }
        .combine(out);
    }
    inputs
        .iter()
        .try_for_each(|input| input.as_slice().map(drop))?;
    let (combiner, out) = (Combiner::new::<T, O>(&operator), out.into_slice()?);
    // An atomic only so that the threads may share the pointer.
    let start = AtomicPtr::new(out.as_mut_ptr());
    cpu::for_each_range_weighted(out.len(), GRANULE, inputs.len(), |range| {
        let input = |index: usize| inputs[index].as_ptr().wrapping_add(range.start).cast();
        let out = start
            .load(Ordering::Relaxed)
            .wrapping_add(range.start)
            .cast();
        // SAFETY: the host reaches every input, the lengths are equal, the ranges are disjoint, and
        // `out` is borrowed apart from the inputs.
        unsafe { combiner.apply(inputs.len(), input, out, range.len(), Some(inputs.len())) }
    });
    Ok(())
}
