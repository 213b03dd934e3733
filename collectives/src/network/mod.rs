//! Algorithms over the transport: between nodes, and wherever shared memory does not serve.

pub(crate) mod agree;
pub(crate) mod levels;
mod movement;
mod tree;

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

use alpaka::{Error, Result};

pub(crate) use self::tree::Team;
use crate::bytes::{Bytes, Scratch};
use crate::compression::WORKSPACE;
use crate::link::{Awaited, Link};
use crate::reduction::Reduction;
use crate::transport::{Channel, Request};

/// The most that crosses the network in one piece.
pub(crate) const WINDOW: usize = 512 << 10;

/// How long a failed transfer gets to let go of the program's memory.
const LAST_CHANCE: Duration = Duration::from_secs(5);

/// Where the data of a network algorithm lives: in host memory, or on a device.
pub(crate) trait Arena {
    /// Two windows of working memory.
    fn windows(&self) -> [Bytes; 2];

    fn copy(&self, to: Bytes, from: Bytes) -> Result<()>;

    /// Fills `out`, which may be one of the inputs, with `left` combined with `right`.
    fn pair(
        &self,
        reduction: &Reduction,
        out: Bytes,
        inputs: [Bytes; 2],
        finish: Option<usize>,
    ) -> Result<()>;
}

/// A rank's working memory on the host.
pub(crate) struct HostArena {
    scratch: Scratch,
    /// Whether a transfer that could not be cancelled may still use the memory.
    pinned_down: Cell<bool>,
}

impl HostArena {
    pub fn new() -> Result<Self> {
        Ok(Self {
            scratch: Scratch::new(2 * WINDOW + WORKSPACE)?,
            pinned_down: Cell::new(false),
        })
    }

    #[cfg(feature = "compression")]
    pub fn workspace(&self) -> Bytes {
        self.scratch.bytes().skip(2 * WINDOW)
    }
}

impl Drop for HostArena {
    fn drop(&mut self) {
        if self.pinned_down.get() {
            self.scratch.leak();
        }
    }
}

impl Arena for HostArena {
    fn windows(&self) -> [Bytes; 2] {
        [0, WINDOW].map(|start| self.scratch.bytes().part(start, WINDOW))
    }

    fn copy(&self, to: Bytes, from: Bytes) -> Result<()> {
        to.copy_from(from);
        Ok(())
    }

    fn pair(
        &self,
        reduction: &Reduction,
        out: Bytes,
        inputs: [Bytes; 2],
        finish: Option<usize>,
    ) -> Result<()> {
        reduction.combine(out, 2, |index| inputs[index], finish);
        Ok(())
    }
}

/// The network, for the length of one collective.
#[derive(Clone, Copy)]
pub(crate) struct Network<'a> {
    pub link: &'a Link,
    pub host: &'a HostArena,
    pub arena: &'a dyn Arena,
    pub what: &'static str,
    /// Whether the user's time limit applies.
    pub limited: bool,
    /// How transfers between nodes are compressed, if they are.
    #[cfg(feature = "compression")]
    pub coder: Option<crate::compression::Coder<'a>>,
}

/// A rank, and the bytes that go to it or come from it.
pub(crate) type Transfer = Option<(usize, Bytes)>;

impl Network<'_> {
    pub fn send(&self, to: usize, data: Bytes) -> Result<()> {
        self.exchange(Some((to, data)), None).map(drop)
    }

    pub fn receive(&self, from: usize, space: Bytes) -> Result<usize> {
        self.exchange(None, Some((from, space)))
    }

    pub fn swap(&self, peer: usize, data: Bytes, space: Bytes) -> Result<usize> {
        self.exchange(Some((peer, data)), Some((peer, space)))
    }

    /// Sends and receives at once, and returns the length received.
    pub fn exchange(&self, send: Transfer, receive: Transfer) -> Result<usize> {
        #[cfg(feature = "compression")]
        if let Some(coder) = &self.coder {
            return coder.exchange(self, send, receive);
        }
        self.exchange_during(send, receive, || Ok(()))
    }

    /// An uncompressed [`exchange`](Self::exchange) that runs `meanwhile` while the bytes travel.
    pub fn exchange_during(
        &self,
        send: Transfer,
        receive: Transfer,
        mut meanwhile: impl FnMut() -> Result<()>,
    ) -> Result<usize> {
        let transport = &*self.link.transport;
        let open: [Cell<Option<Request>>; 2] = Default::default();
        let mut received = 0;
        let mut attempt = || {
            if let Some((to, data)) = send {
                open[0].set(Some(transport.send(to, Channel::Collectives, data)?));
            }
            if let Some((from, space)) = receive {
                open[1].set(Some(transport.receive(
                    from,
                    Channel::Collectives,
                    space,
                )?));
            }
            meanwhile()?;
            let missing = |rank| {
                open.iter()
                    .filter_map(Cell::get)
                    .any(|request| request.peer == rank)
            };
            let awaited = Awaited {
                what: self.what,
                missing: &missing,
                limited: self.limited,
            };
            self.link.wait(awaited, || {
                for cell in &open {
                    let Some(mut request) = cell.get() else {
                        continue;
                    };
                    let tested = transport.test(&mut request);
                    cell.set(Some(request));
                    if let Some(len) = tested? {
                        received += len;
                        cell.set(None);
                    }
                }
                Ok(open.iter().all(|cell| cell.get().is_none()))
            })
        };
        if let Err(error) = attempt() {
            let error = self.link.fail(error);
            for (cell, transfer) in open.iter().zip([send, receive]) {
                if let (Some(request), Some((_, bytes))) = (cell.get(), transfer) {
                    self.withdraw(request, bytes, &error);
                }
            }
            return Err(error);
        }
        Ok(received)
    }

    /// Makes sure that the transport cannot touch freed memory through `request`.
    #[cold]
    fn withdraw(&self, mut request: Request, bytes: Bytes, cause: &Error) {
        let ours = self.host.scratch.bytes();
        let offset = bytes.as_ptr().addr().wrapping_sub(ours.as_ptr().addr());
        let start = Instant::now();
        while !self.link.transport.cancel(&mut request) {
            if offset < ours.len() {
                return self.host.pinned_down.set(true);
            }
            if start.elapsed() > LAST_CHANCE {
                eprintln!(
                    "alpaka: {cause}; ending the job, as MPI still holds the program's buffer"
                );
                self.link.transport.abort(1);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}
