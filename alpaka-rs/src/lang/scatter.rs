//! An output that any element's work may add to.

use std::mem::offset_of;

use super::atomic::{Cells, fits_any_loop, output_view};
use super::copies::Copies;
use super::{Coordinates, Zip};
use crate::ir::Type;
use crate::{Accesses, Arg, Atomic, Param, SpanMut, ViewMut, device, raw};

/// A kernel's output that is only added to, as in deposition. The host passes whatever converts into a
/// [`SpanMut`], and the sums are added to what it holds.
///
/// Zip a reference to it into an element loop of any shape: each element's work gets a [`Scatter`].
/// On `Cpu` each thread but one adds to a private copy, and the copies are summed at the end. Other devices
/// use atomics. Either way a float's last bits may differ from run to run.
///
/// ```
/// use alpaka::prelude::*;
///
/// #[kernel]
/// fn deposit(acc: &Acc, positions: View<f32>, density: ScatterView<f32>) {
///     acc.for_each((positions, &density), |_, (x, density)| {
///         density.add_run(*x as usize, [1.0 - x.fract(), x.fract()]);
///     });
/// }
///
/// let mut density = [0.0; 3];
/// Queue::cpu()?.launch(deposit(&[0.25, 1.5], &mut density))?;
/// assert_eq!(density, [0.75, 0.75, 0.5]);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Debug)]
pub struct ScatterView<'a, T: Atomic, const D: usize = 1> {
    target: ViewMut<'a, T, D>,
    /// Only the host looks at these. Dropping them adds them to the target.
    copies: Copies<'a, T, D>,
}

output_view!(ScatterView => Scatter, |target| ScatterView {
    // SAFETY: the target is reached only through the copies, or on a device.
    copies: unsafe { Copies::of(&target) },
    target,
});

#[device(unsafe)]
impl<T: Atomic, const D: usize> ScatterView<'_, T, D> {
    fn handle(&self) -> Scatter<'_, T, D> {
        let start = if on_host!() {
            self.copies.for_this_thread()
        } else {
            self.target.start
        };
        Scatter {
            cells: Cells::new(&self.target, start),
        }
    }
}

/// Adds to a [`ScatterView`]. One element's work gets it from its loop.
///
/// Indices are checked, and integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'a, T, const D: usize = 1> {
    cells: Cells<'a, T, D>,
}

#[device(unsafe)]
impl<T: Atomic, const D: usize> Scatter<'_, T, D> {
    /// The extent along each axis, outermost first.
    pub fn shape(&self) -> [usize; D] {
        self.cells.shape()
    }

    /// Adds `value` to the element at `index`.
    #[track_caller]
    pub fn add(&self, index: impl Coordinates<D>, value: T) {
        self.add_run(index, [value]);
    }

    /// Adds `values` to neighbours along a row, from `index` on, with one check and on `Cpu` as one vector.
    #[track_caller]
    pub fn add_run<const N: usize>(&self, index: impl Coordinates<D>, values: [T; N]) {
        if N == 0 {
            return;
        }
        let run = self.cells.run(index, N);
        // SAFETY: the run is checked. On the host it is this thread's alone, and elsewhere only atomics reach it.
        unsafe {
            raw::unrolled(N, (), |(), step| {
                let (at, value) = (run.add(step), values[step]);
                if on_host!() {
                    *at = (*at).plus(value);
                } else {
                    raw::atomic_add(at, value);
                }
            });
        }
    }
}
