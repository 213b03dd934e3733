//! A message in device memory, which passes through pinned stages a window at a time.
//!
//! The post sees only the stages. So the device is called by the thread that sends or receives, and never by
//! another that happens to move the message along.

use std::iter::once;

use alpaka::{Result, Span, SpanMut};

use super::pipe::Pipe;
use crate::bytes::Bytes;
use crate::engine::{Lane, STAGE};
use crate::link::Link;

/// The length of a window: whole fragments, since only a message's last may be short.
fn window_len(link: &Link, peer: usize) -> usize {
    let fragment = Pipe::fragment_len(link, peer);
    STAGE / fragment * fragment
}

pub(crate) struct FromDevice<'a> {
    lane: &'a mut Lane,
    data: Span<'a, u8>,
    window: usize,
}

impl<'a> FromDevice<'a> {
    pub fn new(
        link: &Link,
        to: usize,
        data: Span<'a, u8>,
        lane: &'a mut Option<Lane>,
    ) -> Result<Self> {
        let (lane, window) = (Lane::on(lane, data.device(), STAGE)?, window_len(link, to));
        let mut this = Self { lane, data, window };
        this.fetch(0)?;
        Ok(this)
    }

    fn fetch(&mut self, start: usize) -> Result<()> {
        let start = start.min(self.data.len());
        let len = self.window.min(self.data.len() - start);
        self.lane
            .fetch(self.data, once([start..start + len, 0..len]))
    }

    /// The window at `start`, which is the one after the last. The next is fetched meanwhile.
    pub fn window(&mut self, start: usize) -> Result<Bytes> {
        let stage = self.lane.take()?;
        self.fetch(start + self.window)?;
        Ok(stage.part(0, self.window))
    }
}

pub(crate) struct ToDevice<'a> {
    lane: &'a mut Lane,
    pub space: SpanMut<'a, u8>,
    window: usize,
}

impl<'a> ToDevice<'a> {
    pub fn new(
        link: &Link,
        from: usize,
        space: SpanMut<'a, u8>,
        lane: &'a mut Option<Lane>,
    ) -> Result<Self> {
        let (lane, window) = (
            Lane::on(lane, space.device(), STAGE)?,
            window_len(link, from),
        );
        Ok(Self {
            lane,
            space,
            window,
        })
    }

    /// Room for the window at `start`. The one before it, which is full, leaves for the device meanwhile.
    pub fn window(&mut self, start: usize) -> Result<Bytes> {
        if start > 0 {
            self.store(start - self.window, start)?;
        }
        Ok(self.lane.take()?.part(0, self.window))
    }

    /// Sends the latest window, which holds the message from `start` up to `end`, to the device.
    pub fn store(&mut self, start: usize, end: usize) -> Result<()> {
        self.lane
            .store(&mut self.space, once([start..end, 0..end - start]))
    }
}
