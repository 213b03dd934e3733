//! Points in a queue's work, to wait for and to time.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::driver::RawEvent;
use crate::queue::Timeline;
use crate::{Device, Error, Queue, Result};

/// The point that a queue's work had been submitted to when [`Queue::record`] was called.
///
/// ```
/// use alpaka::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let mut x = queue.zeros::<f32>(1 << 16)?;
/// let start = queue.record()?;
/// queue.fill(&mut x, 1.0)?;
/// println!("the fill took {:?}", queue.record()?.since(&start)?);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct Event {
    device: Device,
    point: Point,
}

enum Point {
    /// Cpu work is done by the time that it is submitted.
    Host(Instant),
    Stream(Mark),
}

struct Mark {
    timeline: Arc<Timeline>,
    raw: RawEvent,
    ticket: u64,
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: this mark made the event and is its only owner.
        unsafe { self.timeline.driver.destroy_event(self.raw) }
    }
}

impl Queue {
    /// Marks the present end of this queue's work.
    pub fn record(&self) -> Result<Event> {
        let point = match self.timeline() {
            None => Point::Host(Instant::now()),
            Some(timeline) => {
                let mark = Mark {
                    raw: timeline.driver.create_event(true)?,
                    ticket: timeline.submitted(),
                    timeline: Arc::clone(timeline),
                };
                // SAFETY: both handles are this device's, and `self` keeps the stream alive.
                unsafe { timeline.driver.record_event(mark.raw, timeline.stream)? };
                Point::Stream(mark)
            }
        };
        let device = self.device();
        Ok(Event { device, point })
    }

    /// Holds this queue's later work back until `event` is reached.
    ///
    /// Buffers are ordered between queues without this. The host waits only if the event is
    /// another device's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        match (self.timeline(), &event.point) {
            (Some(timeline), Point::Stream(mark)) if self.device() == event.device => {
                // SAFETY: both handles are this device's, and are kept alive by their owners.
                unsafe { timeline.driver.stream_wait_event(timeline.stream, mark.raw) }
            }
            _ => event.wait(),
        }
    }
}

impl Event {
    /// Whether the work before the event has run.
    pub fn is_done(&self) -> Result<bool> {
        let Point::Stream(mark) = &self.point else {
            return Ok(true);
        };
        // SAFETY: the mark owns the event.
        let done = unsafe { mark.timeline.driver.event_is_done(mark.raw)? };
        if done {
            mark.timeline.note_reached(mark.ticket);
        }
        Ok(done)
    }

    /// Blocks until the work before the event has run, and reports a kernel that failed.
    ///
    /// Host access to what that work touched then waits no further, even if the queue is busy.
    pub fn wait(&self) -> Result<()> {
        let Point::Stream(mark) = &self.point else {
            return Ok(());
        };
        // SAFETY: the mark owns the event.
        unsafe { mark.timeline.driver.wait_event(mark.raw)? };
        mark.timeline.note_reached(mark.ticket);
        mark.timeline.report()
    }

    /// Waits for both events, and gives the device's time from `start` to this one, or zero if
    /// this one came first. They must be of one device.
    pub fn since(&self, start: &Event) -> Result<Duration> {
        match (&start.point, &self.point) {
            (Point::Host(from), Point::Host(to)) => Ok(to.saturating_duration_since(*from)),
            (Point::Stream(from), Point::Stream(to)) if start.device == self.device => {
                start.wait()?;
                self.wait()?;
                // SAFETY: both are timed events of this device, and have been reached.
                unsafe { to.timeline.driver.elapsed(from.raw, to.raw) }
            }
            _ => Err(Error::invalid_input(format!(
                "cannot time from an event on {} to one on {}: they have different clocks",
                start.device, self.device
            ))),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event on {}", self.device)
    }
}
