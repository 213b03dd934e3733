//! Which queued work reads or writes which bytes of one allocation.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::queue::Timeline;
use crate::sync::lock;

/// Beyond this many uses, a queue's neighbouring ones are merged, which can only order more.
const MAX_USES: usize = 128;

/// The addresses that a piece of work touches. A strided span counts with its gaps.
#[derive(Clone)]
pub(super) struct Extent {
    pub addresses: Range<usize>,
    pub writes: bool,
}

impl Extent {
    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.addresses.start < other.addresses.end
            && other.addresses.start < self.addresses.end
    }

    /// Whether all that conflicts with `other` conflicts with this too.
    fn covers(&self, other: &Self) -> bool {
        (self.writes || !other.writes)
            && self.addresses.start <= other.addresses.start
            && other.addresses.end <= self.addresses.end
    }
}

struct Use {
    extent: Extent,
    timeline: Arc<Timeline>,
    ticket: u64,
}

impl Use {
    fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }
}

/// The uses that are not known to have run.
///
/// Borrows keep two threads from submitting conflicting work at once, so it is enough to look
/// before submitting and to record afterwards, with no lock held in between.
#[derive(Default)]
pub(super) struct Tracker(Mutex<Vec<Use>>);

impl Tracker {
    /// Makes `timeline`'s later work wait for other queues' work that conflicts with `extent`.
    pub fn order(&self, extent: &Extent, timeline: &Arc<Timeline>) -> Result<()> {
        for earlier in lock(&self.0).iter() {
            if !earlier.is_on(timeline)
                && earlier.extent.conflicts_with(extent)
                && !earlier.timeline.is_settled(earlier.ticket)
            {
                timeline.follow(&earlier.timeline, earlier.ticket)?;
            }
        }
        Ok(())
    }

    /// Notes that the work with `ticket` touches `extent`.
    pub fn record(&self, extent: Extent, timeline: &Arc<Timeline>, ticket: u64) {
        let mut uses = lock(&self.0);
        let replaced =
            |old: &Use| old.is_on(timeline) && old.ticket <= ticket && extent.covers(&old.extent);
        // The usual case, a loop over the same buffers, changes one number.
        if let Some(old) = (uses.iter_mut()).find(|old| replaced(old) && old.extent.covers(&extent))
        {
            old.ticket = ticket;
            return;
        }
        uses.retain(|old| !replaced(old) && !old.timeline.is_settled(old.ticket));
        if uses.len() >= MAX_USES {
            coarsen(&mut uses);
        }
        let timeline = Arc::clone(timeline);
        uses.push(Use {
            extent,
            timeline,
            ticket,
        });
    }

    /// Blocks until the work that conflicts with `extent` has run, and reports its failure.
    pub fn wait(&self, extent: &Extent) -> Result<()> {
        // One queue at a time, by address, so that no lock is held while waiting.
        let mut last = 0;
        loop {
            let address = |pending: &Use| Arc::as_ptr(&pending.timeline).addr();
            let next = (lock(&self.0).iter())
                .filter(|pending| address(pending) > last && pending.extent.conflicts_with(extent))
                .min_by_key(|pending| (address(pending), u64::MAX - pending.ticket))
                .map(|pending| (Arc::clone(&pending.timeline), pending.ticket));
            let Some((timeline, ticket)) = next else {
                return Ok(());
            };
            if !timeline.has_reached(ticket) {
                timeline.drain()?;
            }
            timeline.report()?;
            last = Arc::as_ptr(&timeline).addr();
        }
    }

    /// Blocks until all work has run. Failures are left for their queues' next waits.
    pub fn drain(&self) {
        for pending in lock(&self.0).drain(..) {
            if !pending.timeline.has_reached(pending.ticket) {
                // A wait fails only on a device that has stopped running work.
                let _ = pending.timeline.drain();
            }
        }
    }

    /// Drops the uses that have run, failed or not, for a new owner to whom they mean nothing.
    pub fn forget_finished(&self) {
        lock(&self.0).retain(|old| !old.timeline.has_reached(old.ticket));
    }
}

/// Merges each queue's uses in neighbouring pairs.
fn coarsen(uses: &mut Vec<Use>) {
    uses.sort_unstable_by_key(|old| (Arc::as_ptr(&old.timeline), old.extent.addresses.start));
    let mut merged = false;
    uses.dedup_by(|next, kept| {
        merged = !merged && next.is_on(&kept.timeline);
        if merged {
            kept.extent.addresses.end = kept.extent.addresses.end.max(next.extent.addresses.end);
            kept.extent.writes |= next.extent.writes;
            kept.ticket = kept.ticket.max(next.ticket);
        }
        merged
    });
}
