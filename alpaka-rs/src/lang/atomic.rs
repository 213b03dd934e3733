//! Outputs that any element's work may update, at any index.

use std::mem::offset_of;

use super::index::{row_offset, with};
use super::{Coordinates, Zip};
use crate::ir::Type;
use crate::{
    Accesses, Arg, Atomic, Element, Int, Param, SharedArray, SpanMut, View, ViewMut, device, raw,
};

/// A kernel's output that is updated atomically. The host passes whatever converts into a [`SpanMut`].
///
/// Zip a reference to it into an element loop of any shape: each element's work gets an [`Atomics`].
/// Nothing else can reach the memory, since code outside an element loop runs once per thread on a GPU.
///
/// ```
/// use alpaka::prelude::*;
///
/// #[kernel]
/// fn histogram(acc: &Acc, keys: View<u8>, counts: AtomicView<u32>) {
///     acc.for_each((keys, &counts), |_, (key, counts)| {
///         counts.add(*key as usize, 1);
///     });
/// }
///
/// let mut counts = [0; 3];
/// Queue::cpu()?.launch(histogram(&[2, 0, 2], &mut counts))?;
/// assert_eq!(counts, [1, 0, 2]);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Debug)]
pub struct AtomicView<'a, T, const D: usize = 1> {
    target: ViewMut<'a, T, D>,
}

/// Lets a member, whose `handle` makes its items, join an element loop of any shape.
macro_rules! fits_any_loop {
    ($a:lifetime, $member:ty => $handle:ident $(, $flag:ident)?) => {
        #[device]
        // SAFETY: handles can be used at the same time, whatever their positions.
        unsafe impl<$a, T: Atomic, const D: usize, const L: usize> Zip<L> for $member {
            type Item = $handle<$a, T, D>;
            const SMALLEST: usize = usize::MAX;
            $(const $flag: bool = true;)?

            fn check(&self, _: [usize; L]) {}

            unsafe fn item(&self, _: [usize; L]) -> Self::Item {
                self.handle()
            }
        }
    };
}

/// Makes a kernel's parameter of a struct with a `target`, which `$make` makes.
macro_rules! output_view {
    ($view:ident => $handle:ident, |$target:ident| $make:expr) => {
        // SAFETY: device code names no other field.
        unsafe impl<T: Atomic, const D: usize> Param for $view<'_, T, D> {
            fn param_layout() -> Type {
                let target = ViewMut::<T, D>::param_layout();
                Type::record::<Self>([("target", offset_of!(Self, target), target)])
            }
        }

        // SAFETY: it reaches memory through a view, which lists the access.
        unsafe impl<'a, T: Atomic, const D: usize, S> Arg<'a, $view<'a, T, D>> for S
        where
            S: Into<SpanMut<'a, T, D>>,
        {
            #[inline(always)]
            fn bind(self, accesses: &mut Accesses<'a>) -> $view<'a, T, D> {
                let $target: ViewMut<T, D> = self.bind(accesses);
                $make
            }
        }

        #[device]
        impl<T: Atomic, const D: usize> $view<'_, T, D> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.target.len()
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.target.is_empty()
            }

            /// The extent along each axis, outermost first.
            pub fn shape(&self) -> [usize; D] {
                self.target.shape()
            }
        }

        fits_any_loop!('a, &'a $view<'_, T, D> => $handle);
    };
}
pub(super) use {fits_any_loop, output_view};

output_view!(AtomicView => Atomics, |target| AtomicView { target });

#[device]
impl<'a, T: Atomic, const D: usize> AtomicView<'a, T, D> {
    fn handle(&self) -> Atomics<'a, T, D> {
        let cells = Cells::new(&self.target, self.target.start);
        Atomics {
            cells,
            shared: false,
        }
    }
}

/// A [`SharedArray`] that one of its tile's element loops updates atomically: see [`SharedArray::atomic`].
#[derive(Debug)]
pub struct AtomicShared<'a, T, const D: usize = 1> {
    target: ViewMut<'a, T, D>,
}

fits_any_loop!('a, AtomicShared<'a, T, D> => Atomics, WRITES_SHARED);

#[device]
impl<'a, T: Atomic, const D: usize> AtomicShared<'a, T, D> {
    fn handle(&self) -> Atomics<'a, T, D> {
        let cells = Cells::new(&self.target, self.target.start);
        Atomics {
            cells,
            shared: true,
        }
    }
}

#[device]
impl<T: Atomic, const D: usize> SharedArray<'_, T, D> {
    /// The array as a member of one element loop, in which each element's work gets an [`Atomics`] for all of it.
    pub fn atomic(&mut self) -> AtomicShared<'_, T, D> {
        let View {
            shape,
            strides,
            borrow,
            ..
        } = self.view();
        let start = self.as_mut_ptr();
        AtomicShared {
            target: ViewMut {
                start,
                shape,
                strides,
                borrow,
            },
        }
    }
}

/// Elements that others may be writing, with checked addresses.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cells<'a, T, const D: usize> {
    /// Only its geometry is used: nothing reads through it.
    bounds: View<'a, T, D>,
    /// Also keeps a handle on the thread that got it.
    start: *mut T,
}

#[device]
impl<'a, T: Element, const D: usize> Cells<'a, T, D> {
    /// The elements at `start`, which are laid out as `like`'s.
    pub(super) fn new(like: &ViewMut<'a, T, D>, start: *mut T) -> Self {
        let bounds = View {
            start: start.cast_const(),
            shape: like.shape,
            strides: like.strides,
            borrow: like.borrow,
        };
        Self { bounds, start }
    }

    pub(super) fn shape(&self) -> [usize; D] {
        self.bounds.shape
    }

    /// The address of `count` elements of one row, from `index` on. `count` is a constant above 0.
    #[track_caller]
    pub(super) fn run(&self, index: impl Coordinates<D>, count: usize) -> *mut T {
        let (at, bounds) = (index.to_array(), self.bounds);
        let last = with(at, D - 1, at[D - 1].saturating_add(count - 1));
        let inside = raw::unrolled(D, true, |inside, axis| {
            inside & (last[axis] < bounds.shape[axis])
        });
        if !inside {
            bounds.require_inside(last);
            unreachable!();
        }
        // SAFETY: the position is inside.
        unsafe { self.start.add(row_offset(at, bounds.strides) + at[D - 1]) }
    }
}

/// The operations on an [`AtomicView`] or a shared array, which one element's work gets from its loop.
///
/// Indices are checked. Operations on one element happen in some order, which may differ from run to run;
/// those on different elements are not ordered at all.
#[derive(Clone, Copy, Debug)]
pub struct Atomics<'a, T, const D: usize = 1> {
    cells: Cells<'a, T, D>,
    /// Whether they are a block's, which on `Cpu` is one thread and needs no atomic instruction.
    shared: bool,
}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident($($value:ident),*) $(if $bound:ident)? = $raw:ident, |$old:pat_param| $new:expr;)*) => {$(
        #[device(unsafe)]
        impl<T: Atomic $(+ $bound)?, const D: usize> Atomics<'_, T, D> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self, index: impl Coordinates<D>, $($value: T),*) -> T {
                let at = self.cells.run(index, 1);
                // SAFETY: the address is checked, and only handles reach the memory while they exist.
                unsafe {
                    if on_host!() {
                        if self.shared {
                            let $old = *at;
                            return at.replace($new);
                        }
                    }
                    raw::$raw(at, $($value),*)
                }
            }
        }
    )*};
}

updates! {
    /// Reads an element.
    load() = atomic_load, |old| old;
    /// Adds `value`, wrapping on integers, and returns the old value.
    add(value) = atomic_add, |old| old.plus(value);
    /// Subtracts `value`, wrapping on integers, and returns the old value.
    sub(value) = atomic_sub, |old| old.plus(value.times(T::of(-1)));
    /// Keeps the lesser value, and returns the old one. As in `f32::min`, a NaN loses to a number.
    min(value) = atomic_min, |old| raw::lesser(old, value);
    /// Keeps the greater value, and returns the old one. As in `f32::max`, a NaN loses to a number.
    max(value) = atomic_max, |old| raw::greater(old, value);
    /// Keeps the bits that `value` has too, and returns the old value.
    and(value) if Int = atomic_and, |old| old & value;
    /// Sets the bits of `value`, and returns the old value.
    or(value) if Int = atomic_or, |old| old | value;
    /// Flips the bits of `value`, and returns the old value.
    xor(value) if Int = atomic_xor, |old| old ^ value;
    /// Writes `value`, and returns the old one.
    exchange(value) = atomic_exchange, |_| value;
    /// Writes `new` if the element has the bits of `expected`, and returns the old value either way.
    compare_exchange(expected, new) = atomic_compare_exchange,
        |old| if old.to_bits() == expected.to_bits() { new } else { old };
}

#[device]
impl<T: Atomic, const D: usize> Atomics<'_, T, D> {
    /// Writes an element.
    #[track_caller]
    pub fn store(&self, index: impl Coordinates<D>, value: T) {
        // SAFETY: the address is checked, and only handles reach the memory while they exist.
        unsafe { raw::atomic_store(self.cells.run(index, 1), value) }
    }

    /// The extent along each axis, outermost first.
    pub fn shape(&self) -> [usize; D] {
        self.cells.shape()
    }
}
