//! The element loop that reduces, and the order that it shares with other reductions.

#[allow(dead_code, reason = "the host runs no device arm")]
mod grid;
mod host;
mod lanes;
mod leaf;
mod order;
#[allow(dead_code, reason = "the host runs no device arm")]
pub(crate) mod serial;
mod short;
#[allow(dead_code, reason = "the host runs no device arm")]
mod warp;

pub use grid::fold_block;
pub(crate) use host::fold_serial;
pub(crate) use lanes::Lanes;
pub use order::Order;
pub use short::{fold_short, is_short};
pub(crate) use warp::fold_steps;
pub use warp::fold_warp;

use super::acc::position_count;
use super::index::{row_start, with};
use super::{Acc, Coordinates, Dim, Domain, IndexOf, Rank, ViewMut, Zip};
use crate::{Element, Operator, device, raw};

#[device(unsafe)]
impl Acc {
    /// As [`for_each`](Self::for_each), and combines what `work` returns with `op` into `out`.
    ///
    /// The order is fixed, so the result has the same bits on every device. `out` has one element: the
    /// host passes a `&mut` [`DeviceScalar`](crate::DeviceScalar), which a later kernel can read with no wait.
    /// `f16` and `bf16` are combined as `f32`, which `work` may return and `out` may hold instead.
    ///
    /// ```
    /// use alpaka::prelude::*;
    ///
    /// /// Updates the residual, and finds its squared norm in the same pass.
    /// #[kernel]
    /// fn update(acc: &Acc, a: f32, q: View<f32>, r: ViewMut<f32>, norm2: ViewMut<f32>) {
    ///     acc.reduce(r, Sum, norm2, |i, r| {
    ///         *r -= a * q[i];
    ///         *r * *r
    ///     });
    /// }
    ///
    /// let queue = Queue::cpu()?;
    /// let (mut r, mut norm2) = ([5.0, 8.0], DeviceScalar::zero(&queue)?);
    /// queue.launch(update(2.0, &[1.0, 2.0], &mut r, &mut norm2))?;
    /// assert_eq!((r, norm2.get(&queue)?), ([3.0, 4.0], 25.0));
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<const D: usize, Z, O, R, V, F>(&self, domain: Z, op: O, out: ViewMut<R>, work: F)
    where
        Dim<D>: Rank<D>,
        Z: Domain<D>,
        R: Element,
        O: Operator<R::Accumulator>,
        V: Element<Accumulator = R::Accumulator>,
        F: Fn(IndexOf<D>, Z::Item) -> V + Sync,
    {
        let (shape, places) = (domain.extents(), out.len());
        domain.check(shape);
        assert!(
            places == 1,
            "a reduction has 1 result, but its output has {places} elements"
        );
        let len = position_count(shape);
        let value = move |row: [usize; D], column: usize| {
            let at = with(row, D - 1, column);
            // SAFETY: the shape passed the check, and both folds below ask for each position once.
            work(IndexOf::<D>::from_array(at), unsafe { domain.item(at) })
        };
        // SAFETY: the output has this element, and both folds have one total.
        let done = |total| unsafe { *out.item([0]) = R::narrow(op.finish(total, len)) };
        if on_host!() {
            done(host::fold_parallel(op, shape, len, value));
        } else {
            let columns = shape[D - 1].max(1);
            let at = |index: usize| {
                if D == 1 {
                    value([0; D], index).widen()
                } else {
                    value(row_start(shape, index / columns), index % columns).widen()
                }
            };
            // SAFETY: all threads get here, and neither closure holds a barrier or a warp operation.
            unsafe {
                if raw::prefers_contiguous() {
                    serial::fold_units(self, op, len, at, done);
                } else {
                    grid::fold_grid(self, op, len, Z::SMALLEST, at, done);
                }
            };
        }
    }
}
