//! Stream compaction and partition. Both keep the order of the elements.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod device;
mod host;

use alpaka::ops::Sum;
use alpaka::{
    Acc, Element, Error, Function, Queue, Result, Span, SpanMut, View, ViewMut, device, kernel,
};

use crate::output::fitted;
use crate::reduce::fetched;

/// Copies the elements for which `keep` holds to the start of `output`, waits, and returns their number.
///
/// The rest of `output` is unchanged. It may be shorter than `input`, but too short for the kept elements is
/// an error.
///
/// ```
/// use alpaka::prelude::*;
///
/// let (limit, mut large) = (2, [0; 5]);
/// let count = alpaka_kernels::compact(&Queue::cpu()?, &[3, 1, 4, 1, 5], &mut large, closure!(|x: i32| x > limit))?;
/// assert_eq!(large[..count], [3, 4, 5]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub fn compact<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    keep: impl Function<T, Output = bool>,
) -> Result<usize> {
    let input = input.into();
    compact_by(queue, input, input, output, keep)
}

/// As [`compact`], with no wait: the number goes to `count`, such as a [`DeviceScalar`](alpaka::DeviceScalar).
pub fn compact_into<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    count: impl Into<SpanMut<'a, usize>>,
    keep: impl Function<T, Output = bool>,
) -> Result<()> {
    let input = input.into();
    compact_by_into(queue, input, input, output, count, keep)
}

/// As [`compact`], but keeps `input[i]` where `keep` holds for `keys[i]`, which may be a flag.
pub fn compact_by<'a, T: Element, K: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    keys: impl Into<Span<'a, K>>,
    output: impl Into<SpanMut<'a, T>>,
    keep: impl Function<K, Output = bool>,
) -> Result<usize> {
    let (input, keys, output) = (input.into(), keys.into(), output.into());
    fetched(queue, |count| {
        compact_by_into(queue, input, keys, output, count, keep)
    })
}

/// As [`compact_by`], with no wait: the number goes to `count`.
pub fn compact_by_into<'a, T: Element, K: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    keys: impl Into<Span<'a, K>>,
    output: impl Into<SpanMut<'a, T>>,
    count: impl Into<SpanMut<'a, usize>>,
    keep: impl Function<K, Output = bool>,
) -> Result<()> {
    let (input, keys) = (input.into(), keys.into());
    if input.len() != keys.len() {
        return Err(Error::invalid_input(format!(
            "a compaction needs a key for each element, and has {} keys for {} elements",
            keys.len(),
            input.len()
        )));
    }
    let count = fitted("a count", count.into(), 1)?;
    if input.is_empty() {
        return queue.fill(count, 0);
    }
    queue.launch(select::<T, K, _, false>(
        input,
        keys,
        output.into(),
        count,
        keep,
    ))
}

/// Copies the elements for which `first` holds to `output`, and then the others. Waits, and returns the
/// number in the first part.
///
/// Fails if `output` is shorter than `input`.
pub fn partition<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    first: impl Function<T, Output = bool>,
) -> Result<usize> {
    let (input, output) = (input.into(), output.into());
    fetched(queue, |count| {
        partition_into(queue, input, output, count, first)
    })
}

/// As [`partition`], with no wait: the number goes to `count`.
pub fn partition_into<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    count: impl Into<SpanMut<'a, usize>>,
    first: impl Function<T, Output = bool>,
) -> Result<()> {
    let input = input.into();
    let output = fitted("a partition", output.into(), input.len())?;
    let mut count = fitted("a count", count.into(), 1)?;
    if input.is_empty() {
        return queue.fill(count, 0);
    }
    queue.launch(count_kept::<T, _>(input, &mut count, first))?;
    queue.launch(select::<T, T, _, true>(input, input, output, count, first))
}

#[kernel(unsafe)]
fn count_kept<K: Element, F: Function<K, Output = bool>>(
    acc: &Acc,
    keys: View<K>,
    count: ViewMut<usize>,
    keep: F,
) {
    if on_host!() {
        let _ = (acc, Sum);
        // SAFETY: a view is a slice, and the callers give a count.
        unsafe {
            *count.as_mut_ptr() =
                host::count(std::slice::from_raw_parts(keys.as_ptr(), keys.len()), keep)
        };
    } else {
        acc.reduce(keys, Sum, count, |_, key| keep.call(*key) as usize);
    }
}

/// A selection and its memory.
#[derive(Clone, Copy)]
struct Job<T, K, F> {
    /// `len` elements.
    input: *const T,
    /// `len` elements.
    keys: *const K,
    len: usize,
    keep: F,
    output: *mut T,
    /// The room for kept elements. In a partition the others follow, up to `len`.
    room: usize,
}

// SAFETY: it stands for slices of elements, and each thread keeps to its own part of the output.
unsafe impl<T: Element, K: Element, F: Element> Sync for Job<T, K, F> {}

/// `keys` is as long as `input`, and `count` has one element. For a partition, that holds the size of the
/// first part, and `output` is as long as `input` too.
#[kernel(unsafe)]
fn select<T: Element, K: Element, F: Function<K, Output = bool>, const PARTITION: bool>(
    acc: &Acc,
    input: View<T>,
    keys: View<K>,
    output: ViewMut<T>,
    count: ViewMut<usize>,
    keep: F,
) {
    let count = count.as_mut_ptr();
    // SAFETY: the callers have checked the lengths.
    unsafe {
        let job = Job {
            input: input.as_ptr(),
            keys: keys.as_ptr(),
            len: input.len(),
            keep,
            output: output.as_mut_ptr(),
            room: if PARTITION { *count } else { output.len() },
        };
        if on_host!() {
            let _ = acc;
            let kept = host::select::<T, K, F, PARTITION>(job);
            require_fit::<PARTITION>(kept, job.room);
            *count = kept;
        } else {
            device::select::<T, K, F, PARTITION>(acc, job, count);
        }
    }
}

#[device]
fn require_fit<const PARTITION: bool>(kept: usize, room: usize) {
    if PARTITION {
        assert!(
            kept == room,
            "the predicate of a partition held for {room} elements, and then for {kept}"
        );
    } else {
        assert!(
            kept <= room,
            "the output of a compaction is too short: it has {room} elements and needs {kept}"
        );
    }
}
