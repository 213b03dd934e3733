//! The block that works on one tile, and its element loops.

use super::TileSize;
use super::Unshared;
use crate::lang::acc::position_count;
use crate::lang::index::{row_count, row_start, with};
use crate::lang::reduce::{fold_block, fold_serial};
use crate::{Coordinates, Dim, Domain, Element, IndexOf, Operator, Rank, Zip, device, raw};

/// One tile of [`Acc::for_each_tile`](crate::Acc::for_each_tile), through which its element loops start.
///
/// It is not `Sync`, so an element loop's closure cannot capture it: element loops do not nest.
#[derive(Debug)]
pub struct Tile<S, const D: usize = 1> {
    pub(super) index: [usize; D],
    pub(super) shape: [usize; D],
    pub(super) _size: S,
    pub(super) unshared: Unshared,
}

#[device(unsafe)]
impl<S: TileSize<D>, const D: usize> Tile<S, D>
where
    Dim<D>: Rank<D>,
{
    /// Its position among the tiles.
    pub fn index(&self) -> IndexOf<D> {
        IndexOf::<D>::from_array(self.index)
    }

    /// The position of its first element in the whole.
    pub fn origin(&self) -> IndexOf<D> {
        IndexOf::<D>::from_array(self.corner())
    }

    /// Its extents: the tile size, or less at the far edges of the whole.
    pub fn shape(&self) -> IndexOf<D> {
        IndexOf::<D>::from_array(self.shape)
    }

    /// Calls `work` once for each position of `domain`, in parallel, as
    /// [`Acc::for_each`](crate::Acc::for_each) does. Positions count from the tile's corner.
    ///
    /// A loop with a [`PieceMut`](crate::PieceMut) or a [`Local`](crate::Local) in it covers the
    /// tile's shape. Any other covers its first member, such as a whole shared array. A loop that writes a
    /// [`SharedArray`](crate::SharedArray) has a barrier before and after it, and no other needs one.
    #[track_caller]
    pub fn for_each<O, F>(&self, domain: O, work: F)
    where
        O: Domain<D>,
        F: Fn(IndexOf<D>, O::Item) + Sync,
    {
        let visit = |at: [usize; D], item: O::Item| work(IndexOf::<D>::from_array(at), item);
        if O::OWNED_BY_TEAM {
            // SAFETY: the domain is given up.
            return unsafe { self.cover(&domain, visit) };
        }
        let shape = domain.extents();
        domain.check(shape);
        let len = position_count(shape);
        // SAFETY: the shape passed the check, each position is visited once, and the whole block is here.
        unsafe {
            phase(O::WRITES_SHARED, || {
                if on_host!() {
                    let _ = len;
                    for_each_position(shape, |at| visit(at, domain.item(at)));
                } else {
                    for position in (raw::thread()..len).step_by(raw::threads().max(1)) {
                        let at = unflatten(shape, position);
                        visit(at, domain.item(at));
                    }
                }
            });
        }
    }

    /// Combines what `value` returns for each position of the tile, in the fixed order of their
    /// row-major positions. `value` may write its items too.
    #[track_caller]
    pub fn reduce<O, T, R, F>(&self, domain: O, op: R, value: F) -> T
    where
        O: Zip<D>,
        T: Element,
        R: Operator<T::Accumulator>,
        F: Fn(IndexOf<D>, O::Item) -> T + Sync,
    {
        let len = self.len();
        let value =
            |at: [usize; D], item: O::Item| value(IndexOf::<D>::from_array(at), item).widen();
        // SAFETY: the whole block is here, and `staged` has a value for each position.
        let total = unsafe {
            self.stage(&domain, op.identity(), value, |staged| {
                if on_host!() {
                    fold_serial(op, len, |position| *staged.add(position))
                } else if raw::prefers_contiguous() {
                    // Shuffles cost a CPU more, to compile and to run, than one thread's loop.
                    let total = raw::shared::<T::Accumulator>(1);
                    if raw::thread() == 0 {
                        let read = |position: usize| *staged.add(position);
                        *total = op.identity();
                        raw::guard(|| *total = raw::fold_alone(op, 0, len, &read));
                    }
                    raw::barrier();
                    *total
                } else {
                    let bytes = size_of::<T::Accumulator>();
                    fold_block(op, len, bytes, |position| *staged.add(position))
                }
            })
        };
        T::narrow(op.finish(total, len))
    }

    pub(super) fn corner(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.index[axis] * S::SHAPE[axis])
    }

    pub(super) fn len(&self) -> usize {
        row_count(self.shape) * self.shape[D - 1]
    }

    /// Lays `value` of each position, or `spare` where it fails, in row-major order in memory that the
    /// block shares, and runs `then` on that.
    ///
    /// # Safety
    ///
    /// The whole block calls this.
    #[track_caller]
    pub(super) unsafe fn stage<O: Zip<D>, A: Element, R>(
        &self,
        domain: &O,
        spare: A,
        value: impl Fn([usize; D], O::Item) -> A,
        then: impl FnOnce(*mut A) -> R,
    ) -> R {
        let shape = self.shape;
        // SAFETY: there is room for a tile, and barriers keep the writes apart from all reads.
        unsafe {
            if on_host!() {
                let (_, memory) = (spare, super::local::Cells::<S::Array<A>>::new());
                let staged = memory.start::<A>();
                self.cover(domain, |at, item| {
                    staged.add(flatten(shape, at)).write(value(at, item))
                });
                then(staged)
            } else {
                let staged = raw::shared::<A>(S::LEN);
                raw::barrier();
                self.cover(domain, |at, item| {
                    let mut result = spare;
                    raw::guard(|| result = value(at, item));
                    *staged.add(flatten(shape, at)) = result;
                });
                raw::barrier();
                then(staged)
            }
        }
    }

    /// Visits each position of the tile on the thread that owns it, which is the same in every loop.
    ///
    /// # Safety
    ///
    /// No item that `domain` handed out earlier is still in use.
    #[track_caller]
    pub(super) unsafe fn cover<O: Zip<D>>(&self, domain: &O, visit: impl Fn([usize; D], O::Item)) {
        let shape = self.shape;
        domain.check(shape);
        // SAFETY: the shape passed the check, each position is visited once, and the whole block is here.
        unsafe {
            phase(O::WRITES_SHARED, || {
                if on_host!() {
                    for_each_position(shape, |at| visit(at, domain.item(at)));
                } else if raw::thread() < S::THREADS {
                    let visit_slots = |clipped: bool| {
                        raw::unrolled(S::SLOTS, (), |(), slot| {
                            let position = slot * S::THREADS + raw::thread();
                            let at = unflatten(S::SHAPE, position);
                            let inside = raw::unrolled(D, true, |inside, axis| {
                                inside & (at[axis] < shape[axis])
                            });
                            if inside | !clipped {
                                visit(at, domain.item_in_slot(at, slot));
                            }
                        });
                    };
                    // With no branch between them, a thread's elements share their loads.
                    if S::SLOTS > 1 && S::LEN % S::THREADS == 0 && self.len() == S::LEN {
                        visit_slots(false);
                    } else {
                        visit_slots(true);
                    }
                }
            });
        }
    }
}

/// Runs `work`, which may fail in some threads only. If it writes shared memory, it waits for the
/// earlier readers, and the later ones wait for it.
///
/// # Safety
///
/// The whole block calls this, and `work` holds no barrier.
#[device]
unsafe fn phase(writes_shared: bool, work: impl FnOnce()) {
    // SAFETY: the caller's promise.
    unsafe {
        if writes_shared {
            raw::barrier();
        }
        raw::guard(work);
        if writes_shared {
            raw::barrier();
        }
    }
}

/// Visits the positions of `shape` in row-major order, with an innermost loop that can vectorise.
#[inline(always)]
fn for_each_position<const D: usize>(shape: [usize; D], visit: impl Fn([usize; D])) {
    for row in 0..row_count(shape) {
        let start = row_start(shape, row);
        for column in 0..shape[D - 1] {
            visit(with(start, D - 1, column));
        }
    }
}

/// The place of `at` in the row-major order of `shape`.
#[device]
pub(super) fn flatten<const D: usize>(shape: [usize; D], at: [usize; D]) -> usize {
    raw::unrolled(D, 0, |position, axis| position * shape[axis] + at[axis])
}

/// Undoes [`flatten`]. A position past the end is outside along the first axis.
#[device]
pub(crate) fn unflatten<const D: usize>(shape: [usize; D], position: usize) -> [usize; D] {
    if D == 1 {
        return [position; D];
    }
    let columns = shape[D - 1].max(1);
    with(
        row_start(shape, position / columns),
        D - 1,
        position % columns,
    )
}
