//! Collectives on device pointers, where the transport takes those.
//!
//! Every transfer goes through the transport, also within a node, and a kernel does the combining.
//! The tree is the same as on the host, and so are the bits.

use alpaka::{Buffer, Device, MemoryKind, Queue, Result};
use alpaka_kernels::Join;

use super::host::{Algorithm, network};
use super::{Call, Engine, OnDevice};
use crate::bytes::Bytes;
use crate::header::Votes;
use crate::network::levels::Levels;
use crate::network::{Arena, Network, WINDOW};
use crate::node::rounds::Step;
use crate::reduction::Reduction;
use crate::work::Work;

/// Working memory on a device. Each step has finished when it returns, since the transport knows
/// nothing of queues.
pub(super) struct DeviceArena {
    queue: Queue,
    windows: Buffer<u8>,
}

impl DeviceArena {
    /// # Safety
    ///
    /// `bytes` is memory of this arena's device that no other buffer is using meanwhile.
    unsafe fn buffer(&self, bytes: Bytes) -> Result<Buffer<u8>> {
        // SAFETY: the caller's promise, and dropping the buffer waits for its work.
        unsafe {
            Buffer::from_raw_parts(
                self.queue.device(),
                MemoryKind::Device,
                bytes.as_ptr(),
                bytes.len(),
                (),
            )
        }
    }
}

impl Arena for DeviceArena {
    fn windows(&self) -> [Bytes; 2] {
        // SAFETY: the arena keeps the buffer, and uses it in no other way.
        let all = unsafe { Bytes::new(self.windows.as_ptr(), self.windows.len()) };
        [0, WINDOW].map(|start| all.part(start, WINDOW))
    }

    fn copy(&self, to: Bytes, from: Bytes) -> Result<()> {
        if to == from || from.is_empty() {
            return Ok(());
        }
        // SAFETY: all memory of the call is on this device, and the two are disjoint.
        let (from, mut to) = unsafe { (self.buffer(from)?, self.buffer(to)?) };
        self.queue.copy(&from, &mut to).and(self.queue.wait())
    }

    fn pair(
        &self,
        reduction: &Reduction,
        out: Bytes,
        [left, right]: [Bytes; 2],
        finish: Option<usize>,
    ) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let other_first = out == right;
        let (own, other) = if other_first {
            (right, left)
        } else {
            (left, right)
        };
        self.copy(out, own)?;
        // SAFETY: as in `copy`, and both hold whole elements of the reduction's type.
        unsafe {
            reduction.combine_on_device(
                &self.queue,
                out,
                other,
                Join {
                    other_first,
                    finish,
                },
            )
        }?;
        self.queue.wait()
    }
}

impl Engine<'_> {
    /// This rank's vote when its data is on a device, and too long for one stage.
    pub(super) fn device_vote(&self, call: &Call, work: &Work, on_device: OnDevice) -> Votes {
        let link = self.link;
        let direct = || {
            let device = device_of(call, on_device)?;
            let all_there = on_device.send != work.send.bytes.is_empty()
                && on_device.receive != work.receive.bytes.is_empty();
            // A node rounds half types once, which joins by pairs do only for two ranks.
            let same_bits = work.reduction.is_none_or(|reduction| {
                reduction.runs_on_devices()
                    && (!reduction.widens() || link.topology.neighbours(link.rank).len() <= 2)
            });
            let taken = || {
                link.options
                    .device_pointers
                    .unwrap_or_else(|| link.transport.takes_pointers_of(device))
            };
            Some(all_there && same_bits && !work.is_scan() && link.size > 1 && taken())
        };
        // Only the host compresses.
        if direct() == Some(true) && !crate::compression::applies(link, work.longest) {
            Votes::DEVICE_DIRECT
        } else {
            Votes::DEVICE
        }
    }

    pub(super) fn on_device(&mut self, call: &mut Call, work: &Work, on_device: OnDevice) -> Step {
        self.note(work.kind, work.longest, Algorithm::DevicePointers);
        let device = device_of(call, on_device).expect("this rank voted for it");
        let slot = &mut self.state.staging.direct;
        slot.take_if(|arena| arena.queue.device() != device);
        let arena = match slot {
            Some(arena) => arena,
            None => {
                let queue = device.queue()?;
                slot.insert(DeviceArena {
                    windows: queue.zeros(2 * WINDOW)?,
                    queue,
                })
            }
        };
        // The transport may touch the buffers once the work that is queued on them has run.
        arena
            .queue
            .ordered(&[call.sent()?.access(), call.receive.access()], |_| Ok(()))?;
        arena.queue.wait()?;
        let network = Network {
            arena,
            ..network(self.link, &self.state.arena, work)
        };
        Levels::new(network, None, work, false).run(work)
    }
}

/// The one device that a call's device memory is on.
fn device_of(call: &Call, on_device: OnDevice) -> Option<Device> {
    let send = on_device
        .send
        .then(|| call.sent().ok())
        .flatten()
        .map(|span| span.device());
    let receive = on_device.receive.then(|| call.receive.device());
    send.or(receive)
        .filter(|device| receive.is_none_or(|receive| receive == *device))
}
