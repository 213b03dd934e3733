//! Reducing each segment of a list.
//!
//! The host does not read the offsets, so the pieces of long segments are found by position: the input is cut
//! into *windows* as long as a piece, and at most two pieces start in each.

use alpaka::prelude::*;
use alpaka::{Error, Result};

use super::lines::{Line, NO_LINE, Pairwise, Sink, Source, fold_each, piece_len};

/// Reduces `input[offsets[k]..offsets[k + 1]]` into `out[k]`, for each `k`. The host does not wait.
///
/// Each result has the bits that [`reduce`](crate::reduce) gives for that segment alone. Segments may be
/// empty, and of any mix of lengths.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let mut sums = [0; 3];
/// reduce_segments(&Queue::cpu()?, &[1, 2, 3, 4, 5], &[0u32, 2, 2, 5], Sum, &mut sums)?;
/// assert_eq!(sums, [3, 0, 12]);
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// # Errors
///
/// Unless there is one offset more than there are outputs. If offsets decrease or lie outside the input; on a
/// device, possibly from the next wait.
pub fn reduce_segments<'a, T: Element, I: Int, O: Operator<T::Accumulator>>(
    queue: &Queue,
    input: impl Into<Span<'a, T>>,
    offsets: impl Into<Span<'a, I>>,
    op: O,
    out: impl Into<SpanMut<'a, T>>,
) -> Result<()> {
    run(queue, input.into(), offsets.into(), op, out.into())
}

fn run<T: Element, I: Int, O: Operator<T::Accumulator>>(
    queue: &Queue,
    input: Span<T>,
    offsets: Span<I>,
    op: O,
    mut out: SpanMut<T>,
) -> Result<()> {
    if offsets.len() != out.len() + 1 {
        return Err(Error::invalid_input(format!(
            "{} outputs need {} offsets, one more, but there are {}",
            out.len(),
            out.len() + 1,
            offsets.len()
        )));
    }
    let piece = piece_len::<T::Accumulator>(queue, input.len());
    if input.len() <= piece || out.is_empty() {
        let none = <&mut [T::Accumulator]>::default();
        return queue.launch(segments::<T, I, O>(input, offsets, op, piece, none, out));
    }
    let mut pieces = queue.scratch(2 * input.len().div_ceil(piece))?;
    queue.launch(segments::<T, I, O>(
        input,
        offsets,
        op,
        piece,
        &mut pieces,
        &mut out,
    ))?;
    queue.launch(pair_pieces::<T, I, O>(
        &pieces,
        offsets,
        (input.len(), piece),
        op,
        out,
    ))
}

/// Reduces the segments up to a piece's length, and then the pieces of the others.
#[kernel(unsafe)]
fn segments<T: Element, I: Int, O: Operator<T::Accumulator>>(
    acc: &Acc,
    input: View<T>,
    offsets: View<I>,
    op: O,
    piece: usize,
    pieces: ViewMut<T::Accumulator>,
    out: ViewMut<T>,
) {
    let total = input.len();
    let source = Source {
        first: input.as_ptr(),
        step: 1,
        dense: total,
    };
    let sink = Sink {
        out: out.as_mut_ptr(),
        pieces: pieces.as_mut_ptr(),
    };
    let (count, cut) = (out.len(), pieces.len());
    // SAFETY: each line is checked. Where offsets rise, which the host knows before it gets to the pieces, no
    // two lines have one place.
    unsafe {
        let whole = move |number: usize| {
            let (start, end) = bounds(offsets, number, total);
            let len = end - start;
            if len > piece {
                NO_LINE
            } else {
                Line {
                    start,
                    len,
                    place: number,
                    count: len,
                }
            }
        };
        let done = move |line: Line, total| sink.put(op, false, (line.place, line.count), total);
        fold_each::<T, O, true>(acc, source, op, (count, total / count.max(1)), whole, done);

        let part = move |number: usize| {
            let (window, is_first) = (number / 2 * piece, number.is_multiple_of(2));
            let probe = if is_first { window } else { window + piece - 1 };
            let segment = long_segment(offsets, probe, (total, piece));
            let index = window.saturating_sub(segment.start).div_ceil(piece);
            if index * piece >= segment.len || (segment.start <= window) != is_first {
                return NO_LINE;
            }
            let len = (segment.len - index * piece).min(piece);
            let place = segment.start / piece * 2 + index;
            Line {
                start: segment.start + index * piece,
                len,
                place,
                count: len,
            }
        };
        let done = move |line: Line, total| sink.put(op, true, (line.place, line.count), total);
        fold_each::<T, O, false>(acc, source, op, (cut, piece), part, done);
    }
}

/// Pairs the pieces of the long segment that starts in each window.
#[kernel(unsafe)]
fn pair_pieces<T: Element, I: Int, O: Operator<T::Accumulator>>(
    acc: &Acc,
    pieces: View<T::Accumulator>,
    offsets: View<I>,
    (total, piece): (usize, usize),
    op: O,
    out: ViewMut<T>,
) {
    let source = Source {
        first: pieces.as_ptr(),
        step: 1,
        dense: 0,
    };
    let sink = Sink {
        out: out.as_mut_ptr(),
        pieces: pieces.as_ptr().cast_mut(),
    };
    let line = move |window: usize| {
        let segment = long_segment(offsets, (window + 1) * piece - 1, (total, piece));
        if segment.len == 0 || segment.start < window * piece {
            return NO_LINE;
        }
        Line {
            start: 2 * window,
            len: segment.len.div_ceil(piece),
            ..segment
        }
    };
    let windows = pieces.len() / 2;
    // SAFETY: a long segment has at most twice as many pieces as it spans windows, and starts in only one.
    unsafe {
        let done = move |line: Line, total| sink.put(op, false, (line.place, line.count), total);
        fold_each::<_, _, false>(acc, source, Pairwise(op), (windows, 64), line, done);
    }
}

/// Where segment `number`, which exists, starts and ends.
#[device]
unsafe fn bounds<I: Int>(offsets: View<I>, number: usize, total: usize) -> (usize, usize) {
    // SAFETY: the caller's promise.
    let (start, end) = unsafe {
        (
            *offsets.get_unchecked(number),
            *offsets.get_unchecked(number + 1),
        )
    };
    assert!(
        start <= end,
        "a segment's offsets decrease, from {start} to {end}"
    );
    assert!(start >= I::ZERO, "offset {start} is negative");
    assert!(
        end.to::<u64>() <= total as u64,
        "offset {end} is past the end of an input of {total} elements"
    );
    (start.to(), end.to())
}

/// The segment that holds `position`, if it is longer than a piece. There is at least one segment.
#[device]
fn long_segment<I: Int>(offsets: View<I>, position: usize, (total, piece): (usize, usize)) -> Line {
    let (mut number, mut left) = (0, offsets.len() - 1);
    while left > 1 {
        let half = left / 2;
        if offsets[number + half].to::<usize>() <= position {
            number += half;
        }
        left -= half;
    }
    // SAFETY: the search stays below the last offset.
    let (start, end) = unsafe { bounds(offsets, number, total) };
    let len = end - start;
    if len > piece && (start..end).contains(&position) {
        Line {
            start,
            len,
            place: number,
            count: len,
        }
    } else {
        NO_LINE
    }
}
