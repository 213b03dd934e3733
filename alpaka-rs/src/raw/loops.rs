//! Loops whose shape the lowering knows.

use crate::{Element, device};

/// Folds `step(state, index)` over `0..count`, a constant, with no loop or variable left on a device:
/// each `index` is a constant too.
#[device(unsafe)]
pub fn unrolled<S>(count: usize, first: S, mut step: impl FnMut(S, usize) -> S) -> S {
    if on_host!() {
        let mut state = first;
        for index in 0..count {
            state = step(state, index);
        }
        state
    } else {
        intrinsic!(unrolled(count, first, step))
    }
}

/// Calls `step(index)` for each index below `count`, in a loop that a device's compiler does not unroll.
#[device(unsafe)]
pub fn rolled(count: usize, mut step: impl FnMut(usize)) {
    if on_host!() {
        for index in 0..count {
            step(index);
        }
    } else {
        intrinsic!(rolled(count, step))
    }
}

/// `condition`, as a constant wherever it is arithmetic on the kernel's arguments that the host can repeat.
///
/// A device then gets a variant of the kernel for each outcome, compiled when a launch first needs it. So the
/// branch that is not taken costs no registers.
#[device(unsafe)]
pub fn settled(condition: bool) -> bool {
    if on_host!() {
        condition
    } else {
        intrinsic!(settled(condition))
    }
}

/// `yes` if `condition` holds and else `no`, with no branch.
#[device(unsafe)]
pub fn select<T: Copy>(condition: bool, yes: T, no: T) -> T {
    if on_host!() {
        std::hint::select_unpredictable(condition, yes, no)
    } else {
        if condition { yes } else { no }
    }
}

/// Calls `work(lane, index)` for `index = first + row * stride + lane`, row by row and lane by lane,
/// wherever that is below `limit`. `rows`, `stride` and `width`, the lanes in a row, are constants.
///
/// On a device, the [`element`]s at `index` that `work` reaches, as `view[index]` does, move a row at a time,
/// 16 bytes per access, with their checks made once. So `work` must not reach memory that it writes in
/// that way by any other, and `first + rows * stride + width` must not overflow.
#[device(unsafe)]
pub unsafe fn sweep(
    first: usize,
    rows: usize,
    stride: usize,
    width: usize,
    limit: usize,
    mut work: impl FnMut(usize, usize),
) {
    if on_host!() {
        for row in 0..rows {
            let start = first + row * stride;
            for lane in 0..width.min(limit.saturating_sub(start)) {
                work(lane, start + lane);
            }
        }
    } else {
        intrinsic!(sweep(first, rows, stride, width, limit, work))
    }
}

/// A width for one [`sweep`]: `widest`, a constant, or 1 if the sweep would not gain from more.
#[device(unsafe)]
pub unsafe fn flexible_width(widest: usize) -> usize {
    if on_host!() {
        widest.max(1)
    } else {
        intrinsic!(flexible_width(widest.max(1)))
    }
}

/// A raw pointer to elements.
#[device]
pub trait ElementPointer: Copy {
    /// The address `count` elements further on.
    unsafe fn advance(self, count: usize) -> Self;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[device]
        impl<T: Element> ElementPointer for $pointer {
            unsafe fn advance(self, count: usize) -> Self {
                // SAFETY: the caller stays inside the allocation.
                unsafe { self.add(count) }
            }
        }
    )*};
}
pointers!(*const T, *mut T);

/// `start.add(index)`, where `start` is valid for `len` elements and `index` is below that.
///
/// Inside a [`sweep`], it allows the row's other elements to be read, and written back, with this one.
#[device(unsafe)]
pub unsafe fn element<P: ElementPointer>(start: P, index: usize, len: usize) -> P {
    if on_host!() {
        let _ = len;
        // SAFETY: the caller's promise.
        unsafe { start.advance(index) }
    } else {
        intrinsic!(element(start, index, len))
    }
}
