//! What a piece of work reads or writes, with the type erased.

use std::fmt;
use std::sync::Arc;

use super::Allocation;
use super::tracker::{Extent, Tracker};
use crate::queue::Timeline;
use crate::{Device, Error, MemoryKind, Result};

/// A read of a [`Span`](crate::Span) or a write of a [`SpanMut`](crate::SpanMut), declared to
/// [`Queue::ordered`](crate::Queue::ordered). The default touches nothing.
#[derive(Clone, Copy, Default)]
pub struct Access<'a> {
    /// `None` for host memory.
    pub(super) owner: Option<&'a Allocation>,
    pub(super) address: usize,
    pub(super) bytes: usize,
    pub(super) writes: bool,
}

impl Access<'_> {
    /// Where the memory lives.
    #[inline]
    pub fn memory(&self) -> MemoryKind {
        self.owner.map_or(MemoryKind::Host, |owner| owner.memory)
    }

    /// The device that the memory belongs to, which is the Cpu device for host memory.
    #[inline]
    pub fn device(&self) -> Device {
        self.owner.map_or_else(Device::host, |owner| owner.device)
    }

    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.owner.is_some()
    }

    fn tracked(&self) -> Option<(&Tracker, Extent)> {
        let tracker = self.owner.filter(|_| self.bytes > 0)?.tracker()?;
        let addresses = self.address..self.address + self.bytes;
        let writes = self.writes;
        Some((tracker, Extent { addresses, writes }))
    }

    pub(crate) fn require_reachable(&self, device: Device) -> Result<()> {
        let by_host = device.driver().is_none() && self.memory().is_host_accessible();
        if self.device() == device || by_host || self.bytes == 0 {
            return Ok(());
        }
        Err(self.out_of_reach(device))
    }

    /// Waits until the host may touch the memory. If it never may, `device`'s queue gets the blame.
    #[inline]
    pub(crate) fn require_host_or(&self, device: Device) -> Result<()> {
        if !self.is_tracked() || self.bytes == 0 {
            return Ok(());
        }
        if !self.memory().is_host_accessible() {
            return Err(self.out_of_reach(device));
        }
        self.wait_on_host()
    }

    #[cold]
    fn out_of_reach(&self, device: Device) -> Error {
        let remedy = match (self.owner, device.driver()) {
            (None, _) => "copy it to the device with Queue::upload",
            (Some(_), None) => "use Queue::download on that device, or pinned or unified memory",
            (Some(_), Some(_)) => "use a queue of that device, or move it through the host",
        };
        Error::invalid_input(format!("{self} is out of the reach of {device}: {remedy}"))
    }

    pub(crate) fn wait_on_host(&self) -> Result<()> {
        self.tracked()
            .map_or(Ok(()), |(tracker, extent)| tracker.wait(&extent))
    }

    pub(crate) fn order_before(&self, timeline: &Arc<Timeline>) -> Result<()> {
        self.tracked()
            .map_or(Ok(()), |(tracker, extent)| tracker.order(&extent, timeline))
    }

    pub(crate) fn record(&self, timeline: &Arc<Timeline>, ticket: u64) {
        if let Some((tracker, extent)) = self.tracked() {
            tracker.record(extent, timeline, ticket);
        }
    }
}

impl fmt::Display for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = if self.writes { "output" } else { "input" };
        write!(
            f,
            "an {role} of {} bytes in {} memory",
            self.bytes,
            self.memory()
        )?;
        self.owner
            .map_or(Ok(()), |owner| write!(f, " of {}", owner.device))
    }
}

impl fmt::Debug for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
