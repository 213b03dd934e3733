//! The ranks of one node, and the memory in which they meet.

mod direct;
mod movement;
mod pair;
pub(crate) mod protocol;
pub(crate) mod reduce;
pub(crate) mod rounds;
pub(crate) mod segment;
mod sink;
mod stores;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

pub(crate) use self::direct::{Allocations, Found};
use self::protocol::Round;
use self::segment::Segment;
use crate::bytes::Bytes;

/// Keeps flags that different ranks write apart, also from a prefetch of the adjacent line.
pub(crate) const LINE_PAIR: usize = 128;

/// The most that a rank publishes in one round.
pub(crate) const SLOT_CAPACITY: usize = 256 << 10;

/// A slot has a page for its flag and header. Payloads start where that page ends.
const SLOT_FRONT: usize = 4096;
const SLOT: usize = SLOT_FRONT + SLOT_CAPACITY;

/// Where a rank's trays start, and where they end. Each pair of ranks has two, one in either's stretch.
const TRAYS: usize = STATUS + Round::SLOTS * SLOT;
const TRAYS_END: usize = TRAYS + SLOT_CAPACITY;

/// The cells of a ring of messages.
pub(crate) const CELLS: u32 = 16;

/// What the rings into one rank take together, unless the node has very many ranks.
const RINGS: usize = 512 << 10;

/// The page with a rank's process id and whether it has left.
const STATUS: usize = 4096;
const LEFT: u32 = 1;
const RELEASED: u32 = 2;

/// A node's segment. Each rank has one stretch: its status, slots and trays, and the rings towards it.
pub(crate) struct Node {
    segment: Arc<Segment>,
    /// This rank's place on the node.
    pub place: usize,
    pub size: usize,
    pub tray_len: usize,
    cell: usize,
    stretch: usize,
}

impl Node {
    /// The most that one rank passes to one other in a round.
    pub fn tray_len(size: usize) -> usize {
        (SLOT_CAPACITY / size) & !63
    }

    fn cell_len(size: usize) -> usize {
        1 << (RINGS / size / CELLS as usize).max(256).ilog2()
    }

    fn ring_len(cell: usize) -> usize {
        LINE_PAIR + CELLS as usize * cell
    }

    /// The length of the segment for `size` ranks.
    pub fn segment_len(size: usize) -> usize {
        let rings = size * Self::ring_len(Self::cell_len(size));
        size * (TRAYS_END + rings.next_multiple_of(4096))
    }

    pub fn new(segment: Arc<Segment>, place: usize, size: usize) -> Self {
        let stretch = Self::segment_len(size) / size;
        let node = Self {
            segment,
            place,
            size,
            tray_len: Self::tray_len(size),
            cell: Self::cell_len(size),
            stretch,
        };
        node.process(place)
            .store(std::process::id(), Ordering::Relaxed);
        node
    }

    fn process(&self, place: usize) -> &AtomicU32 {
        self.segment.flag(place * self.stretch)
    }

    fn left(&self, place: usize) -> &AtomicU32 {
        self.segment.flag(place * self.stretch + 4)
    }

    /// Tells the node not to wait for this rank any more.
    pub fn leave(&self) {
        self.left(self.place).fetch_max(LEFT, Ordering::Release);
    }

    /// Leaves, and promises that no thread of this rank touches another's buffers again.
    pub fn release(&self) {
        self.left(self.place).store(RELEASED, Ordering::Release);
    }

    fn has_released(&self, place: usize) -> bool {
        self.left(place).load(Ordering::Acquire) == RELEASED
    }

    pub fn has_left(&self, place: usize) -> bool {
        self.left(place).load(Ordering::Acquire) != 0
    }

    pub fn has_died(&self, place: usize) -> bool {
        let process = self.process(place).load(Ordering::Relaxed);
        process != std::process::id() && segment::process_is_dead(process)
    }

    /// The flag of a slot, and the whole slot, which starts with that flag.
    #[inline(always)]
    fn slot(&self, place: usize, round: Round) -> (&AtomicU32, Bytes) {
        let offset = place * self.stretch + STATUS + round.slot() * SLOT;
        (
            self.segment.flag(offset),
            self.segment.bytes().part(offset, SLOT),
        )
    }

    /// The tray in the stretch of `owner` that it shares with `other`.
    #[inline]
    fn tray(&self, owner: usize, other: usize) -> Bytes {
        self.segment.bytes().part(
            owner * self.stretch + TRAYS + other * self.tray_len,
            self.tray_len,
        )
    }

    #[inline]
    fn ring(&self, from: usize, to: usize) -> usize {
        to * self.stretch + TRAYS_END + from * Self::ring_len(self.cell)
    }

    /// The count of cells that `to` has emptied in the ring from `from`.
    #[inline]
    pub fn emptied(&self, from: usize, to: usize) -> &AtomicU32 {
        self.segment.flag(self.ring(from, to))
    }

    /// The flag of a cell in the ring from `from` to `to`, and the rest of that cell.
    #[inline]
    pub fn cell(&self, from: usize, to: usize, cell: usize) -> (&AtomicU32, Bytes) {
        let offset = self.ring(from, to) + LINE_PAIR + cell * self.cell;
        (
            self.segment.flag(offset),
            self.segment.bytes().part(offset, self.cell).skip(8),
        )
    }
}
