//! Streams and events. Work runs as late as it can: when something waits for it.

use crate::device::Device;
use crate::{Failure, Result, lock, refuse};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

/// A point in a stream, with the time at which it was reached.
#[derive(Clone)]
struct Mark {
    stream: usize,
    reached: Arc<OnceLock<Instant>>,
}

enum Step {
    Work(Box<dyn FnOnce() -> Result + Send>),
    Reach(Mark),
    WaitFor(Mark),
}

struct Stream {
    device: Device,
    steps: VecDeque<Step>,
    running: bool,
    destroyed: bool,
    failure: Option<Failure>,
}

impl Stream {
    /// Marks the present end.
    fn mark(&mut self, handle: usize) -> Mark {
        let mark = Mark {
            stream: handle,
            reached: Arc::default(),
        };
        self.steps.push_back(Step::Reach(mark.clone()));
        mark
    }
}

struct Event {
    device: Device,
    timed: bool,
    mark: Option<Mark>,
    queried: bool,
}

pub struct Streams {
    streams: BTreeMap<usize, Stream>,
    events: BTreeMap<usize, Event>,
    last_handle: usize,
}

/// Everything that is queued.
pub fn streams() -> MutexGuard<'static, Streams> {
    static ALL: Mutex<Streams> = Mutex::new(Streams {
        streams: BTreeMap::new(),
        events: BTreeMap::new(),
        last_handle: 0x1000,
    });
    lock(&ALL)
}

impl Streams {
    pub fn create(&mut self, device: Device) -> usize {
        self.last_handle += 8;
        self.streams.insert(
            self.last_handle,
            Stream {
                device,
                steps: VecDeque::new(),
                running: false,
                destroyed: false,
                failure: None,
            },
        );
        self.last_handle
    }

    pub fn destroy(&mut self, device: Device, stream: usize) -> Result {
        self.stream(device, stream)?.destroyed = true;
        self.streams
            .retain(|_, stream| !stream.destroyed || stream.running || !stream.steps.is_empty());
        Ok(())
    }

    pub fn push(
        &mut self,
        device: Device,
        stream: usize,
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Result {
        self.stream(device, stream)?
            .steps
            .push_back(Step::Work(Box::new(work)));
        Ok(())
    }

    pub fn create_event(&mut self, device: Device, timed: bool) -> usize {
        self.last_handle += 8;
        self.events.insert(
            self.last_handle,
            Event {
                device,
                timed,
                mark: None,
                queried: false,
            },
        );
        self.last_handle
    }

    pub fn destroy_event(&mut self, event: usize) -> Result {
        self.event(event)?;
        self.events.remove(&event);
        Ok(())
    }

    pub fn record(&mut self, device: Device, event: usize, stream: usize) -> Result {
        let mark = self.mark(device, stream)?;
        let event = self.event(event)?;
        if event.device != device {
            return refuse(
                Failure::InvalidHandle,
                "an event was recorded on another device's stream",
            );
        }
        (event.mark, event.queried) = (Some(mark), false);
        Ok(())
    }

    pub fn push_wait(&mut self, device: Device, stream: usize, event: usize) -> Result {
        let mark = self.event(event)?.mark.clone();
        self.stream(device, stream)?
            .steps
            .extend(mark.map(Step::WaitFor));
        Ok(())
    }

    pub fn milliseconds(&mut self, start: usize, end: usize) -> Result<f32> {
        let mut time = |event| match self.event(event)? {
            Event {
                timed: true,
                mark: Some(mark),
                ..
            } => mark.reached.get().copied().ok_or(Failure::NotReady),
            _ => refuse(
                Failure::InvalidHandle,
                "an event has no timing, or was never recorded",
            ),
        };
        let (start, end) = (time(start)?, time(end)?);
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }

    fn mark(&mut self, device: Device, stream: usize) -> Result<Mark> {
        Ok(self.stream(device, stream)?.mark(stream))
    }

    fn stream(&mut self, device: Device, stream: usize) -> Result<&mut Stream> {
        match self.streams.get_mut(&stream) {
            Some(stream) if stream.device == device && !stream.destroyed => Ok(stream),
            _ => refuse(
                Failure::InvalidHandle,
                format!("{stream:#x} is not a stream of the current device"),
            ),
        }
    }

    fn event(&mut self, event: usize) -> Result<&mut Event> {
        let found = self.events.get_mut(&event);
        found.map_or_else(
            || {
                refuse(
                    Failure::InvalidHandle,
                    format!("{event:#x} is not an event"),
                )
            },
            Ok,
        )
    }
}

pub fn wait(device: Device, stream: usize) -> Result {
    let mark = streams().mark(device, stream)?;
    reach(&mark);
    streams()
        .stream(device, stream)?
        .failure
        .take()
        .map_or(Ok(()), Err)
}

/// Runs all that is queued on a device, as freeing memory does.
pub fn wait_all(device: Device) {
    let mut marks = Vec::new();
    for (&handle, stream) in streams()
        .streams
        .iter_mut()
        .filter(|(_, stream)| stream.device == device)
    {
        marks.push(stream.mark(handle));
    }
    marks.iter().for_each(reach);
}

pub fn wait_event(event: usize) -> Result {
    let Some(mark) = streams().event(event)?.mark.clone() else {
        return Ok(());
    };
    reach(&mark);
    streams()
        .streams
        .get(&mark.stream)
        .and_then(|stream| stream.failure)
        .map_or(Ok(()), Err)
}

/// Pending work is not ready when first asked about, and runs when asked about again.
pub fn query(handle: usize) -> Result {
    let mut streams = streams();
    let event = streams.event(handle)?;
    let pending = event
        .mark
        .as_ref()
        .is_some_and(|mark| mark.reached.get().is_none());
    if !std::mem::replace(&mut event.queried, true) && pending {
        return Err(Failure::NotReady);
    }
    drop(streams);
    wait_event(handle)
}

/// Runs a stream up to `mark`, or waits while another thread does. Steps run outside the lock.
fn reach(mark: &Mark) {
    static STEPPED: Condvar = Condvar::new();
    let mut all = streams();
    while mark.reached.get().is_none() {
        let stream = all
            .streams
            .get_mut(&mark.stream)
            .expect("a stream with work is kept");
        if std::mem::replace(&mut stream.running, true) {
            all = STEPPED.wait(all).expect("a panic aborts");
            continue;
        }
        let step = stream.steps.pop_front().expect("the mark is still queued");
        drop(all);
        let mut failure = None;
        match step {
            Step::Work(work) => failure = work().err(),
            Step::Reach(mark) => _ = mark.reached.set(Instant::now()),
            Step::WaitFor(mark) => reach(&mark),
        }
        all = streams();
        let stream = all
            .streams
            .get_mut(&mark.stream)
            .expect("a running stream is kept");
        (stream.running, stream.failure) = (false, stream.failure.or(failure));
        STEPPED.notify_all();
    }
}
