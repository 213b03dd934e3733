//! Choosing how to fill a slot that one other core will read.
//!
//! Ordinary stores must take each line back from its last reader. Between cores that share a cache
//! that is the fastest way, and between others it takes three times as long as streaming through
//! memory. Virtual machines hide which is the case, and change it, so a rank times both now and then.

use std::time::Instant;

use super::protocol::Round;
use crate::bytes::Bytes;

/// Shorter payloads always take ordinary stores: their lines are all in flight at once.
const LONG: usize = 4 << 10;

/// A trial of either kind of store comes once in this many long fills.
const PERIOD: u8 = 128;

/// The fills of a trial. Only the last counts, as the others meet slots that the other kind left.
const TRIAL: usize = Round::SLOTS + 1;

/// Streaming wins if ordinary stores take this many times as long, as its reader is slower too.
const WORTH_STREAMING: f32 = 2.5;

#[derive(Default)]
pub(crate) struct Stores {
    fills: u8,
    /// The seconds a byte of ordinary stores took, and of streaming ones.
    costs: [f32; 2],
    streams: bool,
}

impl Stores {
    #[inline]
    pub fn fill(&mut self, slot: Bytes, data: Bytes) {
        let copy = |streams| {
            if streams {
                slot.stream_from(data)
            } else {
                slot.pull_from(data)
            }
        };
        if data.len() < LONG {
            return slot.copy_from(data);
        }
        let (kind, fill) = (
            usize::from(self.fills) / TRIAL,
            usize::from(self.fills) % TRIAL,
        );
        self.fills = (self.fills + 1) % PERIOD;
        if kind > 1 {
            return copy(self.streams);
        }
        let start = Instant::now();
        copy(kind == 1);
        self.costs[kind] = start.elapsed().as_secs_f32() / data.len() as f32;
        if (kind, fill) == (1, TRIAL - 1) {
            self.streams = self.costs[0] > WORTH_STREAMING * self.costs[1];
        }
    }
}
