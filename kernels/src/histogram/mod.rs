//! Counting values into bins.

mod bins;
mod device;
mod host;

use std::ops::RangeBounds;

use alpaka::{
    Acc, Element, Error, Function, Int, Queue, Result, Scalar, Span, SpanMut, View, ViewMut,
    device, kernel,
};

use bins::{FloatBins, IntegerBins};

/// The most bins, so that a bin's number fits a signed 32-bit lane even when rounded.
const MOST_BINS: usize = 1 << 30;

/// Cuts `range` into as many equal bins as `counts` has elements, and queues a count of the values in each.
///
/// A bin includes its lower edge. The last includes its upper edge if `range` does, as in `0.0..=1.0`. **NaN and
/// values outside `range` are counted nowhere**, so their number is the input's length less the sum of the counts.
///
/// Integers are binned exactly, and their range may be open, as in `..`. A float goes to bin
/// `(x - low) * (bins / (high - low))`, worked out in its accumulator type with the quotient rounded up, so a
/// value within rounding of an edge may fall on either side. Every device gives the same counts.
///
/// Fails if there are no bins or more than 2³⁰, or if the range is empty, reversed or not finite.
///
/// ```
/// use alpaka::prelude::*;
///
/// let mut counts = [0; 2];
/// alpaka_kernels::histogram(&Queue::cpu()?, &[0.1, 0.5, 0.9, 1.0, f32::NAN], 0.0..1.0, &mut counts)?;
/// assert_eq!(counts, [1, 2]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub fn histogram<'a, T: Scalar<Accumulator: Scalar>>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    range: impl RangeBounds<T>,
    counts: impl Into<SpanMut<'a, u64>>,
) -> Result<()> {
    let (input, counts) = (input.into(), counts.into());
    let (range, bins) = (
        (range.start_bound().cloned(), range.end_bound().cloned()),
        bin_count(&counts)?,
    );
    if const { T::IS_FLOAT } {
        return histogram_by(queue, input, counts, FloatBins::new(range, bins)?);
    }
    let even = IntegerBins::new(range, bins)?;
    match even.by_shifting() {
        Some(shifted) => histogram_by(queue, input, counts, shifted),
        None => histogram_by(queue, input, counts, even),
    }
}

/// Queues a count, for each element of `counts`, of the values that `bin_of` maps to its index.
///
/// A value that maps to no index of `counts` is counted nowhere. Fails if there are no bins or more than 2³⁰.
pub fn histogram_by<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    counts: impl Into<SpanMut<'a, u64>>,
    bin_of: impl Function<T, Output: Int>,
) -> Result<()> {
    let mut counts = counts.into();
    bin_count(&counts)?;
    queue.fill(&mut counts, 0)?;
    queue.launch(count_into_bins::<T, _>(input.into(), counts, bin_of))
}

fn bin_count(counts: &SpanMut<u64>) -> Result<u32> {
    match counts.len() {
        bins @ 1..=MOST_BINS => Ok(bins as u32),
        bins => Err(Error::invalid_input(format!(
            "a histogram needs from 1 to {MOST_BINS} bins, and its output has {bins}"
        ))),
    }
}

/// Adds to `counts`, which has from 1 to [`MOST_BINS`] elements.
#[kernel(unsafe)]
fn count_into_bins<T: Element, F: Function<T, Output: Int>>(
    acc: &Acc,
    input: View<T>,
    counts: ViewMut<u64>,
    bin_of: F,
) {
    if on_host!() {
        use std::slice::{from_raw_parts, from_raw_parts_mut};
        let _ = acc;
        // SAFETY: a view is a slice.
        let (input, counts) = unsafe {
            (
                from_raw_parts(input.as_ptr(), input.len()),
                from_raw_parts_mut(counts.as_mut_ptr(), counts.len()),
            )
        };
        host::count(input, counts, bin_of);
    } else {
        // SAFETY: it is called from a kernel.
        unsafe { device::count(acc, input, counts, bin_of) }
    }
}

/// `bin`, or `bins` if there is no such bin.
#[device]
fn slot<I: Int>(bin: I, bins: u32) -> u32 {
    // A negative bin becomes larger than any that exists.
    if I::BITS <= 32 {
        bin.to::<u32>().min(bins)
    } else {
        bin.to::<u64>().min(bins as u64) as u32
    }
}
