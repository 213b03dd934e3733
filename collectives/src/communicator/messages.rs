//! Tagged send and receive.

use alpaka::{Element, Error, ErrorKind, MemoryKind, Result, Span, SpanMut};

use super::Communicator;
use crate::bytes::Bytes;
use crate::engine::{Lane, copy, erase, erase_mut};
use crate::messages::{Contents, Envelope, FromDevice, ToDevice};
use crate::reduction::TypeInfo;

/// One half of a transfer: the other rank, the tag, and the bytes.
type Half<B> = Option<(usize, u32, B)>;

impl Communicator {
    /// Sends `data` to the rank `to`, and returns once `data` can be used again.
    ///
    /// That may not be until the receive has begun, unless the message is short. Messages from one
    /// rank with one tag arrive in order.
    pub fn send<'a, T: Element>(
        &self,
        data: impl Into<Span<'a, T>>,
        to: usize,
        tag: u32,
    ) -> Result<()> {
        self.transfer(
            TypeInfo::of::<T>(),
            Some((to, tag, erase(data.into()))),
            None,
        )
        .map(drop)
    }

    /// Receives the next message with `tag` from the rank `from` into the start of `space`, and
    /// returns its number of elements.
    ///
    /// A message that is too long, or of another type, is an error, and stays to be received.
    pub fn receive<'a, T: Element>(
        &self,
        space: impl Into<SpanMut<'a, T>>,
        from: usize,
        tag: u32,
    ) -> Result<usize> {
        self.transfer(
            TypeInfo::of::<T>(),
            None,
            Some((from, tag, erase_mut(space.into()))),
        )
    }

    /// [`send`](Self::send) and [`receive`](Self::receive) at once, so that ranks can pass messages
    /// of any length round a ring.
    pub fn send_receive<'a, T: Element>(
        &self,
        data: impl Into<Span<'a, T>>,
        to: usize,
        space: impl Into<SpanMut<'a, T>>,
        from: usize,
        tag: u32,
    ) -> Result<usize> {
        let (send, receive) = (
            Some((to, tag, erase(data.into()))),
            Some((from, tag, erase_mut(space.into()))),
        );
        self.transfer(TypeInfo::of::<T>(), send, receive)
    }

    fn transfer(
        &self,
        element: &TypeInfo,
        send: Half<Span<u8>>,
        receive: Half<SpanMut<u8>>,
    ) -> Result<usize> {
        let kinds = [
            send.as_ref().map(|half| half.2.memory()),
            receive.as_ref().map(|half| half.2.memory()),
        ];
        if !kinds.contains(&Some(MemoryKind::Device)) {
            return self.transfer_through(element, send, receive, &mut [None, None]);
        }
        let post = &self.shared.link.post;
        let mut lanes = std::mem::take(&mut post.lock().lanes);
        let outcome = self.transfer_through(element, send, receive, &mut lanes);
        post.lock().lanes = lanes;
        outcome
    }

    fn transfer_through(
        &self,
        element: &TypeInfo,
        send: Half<Span<u8>>,
        receive: Half<SpanMut<u8>>,
        [inward, outward]: &mut [Option<Lane>; 2],
    ) -> Result<usize> {
        let link = &self.shared.link;
        let envelope = |tag: u32, len| Envelope {
            tag: tag.into(),
            element: element.digest(),
            len,
        };
        let (mut from_device, mut to_device, mut awaited) = (None, None, None);
        if let Some((from, tag, span)) = receive {
            link.check_peer(from)?;
            let room = span.len();
            let space = if span.memory() == MemoryKind::Device {
                to_device
                    .insert(ToDevice::new(link, from, span, outward)?)
                    .window(0)?
            } else {
                // SAFETY: borrowed until this call returns, by when the post has let go of it.
                unsafe { Bytes::new(span.into_slice()?.as_mut_ptr(), room) }
            };
            awaited = Some((from, tag, room, space));
        }
        let mut ids = [0; 2];
        if let Some((to, tag, span)) = send {
            link.check_peer(to)?;
            let data = if span.memory() == MemoryKind::Device {
                from_device
                    .insert(FromDevice::new(link, to, span, inward)?)
                    .window(0)?
            } else {
                // SAFETY: as above.
                unsafe { Bytes::new(span.as_slice()?.as_ptr(), span.len()) }
            };
            ids[0] = link
                .post
                .lock()
                .send(to, envelope(tag, span.len()), Contents::Borrowed(data));
        }
        if let Some((from, tag, room, space)) = awaited {
            ids[1] = link.post.lock().receive(from, envelope(tag, room), space);
        }
        link.complete_with(
            if awaited.is_some() { "receive" } else { "send" },
            &ids,
            |post| {
                if let Some(device) = &mut from_device {
                    post.refill(ids[0], |start| device.window(start))?;
                }
                if let Some(device) = &mut to_device {
                    post.refill(ids[1], |start| device.window(start))?;
                }
                Ok(())
            },
        )?;
        let Some((from, tag, room, space)) = awaited else {
            return Ok(0);
        };

        let message = link.post.lock().collect(ids[1], |envelope| {
            let (name, count) = (|| element.name(), |len: usize| len / element.size.max(1));
            let problem = if envelope.element != element.digest() {
                format!("is not of {}", name())
            } else if envelope.len > room {
                format!(
                    "has {} {}, but the buffer holds {}",
                    count(envelope.len),
                    name(),
                    count(room)
                )
            } else {
                return Ok(());
            };
            Err(Error::new(
                ErrorKind::Mismatch,
                format!("the message from rank {from} with tag {tag} {problem}"),
            ))
        })?;
        let len = message.envelope.len;
        match (&message.contents, to_device) {
            (Contents::Borrowed(_), None) => {}
            (Contents::Borrowed(_), Some(mut device)) => device.store(message.start, len)?,
            (Contents::Owned(early), None) => space.copy_from(early.bytes().part(0, len)),
            (Contents::Owned(early), Some(device)) => {
                // SAFETY: the message has filled `len` bytes, which are only copied.
                let bytes = unsafe { early.as_slice::<u8>(len) };
                copy(bytes.into(), device.space.slice(..len)?)?;
            }
        }
        link.post.lock().spare().give_back(message.contents);
        Ok(len / element.size.max(1))
    }
}
