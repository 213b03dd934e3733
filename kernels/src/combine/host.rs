//! Element-wise combination in host memory, with the types erased.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use alpaka::{Element, Operator, cpu};

use super::CombineTree;

/// The bytes of partial results that one level of the tree keeps, on the stack.
const TILE: usize = 2048;

/// One loop: `(operator, left, right, out, len, finish)`. `out` overlaps neither input.
type Loop = unsafe fn(*const (), *const u8, *const u8, *mut u8, usize, Option<usize>);

struct Loops {
    element: usize,
    accumulator: usize,
    /// Two elements to an element.
    pair: Loop,
    /// The left element to an accumulator, or `None` if they are the same type.
    widen: Option<Loop>,
    /// Two accumulators to an accumulator.
    join: Loop,
    /// The left accumulator to an element.
    narrow: Loop,
    identity: unsafe fn(*const (), *mut u8, usize),
}

/// An operator on one element type, behind a type that names neither.
///
/// It lets code that moves bytes, such as a collective, be compiled once. Where `finish` is
/// `Some(count)`, the result is final and goes through [`Operator::finish`]. No pointer needs to
/// be aligned.
#[derive(Clone, Copy)]
pub struct Combiner<'a> {
    operator: *const (),
    loops: &'static Loops,
    borrow: PhantomData<&'a ()>,
}

// SAFETY: it is a shared reference to an operator, and operators are `Sync`.
unsafe impl Send for Combiner<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Combiner<'_> {}

impl<'a> Combiner<'a> {
    /// Erases `operator` on elements of type `T`.
    #[inline]
    pub fn new<T: Element, O: Operator<T::Accumulator>>(operator: &'a O) -> Self {
        let loops = const {
            let (element, accumulator) = (size_of::<T>(), size_of::<T::Accumulator>());
            &Loops {
                element,
                accumulator,
                pair: pair::<T, O>,
                widen: if element == accumulator {
                    None
                } else {
                    Some(widen::<T>)
                },
                join: pair::<T::Accumulator, O>,
                narrow: narrow::<T, O>,
                identity: identity::<T, O>,
            }
        };
        Self {
            operator: ptr::from_ref(operator).cast(),
            loops,
            borrow: PhantomData,
        }
    }

    /// The size of an element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.loops.element
    }

    /// Whether partial results are kept in a wider type than the elements'.
    pub fn widens(&self) -> bool {
        self.loops.widen.is_some()
    }

    /// Writes the result of combining nothing, `len` times.
    ///
    /// # Safety
    ///
    /// `out` is valid for writing `len` elements.
    pub unsafe fn fill_identity(&self, out: *mut u8, len: usize) {
        // SAFETY: the caller's promise, and the operator is the one that the loops were made for.
        unsafe { (self.loops.identity)(self.operator, out, len) }
    }

    /// Combines `input(0)` to `input(inputs - 1)` into `out`, element by element, in the order of
    /// [`CombineTree`]. Each result is rounded to the element type once.
    ///
    /// # Safety
    ///
    /// There is at least one input. Each points to `len` elements, and `out` is valid for writing
    /// as many. `out` may be equal to an input, but does not overlap one otherwise.
    #[inline(always)]
    pub unsafe fn apply(
        &self,
        inputs: usize,
        input: impl Fn(usize) -> *const u8,
        out: *mut u8,
        len: usize,
        finish: Option<usize>,
    ) {
        // SAFETY: the caller's promise, with the overlap that `pair` forbids ruled out here.
        unsafe {
            if inputs == 2 {
                let (left, right) = (input(0), input(1));
                if left != out && right != out {
                    return (self.loops.pair)(self.operator, left, right, out, len, finish);
                }
            }
            self.by_tiles(inputs, &input, out, len, finish);
        }
    }

    unsafe fn by_tiles(
        &self,
        inputs: usize,
        input: &dyn Fn(usize) -> *const u8,
        out: *mut u8,
        len: usize,
        finish: Option<usize>,
    ) {
        let Loops {
            element,
            accumulator,
            pair,
            narrow,
            ..
        } = *self.loops;
        let step = (TILE / accumulator.max(1)).max(1);
        let tree = CombineTree::new(inputs);
        let aliased = (0..inputs).any(|index| input(index) == out);
        let mut tile = Tile::new(accumulator);
        for start in (0..len).step_by(step) {
            let len = step.min(len - start);
            let input = |index| input(index).wrapping_add(start * element);
            let (out, tile) = (out.wrapping_add(start * element), tile.as_mut_ptr());
            let walk = Walk {
                combiner: self,
                tree,
                input: &input,
                len,
            };
            // SAFETY: `len` elements or accumulators fit every pointer here, and a loop writes
            // to `out` only when no input lies there.
            unsafe {
                if self.widens() && inputs != 2 {
                    let total = walk.value(0..inputs, tile);
                    narrow(self.operator, total, total, out, len, finish);
                    continue;
                }
                let target = if aliased { tile } else { out };
                match inputs {
                    1 => narrow(self.operator, input(0), input(0), target, len, finish),
                    2 => pair(self.operator, input(0), input(1), target, len, finish),
                    _ => walk.join(0..inputs, target, finish),
                }
                if aliased {
                    ptr::copy_nonoverlapping(tile, out, len * element);
                }
            }
        }
    }
}

/// Room for a tile of accumulators, or for a single one that is larger than a tile.
#[repr(C, align(64))]
struct Tile {
    stack: [MaybeUninit<u8>; TILE],
    heap: Vec<u8>,
}

impl Tile {
    #[inline(always)]
    fn new(accumulator: usize) -> Self {
        let heap = Vec::with_capacity(if accumulator > TILE { accumulator } else { 0 });
        Self {
            stack: [const { MaybeUninit::uninit() }; TILE],
            heap,
        }
    }

    fn as_mut_ptr(&mut self) -> *mut u8 {
        if self.heap.capacity() > 0 {
            self.heap.as_mut_ptr()
        } else {
            self.stack.as_mut_ptr().cast()
        }
    }
}

/// The evaluation of the tree over one tile of every input.
struct Walk<'a> {
    combiner: &'a Combiner<'a>,
    tree: CombineTree,
    input: &'a dyn Fn(usize) -> *const u8,
    len: usize,
}

impl Walk<'_> {
    /// The accumulators of a subtree: in `space`, unless an input already is them.
    unsafe fn value(&self, inputs: Range<usize>, space: *mut u8) -> *const u8 {
        let first = (self.input)(inputs.start);
        // SAFETY: `space` is a tile of its own.
        unsafe {
            match (inputs.len(), self.combiner.loops.widen) {
                (1, None) => return first,
                (1, Some(widen)) => widen(ptr::null(), first, first, space, self.len, None),
                _ => self.join(inputs, space, None),
            }
        }
        space
    }

    unsafe fn join(&self, inputs: Range<usize>, out: *mut u8, finish: Option<usize>) {
        let Combiner {
            operator, loops, ..
        } = *self.combiner;
        let [left, right] = self.tree.split(inputs);
        let (mut first, mut second) = (Tile::new(loops.accumulator), Tile::new(loops.accumulator));
        // SAFETY: both sides lie in these tiles or in inputs, and `out` is in neither.
        unsafe {
            let left = self.value(left, first.as_mut_ptr());
            let right = self.value(right, second.as_mut_ptr());
            (loops.join)(operator, left, right, out, self.len, finish);
        }
    }
}

/// `out[i] = f(left[i], right[i])`, at the run-time SIMD level.
#[inline(always)]
unsafe fn zip<A, B>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    f: impl Fn(A, A) -> B,
) {
    let (left, right, out) = (left.cast::<A>(), right.cast::<A>(), out.cast::<B>());
    cpu::vectorized(
        #[inline(always)]
        move || {
            for i in 0..len {
                // SAFETY: the callers pass `len` values at each pointer.
                unsafe {
                    let value = f(left.add(i).read_unaligned(), right.add(i).read_unaligned());
                    out.add(i).write_unaligned(value);
                }
            }
        },
    );
}

#[inline(always)]
fn conclude<T: Element, O: Operator<T::Accumulator>>(
    operator: O,
    total: T::Accumulator,
    finish: Option<usize>,
) -> T {
    T::narrow(match finish {
        Some(count) => operator.finish(total, count),
        None => total,
    })
}

unsafe fn pair<T: Element, O: Operator<T::Accumulator>>(
    operator: *const (),
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
    finish: Option<usize>,
) {
    // SAFETY: the contract of `Loop`.
    unsafe {
        let operator = *operator.cast::<O>();
        let join = |a, b| conclude::<T::Accumulator, O>(operator, operator.combine(a, b), finish);
        let done = super::halves::pair::<T>(left.cast(), right.cast(), out.cast(), len, join);
        let (skip, len) = (done * size_of::<T>(), len - done);
        let (left, right, out) = (left.add(skip), right.add(skip), out.add(skip));
        zip(
            left,
            right,
            out,
            len,
            #[inline(always)]
            move |a: T, b: T| {
                conclude::<T, O>(operator, operator.combine(a.widen(), b.widen()), finish)
            },
        );
    }
}

unsafe fn widen<T: Element>(
    _: *const (),
    left: *const u8,
    _: *const u8,
    out: *mut u8,
    len: usize,
    _: Option<usize>,
) {
    // SAFETY: the contract of `Loop`.
    unsafe {
        zip(
            left,
            left,
            out,
            len,
            #[inline(always)]
            |a: T, _| a.widen(),
        )
    }
}

unsafe fn narrow<T: Element, O: Operator<T::Accumulator>>(
    operator: *const (),
    left: *const u8,
    _: *const u8,
    out: *mut u8,
    len: usize,
    finish: Option<usize>,
) {
    // SAFETY: the contract of `Loop`.
    unsafe {
        let operator = *operator.cast::<O>();
        zip(
            left,
            left,
            out,
            len,
            #[inline(always)]
            move |a, _| conclude::<T, O>(operator, a, finish),
        );
    }
}

unsafe fn identity<T: Element, O: Operator<T::Accumulator>>(
    operator: *const (),
    out: *mut u8,
    len: usize,
) {
    // SAFETY: the contract of `Combiner::fill_identity`.
    unsafe {
        let operator = *operator.cast::<O>();
        let value = conclude::<T, O>(operator, operator.identity(), Some(0));
        (0..len).for_each(|i| out.cast::<T>().add(i).write_unaligned(value));
    }
}
