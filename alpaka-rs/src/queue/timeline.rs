//! A stream, with a count of the work submitted to it and of the work known to have run.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock, Weak};

use super::fault::FaultRecord;
use crate::driver::{Driver, RawEvent, RawStream};
use crate::sync::{lock, read, write};
use crate::{Result, log};

/// The part of a device queue that allocations and events refer to. It may outlive the queue.
pub(crate) struct Timeline {
    pub driver: &'static dyn Driver,
    pub stream: RawStream,
    pub fault: FaultRecord,
    owns_stream: bool,
    /// A ticket is taken after its work is queued, so a wait covers every ticket seen before it.
    submitted: AtomicU64,
    reached: AtomicU64,
    /// False once the queue is gone, and perhaps a borrowed stream with it. Whoever uses the
    /// stream without holding the queue holds this.
    open: RwLock<bool>,
    /// What other timelines wait on, made when first needed.
    signal: Mutex<Option<RawEvent>>,
    leaders: Mutex<Vec<Leader>>,
}

/// Our work from ticket `ours` on comes after `timeline`'s up to ticket `theirs`.
struct Leader {
    timeline: Weak<Timeline>,
    theirs: u64,
    ours: u64,
}

impl Timeline {
    pub fn new(driver: &'static dyn Driver, borrowed: Option<RawStream>) -> Result<Self> {
        let timeline = Self {
            driver,
            fault: FaultRecord::new(driver)?,
            stream: borrowed.map_or_else(|| driver.create_stream(), Ok)?,
            owns_stream: borrowed.is_none(),
            submitted: AtomicU64::new(0),
            reached: AtomicU64::new(0),
            open: RwLock::new(true),
            signal: Mutex::new(None),
            leaders: Mutex::new(Vec::new()),
        };
        // SAFETY: the stream is new or lent to us, and `close` waits before the record is freed.
        unsafe { timeline.fault.arm(timeline.stream)? };
        Ok(timeline)
    }

    /// Numbers the work that has just been queued.
    pub fn take_ticket(&self) -> u64 {
        self.submitted.fetch_add(1, Ordering::AcqRel) + 1
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub fn has_reached(&self, ticket: u64) -> bool {
        self.reached.load(Ordering::Acquire) >= ticket
    }

    pub fn note_reached(&self, ticket: u64) {
        self.reached.fetch_max(ticket, Ordering::AcqRel);
    }

    /// Whether the work up to `ticket` has run, with no failure left to report.
    pub fn is_settled(&self, ticket: u64) -> bool {
        self.has_reached(ticket) && !self.fault.is_set()
    }

    /// Waits for all work, and leaves a kernel's failure for a later [`report`](Self::report).
    pub fn drain(&self) -> Result<()> {
        let open = read(&self.open);
        let ticket = self.submitted();
        if *open {
            // SAFETY: the stream is alive while `open` is held and true.
            unsafe { self.driver.wait_stream(self.stream)? };
        }
        self.note_reached(ticket);
        Ok(())
    }

    pub fn wait(&self) -> Result<()> {
        self.drain()?;
        self.report()
    }

    /// Takes this queue's failure, if any, or else names one in the work that it came after.
    pub fn report(&self) -> Result<()> {
        let inherited = self.retire_leaders();
        self.take_fault().and(inherited)
    }

    fn take_fault(&self) -> Result<()> {
        if !self.fault.is_set() {
            return Ok(());
        }
        self.drain()?;
        let open = read(&self.open);
        let fault = self.fault.take();
        if *open && fault.is_err() {
            // SAFETY: the stream is alive while `open` is held and true, and `close` waits.
            unsafe { self.fault.arm(self.stream)? };
        }
        fault
    }

    fn retire_leaders(&self) -> Result<()> {
        let mut outcome = Ok(());
        lock(&self.leaders).retain(|leader| {
            let reached = self.has_reached(leader.ours);
            if reached && let Some(timeline) = leader.timeline.upgrade() {
                timeline.note_reached(leader.theirs);
                // A queue that still exists must get to see its own failure too.
                let fault = match *read(&timeline.open) {
                    true => timeline.fault.peek(),
                    false => timeline.fault.take(),
                };
                outcome = std::mem::replace(&mut outcome, Ok(())).and(fault);
            }
            !reached
        });
        outcome
    }

    /// Holds this timeline's later work back until `other`, of the same device, reaches `ticket`.
    ///
    /// The caller holds this timeline's queue.
    pub fn follow(&self, other: &Arc<Self>, ticket: u64) -> Result<()> {
        let mut leaders = lock(&self.leaders);
        let is_other = |leader: &Leader| leader.timeline.as_ptr() == Arc::as_ptr(other);
        if (leaders.iter()).any(|leader| is_other(leader) && leader.theirs >= ticket) {
            return Ok(());
        }
        let theirs = other.hold_back(self.stream, ticket)?;
        leaders.retain(|leader| !is_other(leader) && leader.timeline.strong_count() > 0);
        leaders.push(Leader {
            timeline: Arc::downgrade(other),
            theirs,
            ours: self.take_ticket(),
        });
        Ok(())
    }

    /// Makes `follower` wait for `ticket` or a later one, and says which.
    fn hold_back(&self, follower: RawStream, ticket: u64) -> Result<u64> {
        let _open = read(&self.open);
        if self.has_reached(ticket) {
            return Ok(ticket);
        }
        let mut signal = lock(&self.signal);
        let event = match *signal {
            Some(event) => event,
            None => *signal.insert(self.driver.create_event(false)?),
        };
        let latest = self.submitted();
        // SAFETY: a closed timeline has reached every ticket, so this one is open and its stream
        // alive. The follower's queue is held by our caller.
        unsafe {
            self.driver.record_event(event, self.stream)?;
            self.driver.stream_wait_event(follower, event)?;
        }
        Ok(latest)
    }

    /// Waits for all work, after which the stream is never used again.
    pub fn close(&self) {
        let mut open = write(&self.open);
        // SAFETY: the queue is only now being dropped, so the stream is still alive.
        let waited = unsafe { self.driver.wait_stream(self.stream) };
        // A wait fails only on a device that has stopped running work.
        self.note_reached(u64::MAX);
        *open = false;
        drop(open);
        if let Err(error) = waited.and_then(|()| self.fault.peek()) {
            log::warn(format_args!(
                "a queue was dropped with a failure unseen: {error}"
            ));
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: this timeline made these handles, and nothing else refers to them.
        unsafe {
            if let Some(event) = *lock(&self.signal) {
                self.driver.destroy_event(event);
            }
            if self.owns_stream {
                self.driver.destroy_stream(self.stream);
            }
        }
    }
}
