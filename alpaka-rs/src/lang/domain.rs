//! What element loops run over.

use super::index::{Coordinates, row_offset};
use super::outputs::Outputs;
use crate::{Element, View, ViewMut, device, raw};

/// Something that an element loop can hand out, one item per position.
///
/// # Safety
///
/// Once [`check`](Self::check) has passed, items of different positions can be used at the same time. They
/// may be asked of a bitwise copy, which is not dropped.
#[device]
#[diagnostic::on_unimplemented(
    message = "an element loop over {D} dimensions cannot hand out `{Self}`",
    note = "it takes a `ViewMut` or a `View` by value, a length or a shape, or a tuple of those with one shape"
)]
pub unsafe trait Zip<const D: usize>: Sync + Sized {
    /// What the loop's closure gets for one position.
    type Item;

    /// The size of the smallest element that is handed out, or `usize::MAX` if none is.
    const SMALLEST: usize;

    /// Whether a device's threads do best with one element each, since its accesses are never all aligned.
    const ONE_BY_ONE: bool = false;

    /// Whether a row or a tile owns its items. A tile's loops then give each to the same thread.
    const OWNED_BY_TEAM: bool = false;

    /// Whether its items write block-shared memory, so that a tile's loop needs barriers round it.
    const WRITES_SHARED: bool = false;

    /// For the host's loop: the size of an element of the leading view, or 0 if there is none.
    #[doc(hidden)]
    const OUTPUT_BYTES: usize = 0;

    /// For the host's loop: the address of that view's element, at a position that passed the check.
    #[doc(hidden)]
    const OUTPUT_AT: unsafe fn(&Self, [usize; D]) -> *mut u8 = |_, _| std::ptr::null_mut();

    /// For the host's loop, where that view is mutable: [`item`](Self::item), with its element at an address.
    #[doc(hidden)]
    const ITEM_AT: Option<ItemAt<Self, D>> = None;

    /// For the host's loop over one dimension: shows each mutable view in it to [`Outputs`], in one order.
    #[doc(hidden)]
    const MEET_OUTPUTS: fn(&mut Self, &mut Outputs) = |_, _| {};

    /// Fails unless it has an item for each position in `shape`.
    #[track_caller]
    fn check(&self, shape: [usize; D]);

    /// The item at `at`.
    ///
    /// # Safety
    ///
    /// `at` is inside a shape that passed the check, and no position is asked for twice.
    unsafe fn item(&self, at: [usize; D]) -> Self::Item;

    /// As [`item`](Self::item), where `at` is this thread's element number `slot`, a constant, of a tile.
    #[doc(hidden)]
    #[allow(unused_variables)]
    unsafe fn item_in_slot(&self, at: [usize; D], slot: usize) -> Self::Item {
        // SAFETY: the caller's promise.
        unsafe { self.item(at) }
    }
}

type ItemAt<Z, const D: usize> = unsafe fn(&Z, [usize; D], *mut u8) -> <Z as Zip<D>>::Item;

/// A [`Zip`] that gives an element loop its shape. That of a tuple is its first member's.
///
/// # Safety
///
/// The shape is always the same.
#[device]
#[diagnostic::on_unimplemented(
    message = "an element loop cannot run over `{Self}`",
    note = "it takes a `ViewMut` or a `View` by value, a length or a shape, or a tuple that starts with one of those"
)]
pub unsafe trait Domain<const D: usize>: Zip<D> {
    /// The extent along each axis.
    fn extents(&self) -> [usize; D];
}

/// The first pair of extents that differ, or else the last pair.
#[device]
pub(crate) fn first_difference<const D: usize>(
    first: [usize; D],
    other: [usize; D],
) -> (usize, usize) {
    raw::unrolled(D, (0, 0), |(a, b), axis| {
        if a == b {
            (first[axis], other[axis])
        } else {
            (a, b)
        }
    })
}

/// The neighbouring elements that a device's thread takes at once in a sweep over `O`.
#[device(unsafe faces)]
pub(crate) unsafe fn sweep_width<const D: usize, O: Zip<D>>() -> usize {
    // A CPU's thread loops, and tests each sweep's bounds: a cache line at a time halves that on AVX2.
    let bytes = if raw::prefers_contiguous() {
        64
    } else {
        raw::vector_bytes()
    };
    let widest = bytes / O::SMALLEST.max(1);
    raw::flexible_width(if O::ONE_BY_ONE { 1 } else { widest })
}

#[device]
#[track_caller]
pub(crate) fn require_same_shape<const D: usize>(first: [usize; D], other: [usize; D]) {
    let (a, b) = first_difference(first, other);
    if D == 1 {
        assert!(a == b, "zipped views have unequal lengths, {a} and {b}");
    } else {
        assert!(
            a == b,
            "zipped views have unequal shapes: an axis has {a} elements in one and {b} in another"
        );
    }
}

macro_rules! views {
    ($($view:ident: $($mutable:ident)?;)*) => {$(
        #[device]
        // SAFETY: different positions are different elements, which the view has borrowed.
        unsafe impl<'a, T: Element, const D: usize> Zip<D> for $view<'a, T, D> {
            type Item = &'a $($mutable)? T;
            const SMALLEST: usize = size_of::<T>();
            const OUTPUT_BYTES: usize = size_of::<T>();
            const OUTPUT_AT: unsafe fn(&Self, [usize; D]) -> *mut u8 =
                |view, at| view.start.wrapping_add(row_offset(at, view.strides) + at[D - 1]) as _;
            $(const ITEM_AT: Option<ItemAt<Self, D>> =
                // SAFETY: the caller gives a valid element that nothing else refers to.
                Some(|_, _, address| unsafe { &$mutable *address.cast() });
            const MEET_OUTPUTS: fn(&mut Self, &mut Outputs) =
                |view, outputs| outputs.meet(&$mutable view.start);)?

            #[track_caller]
            fn check(&self, shape: [usize; D]) {
                require_same_shape(shape, self.shape);
            }

            unsafe fn item(&self, at: [usize; D]) -> Self::Item {
                // SAFETY: the position is inside the view, and is handed out once.
                unsafe {
                    let row = self.start.add(row_offset(at, self.strides));
                    &$($mutable)? *raw::element(row, at[D - 1], self.shape[D - 1])
                }
            }
        }

        #[device]
        // SAFETY: a view's shape never changes.
        unsafe impl<T: Element, const D: usize> Domain<D> for $view<'_, T, D> {
            fn extents(&self) -> [usize; D] {
                self.shape
            }
        }
    )*};
}
views! {
    View: ;
    ViewMut: mut;
}

macro_rules! shapes {
    ($([$($generics:tt)*] $ty:ty, $rank:tt;)*) => {$(
        #[device]
        // SAFETY: it hands out nothing.
        unsafe impl<$($generics)*> Zip<$rank> for $ty {
            type Item = ();
            const SMALLEST: usize = usize::MAX;

            #[track_caller]
            fn check(&self, shape: [usize; $rank]) {
                require_same_shape(shape, self.extents());
            }

            unsafe fn item(&self, _: [usize; $rank]) {}
        }

        #[device]
        // SAFETY: it is its own shape.
        unsafe impl<$($generics)*> Domain<$rank> for $ty {
            fn extents(&self) -> [usize; $rank] {
                (*self).to_array()
            }
        }
    )*};
}
shapes! {
    [] usize, 1;
    [const D: usize] [usize; D], D;
}

/// The least of `sizes`, or `usize::MAX`.
pub const fn least(sizes: &[usize]) -> usize {
    match sizes {
        [] => usize::MAX,
        [first, rest @ ..] if *first < least(rest) => *first,
        [_, rest @ ..] => least(rest),
    }
}

macro_rules! tuples {
    ($(($($member:ident $at:tt),*))*) => {$(
        #[device]
        // SAFETY: each member keeps the promise.
        unsafe impl<const D: usize, A: Zip<D>, $($member: Zip<D>),*> Zip<D> for (A, $($member),*) {
            type Item = (A::Item, $($member::Item),*);
            const SMALLEST: usize = least(&[A::SMALLEST, $($member::SMALLEST),*]);
            const ONE_BY_ONE: bool = A::ONE_BY_ONE $(| $member::ONE_BY_ONE)*;
            const OWNED_BY_TEAM: bool = A::OWNED_BY_TEAM $(| $member::OWNED_BY_TEAM)*;
            const WRITES_SHARED: bool = A::WRITES_SHARED $(| $member::WRITES_SHARED)*;
            const OUTPUT_BYTES: usize = A::OUTPUT_BYTES;
            const OUTPUT_AT: unsafe fn(&Self, [usize; D]) -> *mut u8 =
                // SAFETY: the caller's promise holds for each member.
                |zip, at| unsafe { A::OUTPUT_AT(&zip.0, at) };
            const ITEM_AT: Option<ItemAt<Self, D>> = match A::ITEM_AT {
                // SAFETY: as above.
                Some(_) => Some(|zip, at, address| unsafe {
                    let first = A::ITEM_AT.unwrap_unchecked()(&zip.0, at, address);
                    (first, $(zip.$at.item(at)),*)
                }),
                None => None,
            };
            const MEET_OUTPUTS: fn(&mut Self, &mut Outputs) = {
                // A closure would be called through a shim that is not always inlined.
                #[inline(always)]
                fn meet<const D: usize, A: Zip<D>, $($member: Zip<D>),*>(zip: &mut (A, $($member),*), outputs: &mut Outputs) {
                    A::MEET_OUTPUTS(&mut zip.0, outputs);
                    $($member::MEET_OUTPUTS(&mut zip.$at, outputs);)*
                }
                meet::<D, A, $($member),*>
            };

            #[track_caller]
            fn check(&self, shape: [usize; D]) {
                self.0.check(shape);
                $(self.$at.check(shape);)*
            }

            unsafe fn item(&self, at: [usize; D]) -> Self::Item {
                // SAFETY: the caller's promise holds for each member.
                unsafe { (self.0.item(at), $(self.$at.item(at)),*) }
            }

            unsafe fn item_in_slot(&self, at: [usize; D], slot: usize) -> Self::Item {
                // SAFETY: as above.
                unsafe { (self.0.item_in_slot(at, slot), $(self.$at.item_in_slot(at, slot)),*) }
            }
        }

        #[device]
        // SAFETY: the first member keeps the promise.
        unsafe impl<const D: usize, A: Domain<D>, $($member: Zip<D>),*> Domain<D> for (A, $($member),*) {
            fn extents(&self) -> [usize; D] {
                self.0.extents()
            }
        }
    )*};
}
tuples! {
    ()
    (B 1)
    (B 1, C 2)
    (B 1, C 2, E 3)
    (B 1, C 2, E 3, F 4)
    (B 1, C 2, E 3, F 4, G 5)
    (B 1, C 2, E 3, F 4, G 5, H 6)
    (B 1, C 2, E 3, F 4, G 5, H 6, I 7)
}
