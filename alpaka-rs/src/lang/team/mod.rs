//! Loops that give a team of threads a row, a segment or a tile.
//!
//! The closure of such a loop is *uniform*: every thread of the team runs it, and all compute the same
//! values, since whatever differs between threads stays inside an element loop. So they all reach the
//! same barriers, and a check that fails in uniform code fails in all of them. An element loop runs its
//! closure under a guard, with the barriers outside it.

mod few;
mod local;
mod parts;
mod piece;
mod ragged;
mod row;
mod row_loop;
mod scan;
mod shared;
mod size;
pub(crate) mod tile;
mod tile_loop;

pub use local::Local;
pub use parts::{Cut, Parts};
pub use piece::PieceMut;
pub use ragged::{Segments, segments};
pub use row::Row;
pub use row_loop::{Rows, rows};
pub use shared::{Shared, SharedArray};
pub use size::{Tile1, Tile2, Tile3, TileSize};
pub use tile::Tile;
pub use tile_loop::{PerTile, per_tile};

/// A field that keeps a team out of `Sync` closures.
type Unshared = std::marker::PhantomData<*const ()>;

#[crate::device(unsafe)]
fn unshared() -> Unshared {
    if on_host!() {
        std::marker::PhantomData
    } else {
        nothing()
    }
}

/// Fills a field that only the host uses, whose type a device may not have.
#[crate::device(unsafe faces)]
fn nothing<T>() -> T {
    intrinsic!(array_from(0usize, |index: usize| index))
}
