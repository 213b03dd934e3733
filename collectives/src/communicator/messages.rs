//! Tagged send and receive.

use alpaka::{Element, Error, ErrorKind, MemoryKind, Result, Span, SpanMut};

use super::Communicator;
use crate::bytes::Bytes;
use crate::engine::{copy, erase, erase_mut};
use crate::messages::{Contents, Envelope};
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
        mut receive: Half<SpanMut<u8>>,
    ) -> Result<usize> {
        let link = &self.shared.link;
        let envelope = |tag: u32, len| Envelope {
            tag: tag.into(),
            element: element.digest(),
            len,
        };
        let mut space = Bytes::EMPTY;
        if let Some((from, _, span)) = &mut receive {
            link.check_peer(*from)?;
            if span.memory() != MemoryKind::Device {
                let slice = span.reborrow().into_slice()?;
                // SAFETY: borrowed until this call returns, by when the post has let go of it.
                space = unsafe { Bytes::new(slice.as_mut_ptr(), slice.len()) };
            }
        }
        let mut ids = [0; 2];
        if let Some((to, tag, span)) = send {
            link.check_peer(to)?;
            let contents = if span.memory() == MemoryKind::Device {
                let mut scratch = link.post.lock().spare().take(span.len())?;
                copy(span, scratch.zeroed(span.len()).into())?;
                Contents::Owned(scratch)
            } else {
                // SAFETY: as above.
                Contents::Borrowed(unsafe { Bytes::new(span.as_slice()?.as_ptr(), span.len()) })
            };
            ids[0] = link
                .post
                .lock()
                .send(to, envelope(tag, span.len()), contents);
        }
        let Some((from, tag, span)) = receive else {
            return link.complete("send", &ids[..1]).map(|()| 0);
        };
        ids[1] = link.post.lock().receive(from, envelope(tag, 0), space);
        link.complete("receive", &ids)?;

        let message = link.post.lock().collect(ids[1], |envelope| {
            let (name, count) = (|| element.name(), |len: usize| len / element.size.max(1));
            let problem = if envelope.element != element.digest() {
                format!("is not of {}", name())
            } else if envelope.len > span.len() {
                format!(
                    "has {} {}, but the buffer holds {}",
                    count(envelope.len),
                    name(),
                    count(span.len())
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
        if let Contents::Owned(scratch) = &message.contents {
            // SAFETY: the message has filled `len` bytes, which are only copied.
            let bytes = unsafe { scratch.as_slice::<u8>(len) };
            copy(bytes.into(), span.slice(..len)?)?;
        }
        link.post.lock().spare().give_back(message.contents);
        Ok(len / element.size.max(1))
    }
}
