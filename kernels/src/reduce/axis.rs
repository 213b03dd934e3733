//! Reducing along one axis.

use alpaka::prelude::*;
use alpaka::{Error, Result, raw};

use super::lines::{Line, Pairwise, Sink, Source, fold_each, piece_len};
use super::{columns, tiny};

/// The most axes that a result has, besides the one that is reduced.
const AXES: usize = 3;

/// Reduces each line of `input` along `axis` into one element of `out`. The host does not wait.
///
/// `out` has the input's shape without that axis, or with an extent of 1 along it. Each result has the bits
/// that [`reduce`](crate::reduce) gives for that line alone.
///
/// ```
/// use alpaka_kernels::prelude::*;
///
/// let queue = Queue::cpu()?;
/// let matrix = Span::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
/// let (mut columns, mut rows) = ([0; 3], [0; 2]);
/// reduce_axis(&queue, matrix, 0, Sum, &mut columns)?;
/// reduce_axis(&queue, matrix, 1, Max, &mut rows)?;
/// assert_eq!((columns, rows), ([5, 7, 9], [3, 6]));
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// # Errors
///
/// If there is no such axis, or `out` has another shape.
#[inline]
pub fn reduce_axis<'a, T: Element, O: Operator<T::Accumulator>, const D: usize, const E: usize>(
    queue: &Queue,
    input: impl Into<Span<'a, T, D>>,
    axis: usize,
    op: O,
    out: impl Into<SpanMut<'a, T, E>>,
) -> Result<()> {
    const { assert!(D <= AXES + 1, "an input has at most 4 dimensions") };
    run(queue, input.into(), axis, op, out.into())
}

fn run<T: Element, O: Operator<T::Accumulator>, const D: usize, const E: usize>(
    queue: &Queue,
    input: Span<T, D>,
    axis: usize,
    op: O,
    mut out: SpanMut<T, E>,
) -> Result<()> {
    let mut plan = Plan::new(
        (&input.shape(), &input.strides()),
        axis,
        (&out.shape(), &out.strides()),
    )?;
    plan.dense = if input.is_contiguous() {
        input.len()
    } else {
        0
    };
    plan.piece = piece_len::<T::Accumulator>(queue, input.len());
    if queue.is_cpu() && plan.step != 1 {
        plan.piece = columns::piece_len::<T::Accumulator>(&plan);
    }
    if plan.len <= plan.piece || plan.lines == 0 {
        let none = <&mut [T::Accumulator]>::default();
        return queue.launch(lines::<T, O, D, E>(input, plan, op, none, out));
    }
    plan.pieces = plan.len.div_ceil(plan.piece);
    let mut pieces = queue.scratch(plan.lines * plan.pieces)?;
    queue.launch(lines::<T, O, D, E>(input, plan, op, &mut pieces, &mut out))?;
    queue.launch(pair_pieces::<T, O, E>(&pieces, plan, op, out))
}

/// One axis of the result.
#[derive(Clone, Copy, Element)]
pub(super) struct Axis {
    pub(super) extent: usize,
    pub(super) input_stride: usize,
    pub(super) output_stride: usize,
}

/// Where the lines and their results lie.
#[derive(Clone, Copy, Element)]
pub(super) struct Plan {
    /// Innermost first, with neighbours merged where the strides allow, and padded with extents of 1.
    pub(super) axes: [Axis; AXES],
    pub(super) lines: usize,
    /// The elements in a line, and the distance between them.
    pub(super) len: usize,
    pub(super) step: usize,
    /// As in [`Source`].
    dense: usize,
    /// The length of a piece, and how many a line has.
    pub(super) piece: usize,
    pub(super) pieces: usize,
}

impl Plan {
    fn new(
        (shape, strides): (&[usize], &[usize]),
        axis: usize,
        (out_shape, out_strides): (&[usize], &[usize]),
    ) -> Result<Self> {
        if axis >= shape.len() {
            return Err(Error::invalid_input(format!(
                "there is no axis {axis} in an input of {} dimensions",
                shape.len()
            )));
        }
        let keeps = out_shape.len() == shape.len();
        let others = (0..shape.len()).filter(|each| *each != axis);
        let in_output = |each: usize| each - usize::from(!keeps && each > axis);
        let fits = if keeps {
            out_shape[axis] == 1
        } else {
            out_shape.len() + 1 == shape.len()
        };
        if !fits
            || others
                .clone()
                .any(|each| shape[each] != out_shape[in_output(each)])
        {
            let wanted: Vec<usize> = others.map(|each| shape[each]).collect();
            return Err(Error::invalid_input(format!(
                "reducing shape {shape:?} along axis {axis} gives shape {wanted:?}, but the output has shape {out_shape:?}"
            )));
        }
        let single = Axis {
            extent: 1,
            input_stride: 0,
            output_stride: 0,
        };
        let (mut axes, mut used) = ([single; AXES], 0);
        for each in others.rev().filter(|each| shape[*each] != 1) {
            let next = Axis {
                extent: shape[each],
                input_stride: strides[each],
                output_stride: out_strides[in_output(each)],
            };
            match axes[..used].last_mut() {
                Some(inner) if inner.runs_into(next) => inner.extent *= next.extent,
                _ => (axes[used], used) = (next, used + 1),
            }
        }
        Ok(Self {
            axes,
            lines: out_shape.iter().product(),
            len: shape[axis],
            step: strides[axis],
            dense: 0,
            piece: 0,
            pieces: 1,
        })
    }
}

impl Axis {
    fn runs_into(self, outer: Self) -> bool {
        self.extent * self.input_stride == outer.input_stride
            && self.extent * self.output_stride == outer.output_stride
    }
}

#[device]
impl Plan {
    /// The distances of line `number` from the start of the input, and of its result from that of the output.
    pub(super) fn locate(&self, number: usize) -> (usize, usize) {
        let axes = self.axes;
        if number < axes[0].extent {
            return (
                number * axes[0].input_stride,
                number * axes[0].output_stride,
            );
        }
        let (_, start, place) =
            raw::unrolled(AXES, (number, 0, 0), |(rest, start, place), each| {
                let (axis, extent) = (axes[each], axes[each].extent.max(1));
                let at = if each + 1 == AXES {
                    rest
                } else {
                    rest % extent
                };
                (
                    rest / extent,
                    start + at * axis.input_stride,
                    place + at * axis.output_stride,
                )
            });
        (start, place)
    }

    /// Piece `index` of line `number`.
    pub(super) fn line(&self, number: usize, index: usize) -> Line {
        let ((start, place), skipped) = (self.locate(number), index * self.piece);
        Line {
            start: start + skipped * self.step,
            len: (self.len - skipped).min(self.piece),
            place: if self.pieces > 1 {
                number * self.pieces + index
            } else {
                place
            },
            count: self.len,
        }
    }
}

/// Reduces each line, or each piece if the lines are cut.
#[kernel(unsafe)]
fn lines<T: Element, O: Operator<T::Accumulator>, const D: usize, const E: usize>(
    acc: &Acc,
    input: View<T, D>,
    plan: Plan,
    op: O,
    pieces: ViewMut<T::Accumulator>,
    out: ViewMut<T, E>,
) {
    let source = Source {
        first: input.as_ptr(),
        step: plan.step,
        dense: plan.dense,
    };
    let sink = Sink {
        out: out.as_mut_ptr(),
        pieces: pieces.as_mut_ptr(),
    };
    // SAFETY: the plan was made for these views.
    unsafe { fold_lines(acc, source, plan, op, sink) }
}

/// The part of [`lines`] that is compiled once for all numbers of dimensions.
#[device(unsafe)]
unsafe fn fold_lines<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    source: Source<T>,
    plan: Plan,
    op: O,
    sink: Sink<T>,
) {
    let is_cut = plan.pieces > 1;
    // SAFETY: the caller's promise that the plan fits the source and the sink.
    unsafe {
        if on_host!() {
            if plan.step != 1 {
                return columns::fold_all(source, &plan, op, sink);
            }
            if const { O::COMMUTATIVE } && tiny::applies::<T::Accumulator>(&plan) {
                return tiny::fold_all(source, &plan, op, sink);
            }
        }
        let line = move |task: usize| {
            if is_cut {
                let lines = plan.lines.max(1);
                plan.line(task % lines, task / lines)
            } else {
                plan.line(task, 0)
            }
        };
        let done = move |line: Line, total| sink.put(op, is_cut, (line.place, line.count), total);
        let tasks = (plan.lines * plan.pieces, plan.len.min(plan.piece));
        fold_each::<T, O, true>(acc, source, op, tasks, line, done);
    }
}

#[kernel(unsafe)]
fn pair_pieces<T: Element, O: Operator<T::Accumulator>, const E: usize>(
    acc: &Acc,
    pieces: View<T::Accumulator>,
    plan: Plan,
    op: O,
    out: ViewMut<T, E>,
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
    let line = move |number: usize| Line {
        start: number * plan.pieces,
        len: plan.pieces,
        place: plan.locate(number).1,
        count: plan.len,
    };
    // SAFETY: the plan was made for these views.
    unsafe {
        let done = move |line: Line, total| sink.put(op, false, (line.place, line.count), total);
        fold_each::<_, _, false>(
            acc,
            source,
            Pairwise(op),
            (plan.lines, plan.pieces),
            line,
            done,
        );
    }
}
