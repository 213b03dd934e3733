//! Pinned stages between a device and the host's algorithms.

use std::iter::once;
use std::ops::Range;

use alpaka::{Buffer, Device, MemoryKind, Queue, Result, Span, SpanMut};

use super::direct::DeviceArena;
use super::{Call, OnDevice};
use crate::bytes::Bytes;
use crate::work::Work;

/// The length of a stage. A rank has two for each direction.
pub(crate) const STAGE: usize = 256 << 10;

/// One direction between a device and the host: a queue, and two stages that take turns.
pub(crate) struct Lane {
    queue: Queue,
    /// The one that was taken last, and the one to take next.
    stages: [Buffer<u8>; 2],
}

impl Lane {
    /// The lane in `slot`, made anew unless it is on `device` and has stages of `len` bytes.
    pub fn on(slot: &mut Option<Self>, device: Device, len: usize) -> Result<&mut Self> {
        slot.take_if(|lane| lane.queue.device() != device || lane.stages[0].len() < len);
        if let Some(lane) = slot {
            return Ok(lane);
        }
        tracing::info!("collectives move the memory of {device} through pinned stages");
        let queue = device.queue()?;
        let stage = || Buffer::zeros_in(&queue, len.max(STAGE), MemoryKind::Pinned);
        Ok(slot.insert(Self {
            stages: [stage()?, stage()?],
            queue,
        }))
    }

    /// Starts to fill the next stage. Each piece is a range of `from`, and one of the stage.
    pub fn fetch(
        &mut self,
        from: Span<u8>,
        mut pieces: impl Iterator<Item = [Range<usize>; 2]>,
    ) -> Result<()> {
        pieces.try_for_each(|[buffer, staged]| {
            self.queue
                .copy(from.slice(buffer)?, self.stages[1].slice_mut(staged)?)
        })
    }

    /// The next stage, once the device has finished with it.
    pub fn take(&mut self) -> Result<Bytes> {
        self.stages.swap(0, 1);
        let stage = self.stages[0].as_mut_slice()?;
        // SAFETY: the lane keeps the stage, and queues nothing on it until `store` or the next `take`.
        Ok(unsafe { Bytes::new(stage.as_mut_ptr(), stage.len()) })
    }

    /// Starts to empty the stage that was taken last. Whoever next uses `to` waits for that.
    pub fn store(
        &mut self,
        to: &mut SpanMut<u8>,
        mut pieces: impl Iterator<Item = [Range<usize>; 2]>,
    ) -> Result<()> {
        // A wait covers all that is queued, so the one for the other stage comes before this copy.
        self.queue.wait()?;
        pieces.try_for_each(|[buffer, staged]| {
            self.queue
                .copy(self.stages[0].slice(staged)?, to.reborrow().slice(buffer)?)
        })
    }
}

#[derive(Default)]
pub(super) struct Staging {
    pub inward: Option<Lane>,
    pub outward: Option<Lane>,
    pub direct: Option<DeviceArena>,
    pub ranges: [Vec<Range<usize>>; 2],
}

impl Staging {
    /// If all of the call's device memory fits in a stage, points `work` at stages instead.
    pub fn fetch_if_short(
        &mut self,
        call: &Call,
        work: &mut Work,
        on_device: OnDevice,
    ) -> Result<bool> {
        let (send, receive) = (work.send.bytes.len(), work.receive.bytes.len());
        if (on_device.send && send > STAGE) || (on_device.receive && receive > STAGE) {
            return Ok(false);
        }
        if on_device.send {
            let from = call.sent()?;
            let lane = Lane::on(&mut self.inward, from.device(), STAGE)?;
            lane.fetch(from, once([0..send, 0..send]))?;
            work.send.bytes = lane.take()?.part(0, send);
        }
        if on_device.receive {
            let lane = Lane::on(&mut self.outward, call.receive.device(), STAGE)?;
            work.receive.bytes = lane.take()?.part(0, receive);
        }
        Ok(true)
    }

    /// Sends the result of a call that [`fetch_if_short`](Self::fetch_if_short) took to its device.
    pub fn store_short(&mut self, call: &mut Call) -> Result<()> {
        let lane = Lane::on(&mut self.outward, call.receive.device(), STAGE)?;
        let len = call.written().len();
        lane.store(&mut call.result()?, once([0..len, 0..len]))
    }
}
