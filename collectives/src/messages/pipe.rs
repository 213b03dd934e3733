//! Fragments to and from one rank: through a ring in shared memory, or over the transport.

use alpaka::Result;

use super::post::{Contents, Envelope, Spare};
use crate::bytes::{Bytes, Scratch};
use crate::link::Link;
use crate::node::CELLS;
use crate::node::protocol::Cursor;
use crate::transport::{Channel, Request, Transport};

/// The length of a fragment on the transport, with its envelope.
const FRAGMENT: usize = 128 << 10;

const ENVELOPE: usize = size_of::<Envelope>();

/// A fragment on the transport, in memory of ours, which outlives any caller that gives up.
struct InFlight {
    /// `None` once it is complete.
    request: Option<Request>,
    scratch: Scratch,
    len: usize,
}

impl InFlight {
    fn is_complete(&mut self, link: &Link) -> Result<bool> {
        if let Some(request) = &mut self.request
            && let Some(len) = link.transport.test(request)?
        {
            (self.request, self.len) = (None, len);
        }
        Ok(self.request.is_none())
    }
}

#[derive(Default)]
pub(super) struct Pipe {
    writer: Cursor<CELLS>,
    reader: Cursor<CELLS>,
    sending: Option<InFlight>,
    receiving: Option<InFlight>,
}

/// Writes the envelope and as much of `data` as fits, and returns how much that is.
fn fill(space: Bytes, envelope: Envelope, data: Bytes) -> usize {
    let data = data.window(0, space.len() - ENVELOPE);
    space.skip(ENVELOPE).copy_from(data);
    space.write(envelope);
    data.len()
}

impl Pipe {
    /// How much of a message each fragment to or from `peer` carries, but for the last.
    pub fn fragment_len(link: &Link, peer: usize) -> usize {
        let ring = link.neighbour(peer).filter(|_| peer != link.rank);
        ring.map_or(FRAGMENT, |(node, place)| node.cell(place, place, 0).1.len()) - ENVELOPE
    }

    /// Sends a fragment from the start of `data` and returns its length, unless the pipe is full.
    pub fn push(
        &mut self,
        link: &Link,
        to: usize,
        envelope: Envelope,
        data: Bytes,
        spare: &mut Spare,
    ) -> Result<Option<usize>> {
        if let Some((node, place)) = link.neighbour(to) {
            if !self.writer.can_fill(node.emptied(node.place, place)) {
                return Ok(None);
            }
            let (flag, cell) = node.cell(node.place, place, self.writer.cell());
            let len = fill(cell, envelope, data);
            self.writer.advance(flag);
            return Ok(Some(len));
        }
        if !self.is_flushed(link, spare)? {
            return Ok(None);
        }
        let scratch = spare.take(FRAGMENT)?;
        let len = fill(scratch.bytes(), envelope, data);
        let request = link.transport.send(
            to,
            Channel::Messages,
            scratch.bytes().part(0, ENVELOPE + len),
        )?;
        self.sending = Some(InFlight {
            request: Some(request),
            scratch,
            len,
        });
        Ok(Some(len))
    }

    /// Whether all that was pushed gets to the peer with no more help from this rank.
    pub fn is_flushed(&mut self, link: &Link, spare: &mut Spare) -> Result<bool> {
        if let Some(sending) = &mut self.sending
            && sending.is_complete(link)?
        {
            recycle(&mut self.sending, spare);
        }
        Ok(self.sending.is_none())
    }

    /// The next fragment, if it has come. It may be followed by bytes that are not part of it.
    pub fn peek(
        &mut self,
        link: &Link,
        from: usize,
        spare: &mut Spare,
    ) -> Result<Option<(Envelope, Bytes)>> {
        let fragment = if let Some((node, place)) = link.neighbour(from) {
            let (flag, cell) = node.cell(place, node.place, self.reader.cell());
            self.reader.can_read(flag).then_some(cell)
        } else {
            let receiving = match &mut self.receiving {
                Some(receiving) => receiving,
                none => {
                    let scratch = spare.take(FRAGMENT)?;
                    let request =
                        link.transport
                            .receive(from, Channel::Messages, scratch.bytes())?;
                    none.insert(InFlight {
                        request: Some(request),
                        scratch,
                        len: 0,
                    })
                }
            };
            receiving
                .is_complete(link)?
                .then(|| receiving.scratch.bytes().part(0, receiving.len))
        };
        Ok(fragment.map(|fragment| (fragment.read(), fragment.skip(ENVELOPE))))
    }

    /// Steps past the fragment that [`peek`](Self::peek) gave.
    pub fn pop(&mut self, link: &Link, from: usize, spare: &mut Spare) {
        match link.neighbour(from) {
            Some((node, place)) => self.reader.advance(node.emptied(place, node.place)),
            None => recycle(&mut self.receiving, spare),
        }
    }

    /// Whether the ring from `from` holds a fragment. A pipe that was never used may be left out.
    pub fn has_mail(pipe: Option<&Self>, link: &Link, from: usize) -> bool {
        let reader = pipe.map_or_else(Cursor::default, |pipe| pipe.reader);
        link.neighbour(from).is_some_and(|(node, place)| {
            reader.can_read(node.cell(place, node.place, reader.cell()).0)
        })
    }

    pub fn close(&mut self, transport: &dyn Transport) {
        for flight in [&mut self.sending, &mut self.receiving]
            .into_iter()
            .flatten()
        {
            if flight
                .request
                .as_mut()
                .is_some_and(|request| !transport.cancel(request))
            {
                flight.scratch.leak();
            }
        }
    }
}

fn recycle(flight: &mut Option<InFlight>, spare: &mut Spare) {
    if let Some(flight) = flight.take() {
        spare.give_back(Contents::Owned(flight.scratch));
    }
}
