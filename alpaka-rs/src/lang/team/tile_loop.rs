//! The loop over tiles, and what it shares out.

use super::parts::Single;
use super::tile::unflatten;
use super::{Cut, Parts, Tile, TileSize, unshared};
use crate::lang::acc::position_count;
use crate::lang::domain::first_difference;
use crate::{Acc, Dim, Element, Rank, View, ViewMut, cpu, device, raw};

#[device(unsafe)]
impl Acc {
    /// Cuts the first member of `parts` into tiles of `size`, and calls `work` once for each, in parallel,
    /// with the tile and its part of each member. Tiles at the far edges are smaller.
    ///
    /// | Member of `parts` | What `work` gets |
    /// | --- | --- |
    /// | a [`ViewMut`] or a [`View`] | the tile's part, as a [`PieceMut`](crate::PieceMut) or a `View` |
    /// | a length or a shape | the tile's shape |
    /// | [`per_tile(view)`](per_tile) | `&mut T` |
    /// | [`Shared::new(shape, value)`](crate::Shared::new) | a [`SharedArray`](crate::SharedArray) |
    ///
    /// ```
    /// use alpaka::prelude::*;
    ///
    /// /// Reverses each run of four elements.
    /// #[kernel]
    /// fn reverse_tiles(acc: &Acc, x: ViewMut<i32>) {
    ///     acc.for_each_tile(Tile1::<4>, (x, Shared::new(4, 0)), |tile, (mut x, mut copy)| {
    ///         tile.for_each((&mut x, &mut copy), |_, (x, copy)| *copy = *x);
    ///         let last = tile.shape() - 1;
    ///         tile.for_each(x, |i, x| *x = copy[last - i]);
    ///     });
    /// }
    ///
    /// let mut x = [1, 2, 3, 4, 5, 6];
    /// Queue::cpu()?.launch(reverse_tiles(&mut x))?;
    /// assert_eq!(x, [4, 3, 2, 1, 6, 5]);
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_tile<const D: usize, S, P, F>(&self, size: S, parts: P, work: F)
    where
        Dim<D>: Rank<D>,
        S: TileSize<D>,
        P: Parts<Tile<S, D>, D>,
        F: for<'t> Fn(&'t Tile<S, D>, P::Item<'t>) + Sync,
    {
        assert!(
            P::HAS_SHAPE,
            "the first part of a loop over tiles gives its shape, so it must be a view or a shape"
        );
        let whole = parts.whole();
        parts.check(whole);
        let grid = tile_counts::<S, D>(whole);
        let count = position_count(whole).min(position_count(grid));
        let visit = move |index: [usize; D], shape: [usize; D]| {
            let tile = Tile {
                index,
                shape,
                _size: size,
                unshared: unshared(),
            };
            // SAFETY: the parts passed the check, and one whole block visits each tile.
            unsafe {
                let mut held = parts.take(&tile);
                work(&tile, P::lend(&mut held));
                if P::COPIED {
                    raw::barrier();
                    if raw::thread() == 0 {
                        P::store(&held);
                    }
                }
            }
        };
        let locate = move |position: usize| {
            let index = unflatten(grid, position);
            let left = |axis: usize| whole[axis] - index[axis] * S::SHAPE[axis];
            let shape: [usize; D] = std::array::from_fn(|axis| left(axis).min(S::SHAPE[axis]));
            (index, shape)
        };
        if on_host!() {
            cpu::for_each_range_weighted(count, 1, S::LEN, move |range| {
                for position in range {
                    let (index, shape) = locate(position);
                    // A copy for whole tiles, whose loops have constant lengths.
                    if shape == S::SHAPE {
                        visit(index, S::SHAPE);
                    } else {
                        visit(index, shape);
                    }
                }
            });
        } else {
            // SAFETY: every check outside an element loop passes or fails in the whole block.
            unsafe {
                let has_edge = raw::unrolled(D, false, |edge, axis| {
                    edge | (whole[axis] % S::SHAPE[axis] != 0)
                });
                // Without an edge, element loops need no branch for each thread.
                let has_edge = raw::prefers_contiguous() || raw::settled(has_edge);
                raw::for_each_block(self, count, S::THREADS, |position| {
                    let (needed, threads) = (S::THREADS, raw::threads());
                    assert!(
                        needed <= threads,
                        "a tile needs a block of {needed} threads, but the device allows {threads}"
                    );
                    let (index, shape) = locate(position);
                    visit(index, if has_edge { shape } else { S::SHAPE });
                });
            }
        }
    }
}

/// The number of tiles along each axis.
#[device]
fn tile_counts<S: TileSize<D>, const D: usize>(whole: [usize; D]) -> [usize; D] {
    std::array::from_fn(|axis| whole[axis].div_ceil(S::SHAPE[axis]))
}

macro_rules! cut_into_tiles {
    ($([$($generics:tt)*] $ty:ty, $rank:tt;)*) => {$(
        #[device]
        // SAFETY: tiles do not overlap.
        unsafe impl<$($generics)* S: TileSize<$rank>> Parts<Tile<S, $rank>, $rank> for $ty
        where
            Dim<$rank>: Rank<$rank>,
        {
            type Held = <Self as Cut<$rank>>::Piece;
            type Item<'t> = <Self as Cut<$rank>>::Lent<'t>;

            fn whole(&self) -> [usize; $rank] {
                self.uncut()
            }

            #[track_caller]
            fn check(&self, whole: [usize; $rank]) {
                self.check_cuts(whole);
            }

            unsafe fn take(&self, tile: &Tile<S, $rank>) -> Self::Held {
                // SAFETY: the tile is inside, and one block takes it.
                unsafe { self.cut(tile.corner(), tile.shape) }
            }

            unsafe fn lend(held: &mut Self::Held) -> Self::Item<'_> {
                // SAFETY: the caller's promise.
                unsafe { Self::lend_piece(held) }
            }
        }
    )*};
}
cut_into_tiles! {
    [T: Element, const D: usize,] View<'_, T, D>, D;
    [T: Element, const D: usize,] ViewMut<'_, T, D>, D;
    [const D: usize,] [usize; D], D;
    [] usize, 1;
}

/// An output with one element for each tile, which [`per_tile`] makes.
#[derive(Debug)]
pub struct PerTile<'a, T, const D: usize>(ViewMut<'a, T, D>);

/// Gives each tile of [`Acc::for_each_tile`] its element of `output`, whose shape is the number of tiles
/// along each axis.
#[device]
pub fn per_tile<'a, T: Element, const D: usize>(output: ViewMut<'a, T, D>) -> PerTile<'a, T, D> {
    PerTile(output)
}

#[device]
// SAFETY: different tiles are different elements, and uniform code writes only its own copy.
unsafe impl<T: Element, S: TileSize<D>, const D: usize> Parts<Tile<S, D>, D> for PerTile<'_, T, D> {
    type Held = Single<T>;
    type Item<'t> = &'t mut T;
    const HAS_SHAPE: bool = false;
    const COPIED: bool = true;

    fn whole(&self) -> [usize; D] {
        [0; D]
    }

    #[track_caller]
    fn check(&self, whole: [usize; D]) {
        let (tiles, len) = first_difference(tile_counts::<S, D>(whole), self.0.shape);
        assert!(
            tiles == len,
            "there are {tiles} tiles along an axis, but a per-tile output has {len} elements there"
        );
    }

    unsafe fn take(&self, tile: &Tile<S, D>) -> Single<T> {
        // SAFETY: the tile exists, and one block takes it.
        unsafe { Single::read(&self.0, tile.index) }
    }

    unsafe fn lend(held: &mut Single<T>) -> &mut T {
        held.copy()
    }

    unsafe fn store(held: &Single<T>) {
        // SAFETY: the caller's promise.
        unsafe { held.write() }
    }
}
