//! Prefix scans.
//!
//! Every device evaluates the order that [`Scan`] documents: `host` with a thread per chunk of tiles, and
//! `device` with a block per tile.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod device;
mod host;

use alpaka::{Acc, Element, Operator, Queue, Result, Span, SpanMut, View, ViewMut, device, kernel};

use crate::output::fitted;

/// The elements that are scanned among themselves before the tree's prefix joins them.
const GROUP: usize = 4;
/// The elements under one tree.
const TILE: usize = 4096;

/// A prefix scan, with its operator and initial value.
///
/// ```
/// use alpaka::prelude::*;
/// use alpaka_kernels::Scan;
///
/// let queue = Device::from_env()?.queue()?;
/// let mut offsets = queue.upload(&[3u32, 1, 4, 1])?;
/// Scan::exclusive(Sum).initial(100).in_place(&queue, &mut offsets)?;
/// assert_eq!(queue.download(&offsets)?, [100, 103, 104, 108]);
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// The operator need not be commutative. Each output goes through [`Operator::finish`] with the number of
/// inputs in it, so [`Mean`](alpaka::ops::Mean) gives running means.
///
/// # Order
///
/// Floats get the same bits on every device, thread count and SIMD level, and an output does not depend on
/// how many elements follow it.
///
/// 1. A group of 4 elements gives the values `a`, `ab`, `(ab)c` and `(ab)(cd)`.
/// 2. A tile is 1024 groups under a tree of neighbouring pairs. A left child has its parent's prefix, and a
///    right child has that prefix combined with the left child's total.
/// 3. A tile's prefix is the previous tile's, combined with that tile's total. The first is the identity
///    combined with the initial value.
/// 4. An inclusive output is its group's prefix combined with its value from step 1. An exclusive one is the
///    inclusive output before it or, first in a group, the prefix.
#[derive(Clone, Copy, Debug, Element)]
pub struct Scan<A, O> {
    op: O,
    initial: A,
    exclusive: bool,
}

impl<A: Element, O: Operator<A>> Scan<A, O> {
    /// A scan whose output `i` combines the inputs up to and including `i`.
    pub fn inclusive(op: O) -> Self {
        Self {
            op,
            initial: op.identity(),
            exclusive: false,
        }
    }

    /// A scan whose output `i` combines the inputs before `i`.
    pub fn exclusive(op: O) -> Self {
        Self {
            exclusive: true,
            ..Self::inclusive(op)
        }
    }

    /// Puts `initial` before the first input, in place of the identity.
    #[must_use]
    pub fn initial(self, initial: A) -> Self {
        Self { initial, ..self }
    }

    /// Queues the scan of `input` into the start of `output`. Fails if `output` is shorter.
    pub fn run<'a, T: Element<Accumulator = A>>(
        self,
        queue: &Queue,
        input: impl Into<Span<'a, T>>,
        output: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        let input = input.into();
        let output = fitted("a scan", output.into(), input.len())?;
        queue.launch(scan::<T, O>(self, input, output))
    }

    /// Queues the scan of `data`, which its result replaces.
    pub fn in_place<'a, T: Element<Accumulator = A>>(
        self,
        queue: &Queue,
        data: impl Into<SpanMut<'a, T>>,
    ) -> Result<()> {
        queue.launch(scan_in_place::<T, O>(self, data.into()))
    }
}

/// Makes `output[i]` the combination of `input[..=i]`. [`Scan`] has the other forms.
pub fn inclusive_scan<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    op: impl Operator<T::Accumulator>,
) -> Result<()> {
    Scan::inclusive(op).run(queue, input, output)
}

/// Makes `output[i]` the combination of `input[..i]`. [`Scan`] has the other forms.
pub fn exclusive_scan<'a, T: Element>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    output: impl Into<SpanMut<'a, T>>,
    op: impl Operator<T::Accumulator>,
) -> Result<()> {
    Scan::exclusive(op).run(queue, input, output)
}

#[kernel]
fn scan<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    scan: Scan<T::Accumulator, O>,
    input: View<T>,
    output: ViewMut<T>,
) {
    let len = input.len().min(output.len());
    // SAFETY: both views have that many elements.
    unsafe { run(acc, scan, input.as_ptr(), output.as_mut_ptr(), len) }
}

#[kernel]
fn scan_in_place<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    scan: Scan<T::Accumulator, O>,
    data: ViewMut<T>,
) {
    let start = data.as_mut_ptr();
    // SAFETY: the view has that many elements.
    unsafe { run(acc, scan, start.cast_const(), start, data.len()) }
}

/// A scan and its memory: `len` elements at `input` and at `output`, which are the same or do not overlap.
#[derive(Clone, Copy)]
struct Job<T, O> {
    op: O,
    exclusive: bool,
    input: *const T,
    output: *mut T,
    len: usize,
}

// SAFETY: it stands for two slices of elements, and each thread keeps to its own part of the output.
unsafe impl<T: Element, O: Element> Sync for Job<T, O> {}

/// # Safety
///
/// The memory is as [`Job`] says.
#[device(unsafe)]
unsafe fn run<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    scan: Scan<T::Accumulator, O>,
    input: *const T,
    output: *mut T,
    len: usize,
) {
    let (op, exclusive) = (scan.op, scan.exclusive);
    let job = Job {
        op,
        exclusive,
        input,
        output,
        len,
    };
    // This turns a sum's initial −0 into +0, after which the signs of zeros in the tree cannot matter.
    let initial = op.combine(op.identity(), scan.initial);
    // SAFETY: the caller's promise.
    unsafe {
        if on_host!() {
            let _ = acc;
            host::scan(job, initial);
        } else {
            device::scan(acc, job, initial);
        }
    }
}

/// Step 1 of the order.
#[device]
fn scan_group<A: Element>(x: [A; GROUP], join: impl Fn(A, A) -> A) -> [A; GROUP] {
    let [a, b, c, d] = x;
    let pair = join(a, b);
    [a, pair, join(pair, c), join(pair, join(c, d))]
}

/// Step 4 of the order, before [`Operator::finish`].
#[device]
fn group_outputs<A: Element>(
    prefix: A,
    scanned: [A; GROUP],
    exclusive: bool,
    join: impl Fn(A, A) -> A,
) -> [A; GROUP] {
    let x = scanned.map(|value| join(prefix, value));
    if exclusive {
        [prefix, x[0], x[1], x[2]]
    } else {
        x
    }
}
