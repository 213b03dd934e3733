//! A long allreduce between two ranks.
//!
//! Each rank combines one half. A tray takes it the other's data, and takes the result back. So every trip of
//! a cache line between the cores carries data, and a rank reads and writes its own buffers once.

use std::mem::MaybeUninit;

use super::reduce::Reduce;
use super::rounds::{Rounds, Step};
use super::sink::{BLOCK, Sink};
use crate::bytes::Bytes;
use crate::work::steps;

/// For a shorter message, the second round costs more than it saves.
const SHORTEST: usize = 12 << 10;

impl Rounds<'_> {
    /// Whether [`reduce_in_halves`](Self::reduce_in_halves) serves an allreduce of `len` bytes.
    #[inline]
    pub fn halves(&self, len: usize, element_size: usize) -> bool {
        self.node.size == 2 && len >= SHORTEST && element_size <= BLOCK && !self.link.crowded
    }

    pub fn reduce_in_halves(&mut self, job: Reduce) -> Step {
        let Reduce {
            reduction,
            send,
            receive,
            finish,
            ..
        } = job;
        let (me, other) = (self.node.place, 1 - self.node.place);
        let block = reduction.whole_elements(BLOCK);
        let step = self.chunk().min(self.node.tray_len) / block * block;
        let middle = reduction.whole_elements((send.len() / 2).next_multiple_of(64));
        let halves = |bytes: Bytes| [bytes.part(0, middle), bytes.skip(middle)];
        let (sink, is_in_place) = (Sink::new(send, receive, 2), send == receive);
        let (send, receive) = (halves(send), halves(receive));
        #[repr(align(64))]
        struct Tile(MaybeUninit<[u8; BLOCK]>);
        let mut tile = Tile(MaybeUninit::uninit());
        // SAFETY: the tile outlives its use below.
        let tile = unsafe { Bytes::new(tile.0.as_mut_ptr().cast(), BLOCK) };

        self.tray(other).pull_from(send[other].window(0, step));
        for start in steps(middle.max(send[1].len()), step) {
            let tray = self.trade_trays(other)?;
            let (mine, results) = (
                send[me].window(start, step),
                receive[me].window(start, step),
            );
            for at in steps(mine.len(), block) {
                let (out, tray) = (results.window(at, block), tray.skip(at));
                let result = if is_in_place || sink.streams() {
                    tile.part(0, out.len())
                } else {
                    out
                };
                let input = |place| if place == me { mine.skip(at) } else { tray };
                reduction.combine(result, 2, input, finish);
                tray.pull_and_claim(result, tray.skip(block));
                sink.copy(out, result);
            }

            let tray = self.trade_trays(other)?;
            let (results, next) = (
                receive[other].window(start, step),
                send[other].window(start + step, step),
            );
            for at in steps(results.len(), block) {
                sink.take(results.window(at, block), tray.skip(at));
                tray.skip(at).pull_from(next.window(at, block));
            }
        }
        Ok(())
    }

    /// Gives the other rank this one's tray, and returns theirs.
    #[inline]
    fn trade_trays(&mut self, other: usize) -> Step<Bytes> {
        self.exchange()?;
        self.swap_trays();
        let tray = self.tray(other);
        tray.window(0, BLOCK).claim();
        Ok(tray)
    }
}
