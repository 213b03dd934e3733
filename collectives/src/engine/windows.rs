//! A collective cut into windows, because some rank's data is on a device.
//!
//! While one window crosses the network and is combined, the next is on its way from the device
//! and the last is on its way back.

use std::ops::Range;

use super::device::{Lane, STAGE};
use super::host::Algorithm;
use super::{Call, Engine, OnDevice};
use crate::bytes::Bytes;
use crate::header::Kind;
use crate::node::rounds::Step;
use crate::work::{Blocks, Side, Work, steps};

/// One window of one side of a collective: the same stretch of each of its blocks.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub side: Side<'a>,
    pub ranks: usize,
    pub start: usize,
    pub step: usize,
}

impl Window<'_> {
    /// For each block, where its part lies in the buffer, and where in a stage.
    pub fn pieces(self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let (side, blocks) = match self.side.blocks {
            Blocks::Whole | Blocks::Only(_) => (Side::whole(self.side.bytes), 1),
            Blocks::Equal(_) | Blocks::Varied(_) => (self.side, self.ranks),
        };
        (0..blocks).map(move |index| {
            let block = side.range(index);
            let start = (block.start + self.start).min(block.end);
            let (len, staged) = (self.step.min(block.end - start), index * self.step);
            [start..start + len, staged..staged + len]
        })
    }

    /// The window as a side of its own: in `stage`, or else where it lies.
    fn side(self, stage: Option<Bytes>, ranges: &mut Vec<Range<usize>>) -> Side<'_> {
        ranges.clear();
        ranges.extend(
            self.pieces()
                .map(|[buffer, staged]| if stage.is_some() { staged } else { buffer }),
        );
        let bytes = stage.unwrap_or(self.side.bytes);
        let one = bytes.range(ranges[0].clone());
        match self.side.blocks {
            Blocks::Whole => Side::whole(one),
            Blocks::Only(rank) => Side::only(rank, one),
            Blocks::Equal(_) | Blocks::Varied(_) => Side {
                bytes,
                blocks: Blocks::Varied(ranges),
            },
        }
    }
}

impl Engine<'_> {
    pub(super) fn in_windows(&mut self, call: &mut Call, work: &Work, on_device: OnDevice) -> Step {
        self.note(work.kind, work.longest, Algorithm::PinnedWindows);
        let ranks = self.link.size;
        let one_block =
            work.is_scan() || matches!(work.kind, Kind::Allreduce | Kind::Reduce | Kind::Broadcast);
        let blocks = if one_block { 1 } else { ranks };
        let step = work.cut(STAGE / blocks);
        let window = |side, start| Window {
            side,
            ranks,
            start,
            step,
        };
        // The stages leave the state for a while, so that the engine can run what is in them.
        let mut staging = std::mem::take(&mut self.state.staging);
        let [sent, received] = &mut staging.ranges;
        let (inward, outward) = (&mut staging.inward, &mut staging.outward);

        for start in steps(work.longest, step) {
            let mut stages = [None; 2];
            if on_device.send {
                let from = call.sent()?;
                let lane = Lane::on(inward, from.device(), blocks * step)?;
                if start == 0 {
                    lane.fetch(from, window(work.send, 0).pieces())?;
                }
                stages[0] = Some(lane.take()?);
                lane.fetch(from, window(work.send, start + step).pieces())?;
            }
            if on_device.receive {
                stages[1] = Some(Lane::on(outward, call.receive.device(), blocks * step)?.take()?);
            }
            let send = window(work.send, start).side(stages[0], sent);
            let receive = window(work.receive, start).side(stages[1], received);
            self.on_host(
                &Work {
                    send,
                    receive,
                    longest: step.min(work.longest - start),
                    ..*work
                },
                None,
            )?;
            if let Some(lane) = outward.as_mut().filter(|_| on_device.receive) {
                lane.store(&mut call.result()?, window(work.receive, start).pieces())?;
            }
        }
        self.state.staging = staging;
        Ok(())
    }
}
