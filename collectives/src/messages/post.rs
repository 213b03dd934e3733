//! Matching tagged messages with their receives.
//!
//! Messages are cut into fragments, and a rank takes them only from peers that it has a reason to
//! listen to. So a long message waits at its sender rather than piling up at its receiver.

use std::collections::HashMap;

use alpaka::Result;
use rustc_hash::FxBuildHasher;

use super::pipe::Pipe;
use crate::bytes::{Bytes, Record, Scratch};
use crate::engine::Lane;
use crate::link::Link;
use crate::transport::Transport;

/// What a fragment says about its message.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Envelope {
    pub tag: u64,
    /// A digest of the element type.
    pub element: u64,
    pub len: usize,
}

// SAFETY: integers only.
unsafe impl Record for Envelope {}

/// The memory of a message.
pub(crate) enum Contents {
    /// The caller's, which stays in its call until the message is done or withdrawn.
    Borrowed(Bytes),
    Owned(Scratch),
}

impl Contents {
    pub fn bytes(&self) -> Bytes {
        match self {
            Self::Borrowed(bytes) => *bytes,
            Self::Owned(scratch) => scratch.bytes(),
        }
    }
}

struct Outgoing {
    id: u64,
    to: usize,
    envelope: Envelope,
    contents: Contents,
    /// Where in the message its contents start.
    start: usize,
    /// How much has gone into the pipe, once any fragment has.
    sent: Option<usize>,
}

/// A receive that waits for its message, a message that waits for its receive, or both.
pub(crate) struct Incoming {
    /// `None` while no receive has claimed the message.
    id: Option<u64>,
    from: usize,
    pub envelope: Envelope,
    pub contents: Contents,
    /// Where in the message its contents start.
    pub start: usize,
    /// The longest message that its receive can take.
    room: usize,
    /// How much has come, once any fragment has.
    received: Option<usize>,
}

impl Incoming {
    fn is_complete(&self) -> bool {
        self.received == Some(self.envelope.len)
    }
}

/// The messages that have arrived or are awaited, in order.
#[derive(Default)]
struct Inbox {
    messages: Vec<Incoming>,
    spare: Spare,
}

/// Buffers that messages have finished with.
#[derive(Default)]
pub(crate) struct Spare(Vec<Scratch>);

impl Spare {
    /// As many as the neighbours of a 3-D stencil need, in both directions.
    const KEPT: usize = 64;

    pub fn take(&mut self, len: usize) -> Result<Scratch> {
        let capacity = len.max(64).checked_next_power_of_two().unwrap_or(len);
        match self
            .0
            .iter()
            .rposition(|scratch| scratch.bytes().len() == capacity)
        {
            Some(at) => Ok(self.0.remove(at)),
            None => Scratch::new(capacity),
        }
    }

    pub fn give_back(&mut self, contents: Contents) {
        if let Contents::Owned(scratch) = contents {
            if self.0.len() == Self::KEPT {
                self.0.remove(0);
            }
            self.0.push(scratch);
        }
    }
}

impl Inbox {
    /// Adds a fragment, the start of `data`, to the message that it belongs to, unless that has no room for it yet.
    fn deliver(&mut self, from: usize, envelope: Envelope, data: Bytes) -> Result<bool> {
        let of_sender = |wanted: &dyn Fn(&Incoming) -> bool| {
            self.messages
                .iter()
                .position(|message| message.from == from && wanted(message))
        };
        let at = of_sender(&|message| message.received.is_some() && !message.is_complete())
            .or_else(|| {
                of_sender(&|message| {
                    message.received.is_none() && message.envelope.tag == envelope.tag
                })
            })
            .unwrap_or(self.messages.len());
        if at == self.messages.len() {
            let contents = Contents::Borrowed(Bytes::EMPTY);
            self.messages.push(Incoming {
                id: None,
                from,
                envelope,
                contents,
                start: 0,
                room: 0,
                received: None,
            });
        }
        let message = &mut self.messages[at];
        if message.received.is_none() {
            if message.envelope.element != envelope.element || message.room < envelope.len {
                message.contents = Contents::Owned(self.spare.take(envelope.len)?);
            }
            message.envelope = envelope;
        }
        let received = message.received.get_or_insert(0);
        let fragment = data.window(0, envelope.len - *received);
        let space = message.contents.bytes().skip(*received - message.start);
        if space.len() < fragment.len() {
            return Ok(false);
        }
        space.copy_from(fragment);
        *received += fragment.len();
        Ok(true)
    }
}

#[derive(Default)]
pub(crate) struct Post {
    outgoing: Vec<Outgoing>,
    inbox: Inbox,
    pipes: HashMap<usize, Pipe, FxBuildHasher>,
    last_id: u64,
    /// The idle lanes from and to a device.
    pub lanes: [Option<Lane>; 2],
}

impl Post {
    pub fn spare(&mut self) -> &mut Spare {
        &mut self.inbox.spare
    }

    /// Queues a message, and returns its id.
    pub fn send(&mut self, to: usize, envelope: Envelope, contents: Contents) -> u64 {
        self.last_id += 1;
        self.outgoing.push(Outgoing {
            id: self.last_id,
            to,
            envelope,
            contents,
            start: 0,
            sent: None,
        });
        self.last_id
    }

    /// Claims the next message from `from` with the tag of `envelope`, and returns an id. The
    /// message goes straight to `space` if it comes later, has that element type, and is no longer than `envelope` says.
    pub fn receive(&mut self, from: usize, envelope: Envelope, space: Bytes) -> u64 {
        self.last_id += 1;
        let (id, messages) = (Some(self.last_id), &mut self.inbox.messages);
        let early = |message: &&mut Incoming| {
            (message.id, message.from, message.envelope.tag) == (None, from, envelope.tag)
        };
        match messages.iter_mut().find(early) {
            Some(message) => message.id = id,
            None => messages.push(Incoming {
                id,
                from,
                envelope,
                contents: Contents::Borrowed(space),
                start: 0,
                room: envelope.len,
                received: None,
            }),
        }
        self.last_id
    }

    /// If the send or receive `id` has more to come and has used up its contents, gives it `next(how much has
    /// moved)` to go on with.
    pub fn refill(&mut self, id: u64, next: impl FnOnce(usize) -> Result<Bytes>) -> Result<()> {
        let sends = self.outgoing.iter_mut().filter(|message| message.id == id);
        let sends = sends.map(|message| {
            (
                message.sent,
                message.envelope,
                &mut message.start,
                &mut message.contents,
            )
        });
        let receives = self
            .inbox
            .messages
            .iter_mut()
            .filter(|message| message.id == Some(id));
        let receives = receives.map(|message| {
            (
                message.received,
                message.envelope,
                &mut message.start,
                &mut message.contents,
            )
        });
        if let Some((Some(moved), envelope, start, contents)) = sends.chain(receives).next()
            && moved < envelope.len
            && moved == *start + contents.bytes().len()
        {
            (*start, *contents) = (moved, Contents::Borrowed(next(moved)?));
        }
        Ok(())
    }

    /// The rank that the send or receive `id` still waits for.
    pub fn awaited(&self, id: u64) -> Option<usize> {
        let send = self
            .outgoing
            .iter()
            .find(|message| message.id == id)
            .map(|message| message.to);
        let receive = || {
            self.inbox
                .messages
                .iter()
                .find(|message| message.id == Some(id) && !message.is_complete())
        };
        send.or_else(|| receive().map(|message| message.from))
    }

    /// Whether no message needs this rank's help to get further.
    pub fn is_idle(&self) -> bool {
        self.outgoing.is_empty()
            && self
                .inbox
                .messages
                .iter()
                .all(|message| message.id.is_none() || message.is_complete())
    }

    pub fn is_sending(&self) -> bool {
        !self.outgoing.is_empty()
    }

    /// Hands over the complete message of the receive `id`, if `accept` takes its envelope. If
    /// not, it stays for a later receive.
    pub fn collect(
        &mut self,
        id: u64,
        accept: impl FnOnce(Envelope) -> Result<()>,
    ) -> Result<Incoming> {
        let messages = &mut self.inbox.messages;
        let at = messages
            .iter()
            .position(|message| message.id == Some(id))
            .expect("the receive was posted");
        messages[at].id = None;
        accept(messages[at].envelope)?;
        Ok(messages.remove(at))
    }

    /// Forgets the send or receive `id` after a failure, so that its memory is not touched again.
    pub fn withdraw(&mut self, id: u64) {
        self.outgoing.retain(|message| message.id != id);
        self.inbox.messages.retain(|message| message.id != Some(id));
    }

    /// Moves every message as far as it goes without waiting.
    pub fn advance(&mut self, link: &Link) -> Result<()> {
        link.usable()?;
        let mut at = 0;
        while at < self.outgoing.len() {
            let to = self.outgoing[at].to;
            if self.outgoing[..at].iter().all(|earlier| earlier.to != to) && self.push(link, at)? {
                self.inbox
                    .spare
                    .give_back(self.outgoing.remove(at).contents);
            } else {
                at += 1;
            }
        }
        for at in 0..self.inbox.messages.len() {
            let from = self.inbox.messages[at].from;
            let wanted = |message: &Incoming| message.id.is_some() && !message.is_complete();
            while wanted(&self.inbox.messages[at]) && self.pull(link, from, false)? {}
        }
        Ok(())
    }

    /// Sends what the pipe takes of a message, and returns whether all of it has left.
    fn push(&mut self, link: &Link, at: usize) -> Result<bool> {
        let Outgoing {
            to,
            envelope,
            contents,
            start,
            sent,
            ..
        } = &mut self.outgoing[at];
        let data = contents.bytes().window(0, envelope.len - *start);
        let pipe = self.pipes.entry(*to).or_default();
        while *sent != Some(envelope.len) {
            let done = sent.unwrap_or(0);
            let rest = data.skip(done - *start);
            let pushed = if rest.is_empty() && envelope.len > 0 {
                None
            } else if *to == link.rank {
                let fragment = rest.window(0, Pipe::fragment_len(link, *to));
                self.inbox
                    .deliver(*to, *envelope, fragment)?
                    .then_some(fragment.len())
            } else {
                pipe.push(link, *to, *envelope, rest, &mut self.inbox.spare)?
            };
            match pushed {
                Some(len) => *sent = Some(done + len),
                None => return Ok(false),
            }
        }
        pipe.is_flushed(link, &mut self.inbox.spare)
    }

    /// Takes one fragment from `from`, if there is one, and if it is a whole message or need not be.
    fn pull(&mut self, link: &Link, from: usize, only_whole: bool) -> Result<bool> {
        if from == link.rank {
            return Ok(false);
        }
        let pipe = self.pipes.entry(from).or_default();
        let Some((envelope, data)) = pipe.peek(link, from, &mut self.inbox.spare)? else {
            return Ok(false);
        };
        if (only_whole && envelope.len > data.len()) || !self.inbox.deliver(from, envelope, data)? {
            return Ok(false);
        }
        pipe.pop(link, from, &mut self.inbox.spare);
        Ok(true)
    }

    /// For a rank that has waited a while: also takes what its peers may be blocked on. That is
    /// anything from a rank that it is sending to itself, and short messages from its node.
    pub fn take_turn(&mut self, link: &Link) {
        let mut turn = || {
            self.advance(link)?;
            for at in 0..self.outgoing.len() {
                while self.pull(link, self.outgoing[at].to, false)? {}
            }
            for &from in link.topology.neighbours(link.rank) {
                let unread = Pipe::has_mail(self.pipes.get(&from), link, from);
                while unread && self.pull(link, from, true)? {}
            }
            Ok(())
        };
        if let Err(error) = turn() {
            link.fail(error);
        }
    }

    pub fn close(&mut self, transport: &dyn Transport) {
        self.pipes
            .values_mut()
            .for_each(|pipe| pipe.close(transport));
    }
}
