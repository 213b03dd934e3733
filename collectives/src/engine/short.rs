//! The shortest way through the shortest collectives, where software costs as much as the cache
//! line's journey. Other ranks cannot tell it from the general way.

use alpaka::MemoryKind;

use super::host::Algorithm;
use super::{Call, Engine, Source};
use crate::bytes::Bytes;
use crate::header::{Kind, Votes};
use crate::node::rounds::{INLINE_CAPACITY, Rounds, Step};

/// The longest allreduce of two ranks that takes this way.
const PAIR: usize = 4096;

impl Engine<'_> {
    /// Runs a barrier or a short allreduce in host memory on one node, and no other call.
    #[inline(always)]
    pub(super) fn short(&mut self, call: &Call) -> Option<Step> {
        let (link, len) = (self.link, call.receive.len());
        let node = link.only_node()?;
        let fits = len <= INLINE_CAPACITY || (len <= PAIR && node.size == 2);
        let plain =
            call.invalid.is_none() && !call.declined && call.receive.memory() == MemoryKind::Host;
        if !(call.element.size <= INLINE_CAPACITY
            && matches!(call.kind, Kind::Allreduce | Kind::Barrier)
            && fits
            && plain)
        {
            return None;
        }
        let send = match &call.send {
            Source::Apart(span) if span.memory() != MemoryKind::Host => return None,
            Source::Apart(span) => span.as_ptr(),
            Source::Within(_) => call.receive.as_ptr(),
        };
        // SAFETY: the call borrows both, and a valid allreduce has two buffers of one length.
        let (send, receive) = unsafe {
            (
                Bytes::new(send, len),
                Bytes::new(call.receive.as_ptr(), len),
            )
        };
        let header = Some(call.header(Votes::HOST));
        let mut rounds = Rounds::new(link, node, &mut self.state.rounds, header, call.kind.name());
        let done = match &call.reduction {
            Some(reduction) => rounds.short_allreduce(reduction, send, receive),
            None => rounds.exchange(),
        };
        self.note(call.kind, len, Algorithm::Slots);
        Some(done)
    }
}
