//! The two protocols in shared memory, apart from the memory, so that `loom` can check them.

use std::sync::atomic::{AtomicU32, Ordering};

/// A counter in shared memory that one rank writes.
pub(crate) trait Flag {
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
}

impl Flag for AtomicU32 {
    #[inline]
    fn load(&self, order: Ordering) -> u32 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u32, order: Ordering) {
        self.store(value, order);
    }
}

/// The number of a round, in which every rank fills a slot, publishes it, waits for everyone
/// else's, and reads what it needs.
///
/// Two slots a rank are enough. A rank that sees all of round `r + 1` knows that everyone has
/// finished reading round `r`, and may fill that slot again.
///
/// Each pair of ranks also has two trays, of which each rank holds one. A round may swap them, so
/// that each reads what the other left, and then reuses that tray.
#[derive(Clone, Copy, Default)]
pub(crate) struct Round {
    number: u32,
    swapped: bool,
}

impl Round {
    pub const SLOTS: usize = 2;

    #[inline]
    pub fn next(self) -> Self {
        Self {
            number: self.number.wrapping_add(1),
            ..self
        }
    }

    /// Swaps the trays, which every rank does after the same rounds.
    #[inline]
    pub fn swap_trays(&mut self) {
        self.swapped = !self.swapped;
    }

    /// The tray that `me` holds of those shared with `other`: its owner, and the other rank.
    #[inline]
    pub fn tray(self, me: usize, other: usize) -> (usize, usize) {
        if self.swapped {
            (other, me)
        } else {
            (me, other)
        }
    }

    #[inline]
    pub fn slot(self) -> usize {
        self.number as usize % Self::SLOTS
    }

    #[inline]
    pub fn publish(self, flag: &impl Flag) {
        flag.store(self.number, Ordering::Release);
    }

    #[inline]
    pub fn is_published(self, flag: &impl Flag) -> bool {
        flag.load(Ordering::Acquire) == self.number
    }
}

/// One end's position in a ring of `CELLS` cells from one rank to another.
///
/// Each cell has a flag beside its contents. The reader has one more, for the cells that it has
/// emptied, which the writer looks at only when the ring seems full.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor<const CELLS: u32> {
    position: u32,
    /// The reader's position, when the writer last looked.
    emptied: u32,
}

impl<const CELLS: u32> Cursor<CELLS> {
    #[inline]
    pub fn cell(self) -> usize {
        (self.position % CELLS) as usize
    }

    #[inline]
    pub fn can_fill(&mut self, emptied: &impl Flag) -> bool {
        if self.position.wrapping_sub(self.emptied) == CELLS {
            self.emptied = emptied.load(Ordering::Acquire);
        }
        self.position.wrapping_sub(self.emptied) < CELLS
    }

    #[inline]
    pub fn can_read(self, cell: &impl Flag) -> bool {
        cell.load(Ordering::Acquire) == self.position.wrapping_add(1)
    }

    /// Steps past a cell: the writer passes that cell's flag, and the reader its own.
    #[inline]
    pub fn advance(&mut self, flag: &impl Flag) {
        self.position = self.position.wrapping_add(1);
        flag.store(self.position, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicU32;

    use super::*;

    impl Flag for AtomicU32 {
        fn load(&self, order: Ordering) -> u32 {
            self.load(order)
        }

        fn store(&self, value: u32, order: Ordering) {
            self.store(value, order);
        }
    }

    #[derive(Default)]
    struct Slot {
        flag: AtomicU32,
        payload: UnsafeCell<usize>,
    }

    impl Slot {
        fn put(&self, value: usize) {
            // SAFETY: loom fails the test if another access could overlap this one.
            self.payload.with_mut(|payload| unsafe { *payload = value });
        }

        fn get(&self) -> usize {
            // SAFETY: as in `put`.
            self.payload.with(|payload| unsafe { *payload })
        }
    }

    fn until(mut ready: impl FnMut() -> bool) {
        while !ready() {
            loom::thread::yield_now();
        }
    }

    /// Runs `rank` on two threads over one `S`, in every order that loom finds.
    fn two_ranks<S: Default + 'static>(rank: fn(&S, usize)) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let shared = Arc::new(S::default());
            let other = shared.clone();
            let other = loom::thread::spawn(move || rank(&other, 1));
            rank(&shared, 0);
            other.join().unwrap();
        });
    }

    #[test]
    fn no_slot_or_tray_is_refilled_while_it_is_read() {
        two_ranks(
            |(slots, trays): &([[Slot; Round::SLOTS]; 2], [Slot; 2]), me| {
                let mut round = Round::default();
                for step in 0..Round::SLOTS + 2 {
                    round = round.next();
                    let (mine, theirs) = (&slots[me][round.slot()], &slots[1 - me][round.slot()]);
                    mine.put(10 * step + me);
                    trays[round.tray(me, 1 - me).0].put(step + me);
                    round.publish(&mine.flag);
                    until(|| round.is_published(&theirs.flag));
                    assert_eq!(theirs.get(), 10 * step + 1 - me);
                    if step != 1 {
                        round.swap_trays();
                        assert_eq!(trays[round.tray(me, 1 - me).0].get(), step + 1 - me);
                    }
                }
            },
        );
    }

    #[test]
    fn a_ring_delivers_in_order_through_a_wrap() {
        two_ranks(|(cells, emptied): &([Slot; 2], AtomicU32), me| {
            let mut cursor = Cursor::<2>::default();
            for message in 0..4 {
                let cell = &cells[cursor.cell()];
                if me == 0 {
                    until(|| cursor.can_fill(emptied));
                    cell.put(message);
                    cursor.advance(&cell.flag);
                } else {
                    until(|| cursor.can_read(&cell.flag));
                    assert_eq!(cell.get(), message);
                    cursor.advance(emptied);
                }
            }
        });
    }
}
