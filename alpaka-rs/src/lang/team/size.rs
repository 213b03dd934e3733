//! The sizes of tiles, as types.

use crate::Element;

/// The most elements in a tile.
const MOST_ELEMENTS: usize = 8192;
/// The most threads that share a tile. Every device has room for so many, whatever their registers.
const MOST_THREADS: usize = 256;
/// A multiple of every warp size.
const WIDEST_WARP: usize = 64;

/// The size of a tile of `D` dimensions: [`Tile1`], [`Tile2`] or [`Tile3`], with 1 to 8192 elements.
pub trait TileSize<const D: usize>: Element + sealed::Sealed {
    /// The extent along each axis, outermost first.
    const SHAPE: [usize; D];

    /// The number of elements.
    const LEN: usize = {
        let (mut len, mut axis) = (1, 0);
        while axis < D {
            len *= Self::SHAPE[axis];
            axis += 1;
        }
        assert!(
            len > 0 && len <= MOST_ELEMENTS,
            "a tile has 1 to 8192 elements"
        );
        len
    };

    /// The threads that share its elements on a device.
    #[doc(hidden)]
    const THREADS: usize = if Self::LEN < MOST_THREADS {
        Self::LEN.next_multiple_of(WIDEST_WARP)
    } else {
        MOST_THREADS
    };

    /// The elements of one thread.
    #[doc(hidden)]
    const SLOTS: usize = Self::LEN.div_ceil(Self::THREADS);

    /// `LEN` values of `T`, end to end.
    #[doc(hidden)]
    type Array<T>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! sizes {
    ($($(#[$doc:meta])* $name:ident<$($extent:ident),*>: $rank:literal, $array:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, Element)]
        pub struct $name<$(const $extent: usize),*>;

        impl<$(const $extent: usize),*> sealed::Sealed for $name<$($extent),*> {}

        impl<$(const $extent: usize),*> TileSize<$rank> for $name<$($extent),*> {
            const SHAPE: [usize; $rank] = [$($extent),*];
            type Array<T> = $array;
        }
    )*};
}
sizes! {
    /// Tiles of `N` elements, written `Tile1::<256>`.
    Tile1<N>: 1, [T; N];
    /// Tiles of `H` rows and `W` columns, written `Tile2::<16, 16>`.
    Tile2<H, W>: 2, [[T; W]; H];
    /// Tiles of `P` planes, `H` rows and `W` columns, written `Tile3::<4, 8, 32>`.
    Tile3<P, H, W>: 3, [[[T; W]; H]; P];
}
