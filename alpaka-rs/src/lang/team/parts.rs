//! What loops over rows and tiles hand out.

use super::PieceMut;
use crate::lang::domain::require_same_shape;
use crate::{Coordinates, Element, View, ViewMut, device};

/// Something that a loop can share out among teams, where `Team` is a [`Row`](crate::Row) or a
/// [`Tile`](crate::Tile).
///
/// # Safety
///
/// Once [`check`](Self::check) has passed, the parts of different rows or tiles can be used at the same time.
/// Uniform code cannot write through an item to anything that the team's threads share.
#[device]
#[diagnostic::on_unimplemented(
    message = "a loop cannot share `{Self}` out to each `{Team}`",
    note = "a loop over rows takes `view.rows()`, `rows(shape)`, `segments(offsets, views)`, and views by value with one element a row",
    note = "a loop over tiles takes views by value, a shape, `per_tile(view)` and `Shared::new(shape, value)`"
)]
pub unsafe trait Parts<Team, const D: usize>: Sync + Sized {
    /// What a thread keeps while its team works.
    type Held;
    /// What the loop's closure gets.
    type Item<'t>;

    /// Whether it can give a loop its shape.
    const HAS_SHAPE: bool = true;
    /// Whether each thread works on a copy, which all must have read before one writes it back.
    const COPIED: bool = false;

    /// The number of rows, or the shape that is cut into tiles.
    fn whole(&self) -> [usize; D];

    /// Fails unless it has a part for each row or tile of `whole`.
    #[track_caller]
    fn check(&self, whole: [usize; D]);

    /// About how many elements all rows have together.
    fn elements(&self) -> usize {
        0
    }

    /// The length of one row.
    ///
    /// # Safety
    ///
    /// The row exists.
    #[allow(unused_variables)]
    unsafe fn row_len(&self, row: usize) -> usize {
        0
    }

    /// Takes the part of `team`.
    ///
    /// # Safety
    ///
    /// All its threads call this, after the check, and no other team has the same row or tile.
    #[track_caller]
    unsafe fn take(&self, team: &Team) -> Self::Held;

    /// The item for the closure.
    ///
    /// # Safety
    ///
    /// It goes to no loop but those of the team that took it.
    unsafe fn lend(held: &mut Self::Held) -> Self::Item<'_>;

    /// Writes a copy back.
    ///
    /// # Safety
    ///
    /// One thread of the team that took it calls this.
    #[allow(unused_variables)]
    unsafe fn store(held: &Self::Held) {}
}

/// Something that can be cut into [`segments`](crate::segments) or tiles: a view, a length or a shape,
/// or a tuple of those.
///
/// # Safety
///
/// Once [`check_cuts`](Self::check_cuts) has passed, pieces that do not overlap can be used at the same
/// time, and so can any pieces unless it [`WRITES`](Self::WRITES).
#[device]
pub unsafe trait Cut<const D: usize>: Sync + Sized {
    /// One piece, while a team works on it.
    type Piece;
    /// What the team's closure gets.
    type Lent<'t>;

    /// Whether its pieces can be written.
    const WRITES: bool = false;

    /// The extent along each axis.
    fn uncut(&self) -> [usize; D];

    /// Fails unless it has this shape.
    #[track_caller]
    fn check_cuts(&self, shape: [usize; D]) {
        require_same_shape(shape, self.uncut());
    }

    /// The piece at `origin`.
    ///
    /// # Safety
    ///
    /// It is inside a shape that passed the check, and overlaps no other if it can be written.
    unsafe fn cut(&self, origin: [usize; D], shape: [usize; D]) -> Self::Piece;

    /// The piece as the closure gets it.
    ///
    /// # Safety
    ///
    /// It goes to no loop but those of one team.
    unsafe fn lend_piece(piece: &mut Self::Piece) -> Self::Lent<'_>;
}

#[device]
// SAFETY: it only reads.
unsafe impl<T: Element, const D: usize> Cut<D> for View<'_, T, D> {
    type Piece = Self;
    type Lent<'t> = Self;

    fn uncut(&self) -> [usize; D] {
        self.shape
    }

    unsafe fn cut(&self, origin: [usize; D], shape: [usize; D]) -> Self {
        // SAFETY: the caller's promise.
        unsafe { self.part(origin, shape) }
    }

    unsafe fn lend_piece(piece: &mut Self) -> Self {
        *piece
    }
}

#[device]
// SAFETY: different positions are different elements.
unsafe impl<T: Element, const D: usize> Cut<D> for ViewMut<'_, T, D> {
    type Piece = Self;
    type Lent<'t> = PieceMut<'t, T, D>;
    const WRITES: bool = true;

    fn uncut(&self) -> [usize; D] {
        self.shape
    }

    unsafe fn cut(&self, origin: [usize; D], shape: [usize; D]) -> Self {
        // SAFETY: the caller's promise.
        unsafe { self.part(origin, shape) }
    }

    unsafe fn lend_piece(piece: &mut Self) -> PieceMut<'_, T, D> {
        PieceMut::new(piece)
    }
}

macro_rules! shapes {
    ($([$($generics:tt)*] $ty:ty, $rank:tt;)*) => {$(
        #[device]
        // SAFETY: a piece is only its shape.
        unsafe impl<$($generics)*> Cut<$rank> for $ty {
            type Piece = Self;
            type Lent<'t> = Self;

            fn uncut(&self) -> [usize; $rank] {
                (*self).to_array()
            }

            unsafe fn cut(&self, _: [usize; $rank], shape: [usize; $rank]) -> Self {
                Self::from_array(shape)
            }

            unsafe fn lend_piece(piece: &mut Self) -> Self {
                *piece
            }
        }
    )*};
}
shapes! {
    [] usize, 1;
    [const D: usize] [usize; D], D;
}

/// An output that a whole row or tile has one of. Each thread updates its own copy.
#[derive(Debug)]
pub struct Single<T> {
    copy: T,
    home: *mut T,
}

#[device]
impl<T: Element> Single<T> {
    /// # Safety
    ///
    /// The position is inside the view, and belongs to the caller's team.
    pub(super) unsafe fn read<const D: usize>(view: &ViewMut<'_, T, D>, at: [usize; D]) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let home = view.part(at, [1; D]).start;
            Single { copy: *home, home }
        }
    }

    pub(super) fn copy(&mut self) -> &mut T {
        &mut self.copy
    }

    /// # Safety
    ///
    /// No other thread of the team still reads or writes the original.
    pub(super) unsafe fn write(&self) {
        // SAFETY: the caller's promise.
        unsafe { *self.home = self.copy }
    }
}

macro_rules! tuples {
    ($(($($member:ident $at:tt),*))*) => {$(
        #[device]
        // SAFETY: each member keeps the promise.
        unsafe impl<Team, const D: usize, A: Parts<Team, D>, $($member: Parts<Team, D>),*>
            Parts<Team, D> for (A, $($member),*)
        {
            type Held = (A::Held, $($member::Held),*);
            type Item<'t> = (A::Item<'t>, $($member::Item<'t>),*);
            const HAS_SHAPE: bool = A::HAS_SHAPE;
            const COPIED: bool = A::COPIED $(| $member::COPIED)*;

            fn whole(&self) -> [usize; D] {
                self.0.whole()
            }

            #[track_caller]
            fn check(&self, whole: [usize; D]) {
                self.0.check(whole);
                $(self.$at.check(whole);)*
            }

            fn elements(&self) -> usize {
                self.0.elements()$(.max(self.$at.elements()))*
            }

            unsafe fn row_len(&self, row: usize) -> usize {
                // SAFETY: the caller's promise holds for each member.
                unsafe { self.0.row_len(row)$(.max(self.$at.row_len(row)))* }
            }

            #[track_caller]
            unsafe fn take(&self, team: &Team) -> Self::Held {
                // SAFETY: as above.
                unsafe { (self.0.take(team), $(self.$at.take(team)),*) }
            }

            unsafe fn lend(held: &mut Self::Held) -> Self::Item<'_> {
                // SAFETY: the caller's promise.
                unsafe { (A::lend(&mut held.0), $($member::lend(&mut held.$at)),*) }
            }

            unsafe fn store(held: &Self::Held) {
                // SAFETY: as above.
                unsafe {
                    A::store(&held.0);
                    $($member::store(&held.$at);)*
                }
            }
        }

        #[device]
        // SAFETY: each member keeps the promise.
        unsafe impl<const D: usize, A: Cut<D>, $($member: Cut<D>),*> Cut<D> for (A, $($member),*) {
            type Piece = (A::Piece, $($member::Piece),*);
            type Lent<'t> = (A::Lent<'t>, $($member::Lent<'t>),*);
            const WRITES: bool = A::WRITES $(| $member::WRITES)*;

            fn uncut(&self) -> [usize; D] {
                self.0.uncut()
            }

            #[track_caller]
            fn check_cuts(&self, shape: [usize; D]) {
                self.0.check_cuts(shape);
                $(self.$at.check_cuts(shape);)*
            }

            unsafe fn cut(&self, origin: [usize; D], shape: [usize; D]) -> Self::Piece {
                // SAFETY: the caller's promise holds for each member.
                unsafe { (self.0.cut(origin, shape), $(self.$at.cut(origin, shape)),*) }
            }

            unsafe fn lend_piece(piece: &mut Self::Piece) -> Self::Lent<'_> {
                // SAFETY: the caller's promise.
                unsafe { (A::lend_piece(&mut piece.0), $($member::lend_piece(&mut piece.$at)),*) }
            }
        }
    )*};
}
tuples! {
    (B 1)
    (B 1, C 2)
    (B 1, C 2, E 3)
    (B 1, C 2, E 3, F 4)
    (B 1, C 2, E 3, F 4, G 5)
}
