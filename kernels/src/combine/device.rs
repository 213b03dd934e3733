//! Element-wise combination by kernels, one join of the tree a launch.

use std::ops::Range;

use alpaka::prelude::*;
use alpaka::{Result, Scratch};

use super::CombineTree;

/// Says that a result is not final, where a kernel takes the count for [`Operator::finish`].
const PARTIAL: usize = 0;

#[device]
fn conclude<U: Element, O: Operator<U::Accumulator>>(
    operator: O,
    total: U::Accumulator,
    count: usize,
) -> U {
    U::narrow(if count == PARTIAL {
        total
    } else {
        operator.finish(total, count)
    })
}

#[kernel]
fn join<
    L: Element,
    R: Element<Accumulator = L::Accumulator>,
    U: Element<Accumulator = L::Accumulator>,
    O: Operator<L::Accumulator>,
>(
    acc: &Acc,
    operator: O,
    left: View<L>,
    right: View<R>,
    out: ViewMut<U>,
    count: usize,
) {
    acc.for_each((left, right, out), |_, (left, right, out)| {
        *out = conclude::<U, O>(
            operator,
            operator.combine(left.widen(), right.widen()),
            count,
        );
    });
}

#[kernel]
fn finish_alone<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    operator: O,
    input: View<T>,
    out: ViewMut<T>,
) {
    acc.for_each((input, out), |_, (input, out)| {
        *out = conclude::<T, O>(operator, input.widen(), 1)
    });
}

#[kernel]
fn join_in_place<T: Element, O: Operator<T::Accumulator>>(
    acc: &Acc,
    operator: O,
    total: ViewMut<T>,
    other: View<T>,
    other_first: bool,
    count: usize,
) {
    acc.for_each((total, other), |_, (total, other)| {
        let (left, right) = if other_first {
            (*other, *total)
        } else {
            (*total, *other)
        };
        *total = conclude::<T, O>(
            operator,
            operator.combine(left.widen(), right.widen()),
            count,
        );
    });
}

/// One join of a tree that is evaluated elsewhere, such as over a network.
#[derive(Clone, Copy, Debug, Default)]
pub struct Join {
    /// Whether the other input is the left one.
    pub other_first: bool,
    /// The number of inputs of the whole tree, if this join is its top.
    pub finish: Option<usize>,
}

/// Replaces each element of `total` by its combination with that of `other`, on `queue`'s device.
pub fn combine_into<'a, T: Element, O: Operator<T::Accumulator>>(
    queue: &Queue,
    total: impl Into<SpanMut<'a, T>>,
    other: impl Into<Span<'a, T>>,
    operator: O,
    join: Join,
) -> Result<()> {
    let (total, other) = (total.into(), other.into());
    super::require_len(1, other.len(), total.len())?;
    queue.launch(join_in_place(
        operator,
        total,
        other,
        join.other_first,
        join.finish.unwrap_or(PARTIAL),
    ))
}

pub(super) struct OnDevice<'a, T, O> {
    pub queue: &'a Queue,
    pub inputs: &'a [Span<'a, T>],
    pub operator: O,
}

impl<'a, T: Element, O: Operator<T::Accumulator>> OnDevice<'a, T, O> {
    pub fn combine(&self, out: SpanMut<T>) -> Result<()> {
        match self.inputs {
            [input] => self.queue.launch(finish_alone(self.operator, input, out)),
            inputs => self.join(0..inputs.len(), out, inputs.len()),
        }
    }

    /// Combines a subtree of two or more inputs. Its left side is never the smaller.
    fn join<U: Element<Accumulator = T::Accumulator>>(
        &self,
        subtree: Range<usize>,
        out: SpanMut<U>,
        count: usize,
    ) -> Result<()> {
        let Self {
            queue,
            inputs,
            operator,
        } = *self;
        let [left, right] = CombineTree::new(inputs.len()).split(subtree);
        match (left.len(), right.len()) {
            (1, _) => queue.launch(join(
                operator,
                inputs[left.start],
                inputs[right.start],
                out,
                count,
            )),
            (_, 1) => queue.launch(join(
                operator,
                &self.partial(left)?,
                inputs[right.start],
                out,
                count,
            )),
            _ => queue.launch(join(
                operator,
                &self.partial(left)?,
                &self.partial(right)?,
                out,
                count,
            )),
        }
    }

    fn partial(&self, subtree: Range<usize>) -> Result<Scratch<'a, T::Accumulator>> {
        let mut partial = self.queue.scratch(self.inputs[0].len())?;
        self.join(subtree, (&mut partial).into(), PARTIAL)?;
        Ok(partial)
    }
}
