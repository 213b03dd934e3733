//! In-order queues, and the ordering of work by the memory that it touches.
//!
//! Each piece of work on a device queue takes the next ticket of the queue's [`Timeline`], and
//! each allocation remembers which tickets read or write which of its bytes. Nothing else happens
//! until another queue, the host or the pool wants those bytes: only then is an event recorded or
//! a stream waited for. So work that stays on one queue makes no driver call for ordering.

pub(crate) mod fault;
mod plan;
mod scratch;
mod task;
mod timeline;
mod transfer;

use std::fmt;
use std::sync::Arc;

pub use scratch::Scratch;
pub(crate) use timeline::Timeline;

use crate::driver::RawStream;
use crate::{Access, Device, RawQueue, Result};

/// Runs copies and kernels on one device, in the order that they were submitted.
///
/// On the [`Cpu`](crate::Cpu) API each call is done when it returns. Elsewhere calls return at
/// once, and whatever needs their results waits by itself: the host, or another queue.
///
/// A clone is the same queue. Dropping the last one waits for its work.
///
/// ```
/// use alpaka::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let mut x = queue.upload(&[1, 2, 3, 4])?;
/// queue.fill(x.slice_mut(2..)?, 9)?;
/// assert_eq!(queue.download(&x)?, [1, 2, 9, 9]);
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue(Arc<State>);

struct State {
    device: Device,
    /// `None` on the Cpu API.
    timeline: Option<Arc<Timeline>>,
    scratch: scratch::Shelf,
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(timeline) = &self.timeline {
            timeline.close();
        }
    }
}

impl Queue {
    /// A queue on `device`, over a new stream or a `borrowed` one that outlives it.
    pub(crate) fn new(device: Device, borrowed: Option<RawStream>) -> Result<Self> {
        let timeline = device
            .driver()
            .map(|driver| Timeline::new(driver, borrowed));
        Ok(Self(Arc::new(State {
            device,
            timeline: timeline.transpose()?.map(Arc::new),
            scratch: scratch::Shelf::default(),
        })))
    }

    /// A queue on [`Device::cpu`].
    pub fn cpu() -> Result<Self> {
        Device::cpu()?.queue()
    }

    /// The device that this queue runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Whether this is a queue of the [`Cpu`](crate::Cpu) API, whose work is plain Rust over host
    /// memory. A queue on OneApi's CPU device is not.
    #[inline]
    pub fn is_cpu(&self) -> bool {
        self.0.timeline.is_none()
    }

    #[inline]
    pub(crate) fn timeline(&self) -> Option<&Arc<Timeline>> {
        self.0.timeline.as_ref()
    }

    /// Blocks until all submitted work has run.
    ///
    /// If a kernel or host task failed since the last wait, this is the first such failure. The queue stays
    /// usable.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        self.timeline().map_or(Ok(()), |timeline| timeline.wait())
    }

    /// Runs `submit`, and treats whatever it queues as this queue's work on `accesses`.
    ///
    /// That work comes after conflicting work of other queues, later users of the memory wait for
    /// it, and the memory outlives it. This is how a vendor's library works on our buffers; see
    /// [`RawQueue`]. Memory that this queue's device cannot reach is an error.
    #[inline(always)]
    pub fn ordered<R>(
        &self,
        accesses: &[Access<'_>],
        submit: impl FnOnce(RawQueue<'_>) -> Result<R>,
    ) -> Result<R> {
        let timeline = self.timeline();
        if timeline.is_some() || accesses.iter().any(Access::is_tracked) {
            self.prepare(accesses)?;
        }
        let _submission = timeline.map(|timeline| Submission { timeline, accesses });
        submit(RawQueue::new(self))
    }

    #[inline(never)]
    fn prepare(&self, accesses: &[Access<'_>]) -> Result<()> {
        for access in accesses {
            access.require_reachable(self.device())?;
        }
        accesses
            .iter()
            .try_for_each(|access| match self.timeline() {
                Some(timeline) => access.order_before(timeline),
                None => access.wait_on_host(),
            })
    }
}

/// Records its accesses when dropped, since a closure that fails or panics may have queued work.
struct Submission<'a> {
    timeline: &'a Arc<Timeline>,
    accesses: &'a [Access<'a>],
}

impl Drop for Submission<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        let ticket = self.timeline.take_ticket();
        for access in self.accesses {
            access.record(self.timeline, ticket);
        }
    }
}

/// A queue is equal to its clones.
impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Queue {}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue on {}", self.device())
    }
}
