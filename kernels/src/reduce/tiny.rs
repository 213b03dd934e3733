//! Reducing rows of a few elements on the host, with a row in each lane of a vector.

use alpaka::prelude::*;
use alpaka::{cpu, raw};

use super::axis::Plan;
use super::lines::{Sink, Source};

/// Threads split the rows at multiples of this, so that they share no cache line of the output.
const GRANULE: usize = 64;

/// Whether the rows, and their results, follow each other with no gaps, and have a length that is compiled.
pub(super) fn applies<A: raw::Order>(plan: &Plan) -> bool {
    let rows = plan.axes[0];
    let dense = (rows.extent, rows.input_stride, rows.output_stride) == (plan.lines, plan.len, 1);
    dense && matches!(plan.len, 2 | 3 | 4 | 8) && plan.len <= A::LANES
}

/// Reduces every row.
///
/// # Safety
///
/// The plan fits the source and the sink, it [`applies`], and the operator is commutative.
pub(super) unsafe fn fold_all<T: Element, O: Operator<T::Accumulator>>(
    source: Source<T>,
    plan: &Plan,
    op: O,
    sink: Sink<T>,
) {
    let len = plan.len;
    cpu::for_each_range_weighted(
        plan.lines,
        GRANULE,
        len,
        #[inline(always)]
        move |rows| {
            let (source, sink) = (&source, &sink);
            macro_rules! rows_of {
                ($len:literal) => {
                    for row in rows {
                        // SAFETY: the row and its result exist.
                        unsafe {
                            let values = source.first.add(row * $len).cast::<[T; $len]>().read();
                            let total = raw::fold_short::<_, O, 8>(
                                op,
                                $len,
                                #[inline(always)]
                                |index| values[index.min($len - 1)].widen(),
                            );
                            sink.put(op, false, (row, $len), total);
                        }
                    }
                };
            }
            match len {
                2 => rows_of!(2),
                3 => rows_of!(3),
                4 => rows_of!(4),
                _ => rows_of!(8),
            }
        },
    );
}
