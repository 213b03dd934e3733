//! Reducing many lines of one input, each in the order that it would have alone.
//!
//! A line that is too long for one thread or warp is cut into *pieces*, whose totals a second launch pairs.

use alpaka::cpu;
use alpaka::prelude::*;
use alpaka::raw::{self, Order};

/// The longest lines that one thread folds in its registers: on the host, and on a device.
const SHORT_ON_HOST: usize = 128;
const SHORT_ON_DEVICE: usize = 16;
/// The warps in a block.
const WARPS: usize = 8;

/// The length of the pieces that keep `queue`'s device busy with `total` elements in all.
pub(super) fn piece_len<A: Element>(queue: &Queue, total: usize) -> usize {
    let (tasks, least) = match queue.is_cpu() {
        true => (4 * cpu::threads(), 8 * A::TILE),
        false => (16 << 10, A::TILE),
    };
    (total / tasks).next_power_of_two().max(least)
}

/// Pairs the totals of pieces.
#[derive(Clone, Copy, Element)]
pub(super) struct Pairwise<O>(pub(super) O);

#[device]
impl<A, O: Operator<A>> Operator<A> for Pairwise<O> {
    fn identity(self) -> A {
        self.0.identity()
    }

    fn combine(self, left: A, right: A) -> A {
        self.0.combine(left, right)
    }
}

/// Some elements of the input, and what becomes of their total.
#[derive(Clone, Copy, Element)]
pub(super) struct Line {
    /// The distance of its first element from the input's.
    pub(super) start: usize,
    pub(super) len: usize,
    /// Which output or piece it is, or [`NOWHERE`].
    pub(super) place: usize,
    /// The elements that the total stands for.
    pub(super) count: usize,
}

/// The place of a line that is left out.
pub(super) const NOWHERE: usize = usize::MAX;
/// A line that is left out.
pub(super) const NO_LINE: Line = Line {
    start: 0,
    len: 0,
    place: NOWHERE,
    count: 0,
};

/// The memory that lines lie in.
#[derive(Clone, Copy)]
pub(super) struct Source<T> {
    pub(super) first: *const T,
    /// The distance between the elements of a line, which is 1 on the host.
    pub(super) step: usize,
    /// So many elements from the first on belong to the input, with no gaps.
    pub(super) dense: usize,
}

// SAFETY: it stands for a shared borrow of elements.
unsafe impl<T: Element> Sync for Source<T> {}

/// Calls `done(line, its total)` for `line(0)` to `line(lines - 1)`, whose lengths are about `typical`.
/// `SHORT` compiles the host's code for short lines.
///
/// # Safety
///
/// Each line lies inside the source. All threads of the launch call this.
#[device(unsafe)]
pub(super) unsafe fn fold_each<T: Element, O: Operator<T::Accumulator>, const SHORT: bool>(
    acc: &Acc,
    source: Source<T>,
    op: O,
    (lines, typical): (usize, usize),
    line: impl Fn(usize) -> Line + Sync,
    done: impl Fn(Line, T::Accumulator) + Sync,
) {
    if on_host!() {
        let _ = acc;
        // A short line costs about as much as this many more elements.
        cpu::for_each_range_weighted(lines, 1, typical + 32, move |range| {
            let source = &source;
            for number in range {
                let line = line(number);
                let Line { start, len, .. } = line;
                // SAFETY: a short line is read up to the next power of two, which is inside the dense part.
                let total = unsafe {
                    if const { SHORT && O::COMMUTATIVE }
                        && raw::is_short::<T::Accumulator, O, SHORT_ON_HOST>(len)
                        && start + 2 * len <= source.dense
                    {
                        let value = |index| source.first.add(start + index).read().widen();
                        raw::fold_short::<_, O, SHORT_ON_HOST>(op, len, value)
                    } else {
                        fold_dense(*source, op, start, len)
                    }
                };
                if line.place != NOWHERE {
                    done(line, total);
                }
            }
        });
    } else if raw::prefers_contiguous() {
        // A block is one of a CPU's threads, and takes whole lines.
        let batch = lines.div_ceil(256).max(1);
        raw::for_each_block(acc, lines.div_ceil(batch), 1, |block| {
            let source = &source;
            let count = if raw::thread() == 0 { batch } else { 0 };
            for number in block * batch..lines.min(block * batch + count) {
                raw::guard(|| {
                    let line = line(number);
                    let value = |index: usize| {
                        source
                            .first
                            .add(line.start + index * source.step)
                            .read()
                            .widen()
                    };
                    let total = raw::fold_alone(op, 0, line.len, &value);
                    if line.place != NOWHERE {
                        done(line, total);
                    }
                });
            }
        });
    } else {
        // Each lane looks after one line, and the warp gangs up on those that are not short.
        let warp = raw::warp_size();
        let batch = if typical <= 2 * SHORT_ON_DEVICE {
            warp
        } else {
            1
        };
        let work = |block: usize| {
            let (own, warps) = (raw::thread() / warp, raw::threads() / warp);
            for turn in (own..WARPS).step_by(warps.max(1)) {
                let number = (block * WARPS + turn) * batch + raw::lane();
                let mut mine = NO_LINE;
                if (raw::lane() < batch) & (number < lines) {
                    raw::guard(|| mine = line(number));
                }
                let total = fold_lanes(source, op, mine);
                if mine.place != NOWHERE {
                    raw::guard(|| done(mine, total));
                }
            }
        };
        raw::for_each_block(acc, lines.div_ceil(WARPS * batch), WARPS * warp, work);
    }
}

/// The total of each lane's own `line`.
#[device(unsafe faces)]
unsafe fn fold_lanes<T: Element, O: Operator<T::Accumulator>>(
    source: Source<T>,
    op: O,
    line: Line,
) -> T::Accumulator {
    let at =
        |start: usize, index: usize| source.first.add(start + index * source.step).read().widen();
    let short = raw::is_short::<T::Accumulator, O, SHORT_ON_DEVICE>(line.len);
    let mut total = op.identity();
    if O::COMMUTATIVE && short {
        let value = |index: usize| at(line.start, index.min(line.len - 1));
        raw::guard(|| {
            total = raw::fold_short::<T::Accumulator, O, SHORT_ON_DEVICE>(op, line.len, value)
        });
    }
    let mut waiting = raw::ballot(!short & (line.len > 0));
    while waiting != 0 {
        let owner = waiting.trailing_zeros() as usize;
        let (start, len) = raw::shuffle((line.start, line.len), owner);
        let found = if source.step == 1 {
            fold_dense(source, op, start, len)
        } else {
            raw::fold_warp(op, len, usize::MAX, |index| at(start, index))
        };
        if raw::lane() == owner {
            total = found;
        }
        waiting &= waiting - 1;
    }
    total
}

/// The total of `len` neighbouring elements, which all lanes of a warp work out together.
#[device]
unsafe fn fold_dense<T: Element, O: Operator<T::Accumulator>>(
    source: Source<T>,
    op: O,
    start: usize,
    len: usize,
) -> T::Accumulator {
    // SAFETY: the caller's promise that the elements exist.
    unsafe {
        let first = source.first.add(if len > 0 { start } else { 0 });
        let value = |index| (*raw::element(first, index, len)).widen();
        raw::fold_warp(op, len, size_of::<T>(), value)
    }
}

/// Where totals go: the output, or the totals of pieces.
#[derive(Clone, Copy)]
pub(super) struct Sink<T: Element> {
    pub(super) out: *mut T,
    pub(super) pieces: *mut T::Accumulator,
}

// SAFETY: threads write different places.
unsafe impl<T: Element> Sync for Sink<T> {}

#[device]
impl<T: Element> Sink<T> {
    /// Stores the total of `count` elements at `place`: among the pieces, or finished in the output.
    ///
    /// # Safety
    ///
    /// The place exists, and nothing else uses it.
    pub(super) unsafe fn put<O: Operator<T::Accumulator>>(
        &self,
        op: O,
        is_piece: bool,
        (place, count): (usize, usize),
        total: T::Accumulator,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if is_piece {
                self.pieces.add(place).write(total);
            } else {
                self.out
                    .add(place)
                    .write(T::narrow(op.finish(total, count)));
            }
        }
    }
}
