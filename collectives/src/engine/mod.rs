//! Running one collective: checking it with the other ranks, and picking its algorithm.

mod call;
mod device;
mod direct;
mod explain;
mod fusion;
mod host;
mod setup;
mod short;
mod windows;

use std::thread;

use alpaka::{Error, ErrorKind, MemoryKind, Result, Span};

pub(crate) use self::call::{Call, Source, erase, erase_mut};
pub(crate) use self::device::{Lane, STAGE};
pub(crate) use self::fusion::copy;
pub(crate) use self::setup::{Inherited, connect};
use crate::bytes::{Bytes, Scratch};
use crate::communicator::Layouts;
use crate::header::{Header, Kind, Votes};
use crate::link::Link;
use crate::network::HostArena;
use crate::node::rounds::{self, Step, Stop};
use crate::node::{Allocations, Found, Node};
use crate::work::{Side, Work};

/// From this length, buffers that the communicator allocated are worth the rounds that lend them.
const WORTH_LENDING: usize = 16 << 10;

/// Whether a call was carried out, or some rank declined it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The collective is done.
    Served,
    /// A rank declined. No rank's buffers were touched.
    Declined,
}

/// What a rank keeps from one collective to the next.
pub(crate) struct State {
    rounds: rounds::Memory,
    arena: HostArena,
    pub allocations: Allocations,
    lent: Vec<[Bytes; 2]>,
    staging: device::Staging,
    packed: Option<Scratch>,
    pub layouts: Layouts,
    #[cfg(feature = "compression")]
    pub compressor: crate::compression::Compressor,
    /// How many neighbour exchanges have been made.
    pub exchanges: u64,
    /// For each kind of collective, the algorithms that the log has named.
    logged: [u16; Kind::Explain as usize + 1],
}

impl State {
    pub fn new() -> Result<Self> {
        Ok(Self {
            rounds: rounds::Memory::default(),
            arena: HostArena::new()?,
            allocations: Allocations::default(),
            lent: Vec::new(),
            staging: device::Staging::default(),
            packed: None,
            layouts: Layouts::default(),
            #[cfg(feature = "compression")]
            compressor: Default::default(),
            exchanges: 0,
            logged: Default::default(),
        })
    }
}

/// The right to run collectives on a link.
pub(crate) struct Engine<'a> {
    pub link: &'a Link,
    pub state: &'a mut State,
}

/// Which of a call's buffers are in device memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct OnDevice {
    send: bool,
    receive: bool,
}

/// Takes the rank out of the communicator if a collective panics.
struct Unwinding<'a>(&'a Link);

impl Drop for Unwinding<'_> {
    fn drop(&mut self) {
        debug_assert!(thread::panicking());
        quit(
            self.0,
            Error::new(ErrorKind::Communication, "a collective panicked"),
        );
    }
}

#[cold]
fn quit(link: &Link, error: Error) -> Error {
    link.node.iter().for_each(Node::release);
    link.fail(error)
}

/// The memory of `span`, once queued work has left it if the host can reach it.
#[inline]
fn settle(span: Span<u8>, wait: impl FnOnce() -> Result<()>) -> Result<(Bytes, bool)> {
    let on_device = span.memory() == MemoryKind::Device && !span.is_empty();
    if span.memory() != MemoryKind::Host && !on_device {
        wait()?;
    }
    // SAFETY: the call borrows the memory while it runs. Device memory goes only to copies on its
    // device, and to a transport that takes such pointers.
    Ok((unsafe { Bytes::new(span.as_ptr(), span.len()) }, on_device))
}

impl Engine<'_> {
    /// Runs `call` together with the other ranks.
    ///
    /// After misuse, which is an error on every rank, the communicator is still in step. After any
    /// other failure this rank has left it.
    pub fn run(&mut self, call: &mut Call) -> Result<Outcome> {
        self.link.usable().map_err(|error| quit(self.link, error))?;
        let unwinding = Unwinding(self.link);
        let step = match self.short(call) {
            Some(Err(Stop::Verdict(verdict))) => self.attempt(call, Some(verdict)),
            Some(step) => step,
            None => self.attempt(call, None),
        };
        let outcome = match step {
            Ok(()) => Ok(Outcome::Served),
            Err(Stop::Verdict(verdict)) if { verdict.votes }.contains(Votes::DECLINE) => {
                Ok(Outcome::Declined)
            }
            Err(Stop::Verdict(_)) => Err(self.explain(call)),
            Err(Stop::Failed(error)) => Err(quit(self.link, error)),
        };
        std::mem::forget(unwinding);
        outcome
    }

    /// The general way, from the exchange of headers unless that has given `verdict` already.
    #[inline(never)]
    fn attempt(&mut self, call: &mut Call, verdict: Option<Header>) -> Step {
        let reduction = call.reduction;
        let mut work = Work {
            root: call.root,
            reduction: reduction.as_ref(),
            #[cfg(feature = "compression")]
            contents: call.contents,
            ..Work::empty(call.kind)
        };
        let mut on_device = OnDevice::default();
        let mut fetched = OnDevice::default();
        if call.invalid.is_none() && !call.declined {
            call.invalid = self.resolve(call, &mut work, &mut on_device).err();
        }
        if call.invalid.is_none() && on_device != OnDevice::default() {
            match self
                .state
                .staging
                .fetch_if_short(call, &mut work, on_device)
            {
                Ok(true) => std::mem::swap(&mut on_device, &mut fetched),
                Ok(false) => {}
                Err(error) => call.invalid = Some(error),
            }
        }
        let shared = self.find_shared(&work);
        let votes = match () {
            () if call.declined => Votes::DECLINE,
            () if call.invalid.is_some() => Votes::INVALID,
            () if on_device != OnDevice::default() => self.device_vote(call, &work, on_device),
            () if shared.is_some() => Votes::SHARED,
            () => Votes::HOST,
        };
        let first = match verdict {
            Some(verdict) => Err(Stop::Verdict(verdict)),
            None => self.on_host(&work, Some(call.header(votes))),
        };
        if let Err(stop) = first {
            let Stop::Verdict(verdict) = stop else {
                return Err(stop);
            };
            self.follow(verdict, call, &work, on_device, shared)?;
        }
        if fetched.receive {
            self.state.staging.store_short(call)?;
        }
        Ok(())
    }

    /// Finds the call's memory.
    #[inline]
    fn resolve<'a: 'b, 'b>(
        &self,
        call: &mut Call<'a>,
        work: &mut Work<'b>,
        on_device: &mut OnDevice,
    ) -> Result<()> {
        if call.reduction.is_some() && call.element.size > 16 {
            self.check_element(call)?;
        }
        let space = &mut call.receive;
        if !matches!(space.memory(), MemoryKind::Host | MemoryKind::Device) {
            space.reborrow().into_slice()?;
        }
        let receive;
        (receive, on_device.receive) = settle(space.as_span(), || Ok(()))?;
        let send;
        (send, on_device.send) = match &call.send {
            Source::Apart(span) => settle(*span, || span.as_slice().map(drop))?,
            Source::Within(range) => (
                receive.range(range.clone()),
                on_device.receive && !range.is_empty(),
            ),
        };
        work.send = Side {
            bytes: send,
            blocks: call.send_blocks,
        };
        work.receive = Side {
            bytes: receive.range(call.written()),
            blocks: call.receive_blocks,
        };
        work.longest = call.longest();
        Ok(())
    }

    /// A slot must hold an element for each rank that combines a slice.
    fn check_element(&self, call: &Call) -> Result<()> {
        let ranks = match call.kind {
            Kind::ReduceScatter => self.link.size,
            _ => self.link.topology.neighbours(self.link.rank).len(),
        };
        let (size, limit) = (call.element.size, Node::tray_len(ranks));
        if size <= limit {
            return Ok(());
        }
        let message = format!(
            "an element of {size} bytes is too large: {ranks} ranks can combine at most {limit}"
        );
        Err(Error::invalid_input(message))
    }

    #[inline]
    fn find_shared(&self, work: &Work) -> Option<[Found; 2]> {
        let allocations = &self.state.allocations;
        if work.longest < WORTH_LENDING || allocations.is_empty() {
            return None;
        }
        // Where each rank combines only what it keeps, the others need not reach its result.
        let one_node = self.link.only_node().is_some();
        let written = match work.kind {
            Kind::Allreduce => work.receive,
            Kind::ReduceScatter if one_node => work.send,
            Kind::Reduce if one_node && self.link.size == 2 => work.send,
            _ => return None,
        };
        Some([
            allocations.find(work.send.bytes)?,
            allocations.find(written.bytes)?,
        ])
    }

    /// Does what the ranks' votes call for, now that no data has come with the headers.
    #[inline(never)]
    fn follow(
        &mut self,
        verdict: Header,
        call: &mut Call,
        work: &Work,
        on_device: OnDevice,
        shared: Option<[Found; 2]>,
    ) -> Step {
        let votes = verdict.votes;
        if votes.intersects(Votes::DECLINE | Votes::INVALID | Votes::MISMATCH) {
            return Err(Stop::Verdict(verdict));
        }
        match shared {
            _ if votes == Votes::DEVICE_DIRECT => self.on_device(call, work, on_device),
            _ if votes.intersects(Votes::DEVICE | Votes::DEVICE_DIRECT) => {
                self.in_windows(call, work, on_device)
            }
            Some(found) if votes == Votes::SHARED => self.where_it_lies(work, &found),
            _ => self.on_host(work, None),
        }
    }
}
