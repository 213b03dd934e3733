//! The messages of one exchange, under a tag of their own.

use std::sync::Arc;

use alpaka::{Error, Result, SpanMut};

use crate::bytes::{Bytes, Scratch};
use crate::communicator::Shared;
use crate::engine::Call;
use crate::header::{Kind, digest};
use crate::messages::{Contents, Envelope};
use crate::reduction::TypeInfo;

/// The tags from here up are not users'.
const FIRST_TAG: u64 = 1 << 32;

/// A rank, and the number of elements in a message to it or from it.
pub(super) type Route = (usize, usize);

pub(super) struct Routes {
    pub sends: Vec<Route>,
    pub receives: Vec<Route>,
    envelope: Envelope,
    /// The ids of the receives that are under way, and then of the sends.
    ids: Vec<u64>,
}

/// For each rank: how many messages, how many elements in all, and a digest of their lengths.
fn summary(routes: &[Route], size: usize) -> Vec<[u64; 3]> {
    let mut ranks = vec![[0; 3]; size];
    for &(rank, len) in routes.iter().filter(|(rank, _)| *rank < size) {
        let [messages, elements, lengths] = ranks[rank];
        ranks[rank] = [messages + 1, elements + len as u64, digest((lengths, len))];
    }
    ranks
}

impl Routes {
    /// Checks, with all ranks, that each message has its receive.
    pub fn agree(
        shared: &Shared,
        element: &TypeInfo,
        [sends, receives]: [Vec<Route>; 2],
        mistake: Option<Error>,
    ) -> Result<Self> {
        let link = &shared.link;
        let stranger = sends
            .iter()
            .chain(&receives)
            .find_map(|(rank, _)| link.check_peer(*rank).err());
        let (mut sent, expected) = (summary(&sends, link.size), summary(&receives, link.size));
        let tag = shared.with_engine(|engine| {
            let call = Call::new::<[u64; 3]>(Kind::Neighbours, 1);
            let blocks = call.equal_blocks();
            let call = call.sending_within(0..link.size, blocks).receiving(SpanMut::from(&mut sent), blocks);
            engine.run(&mut Call { terms: element.digest(), invalid: mistake.or(stranger), ..call })?;

            let wrong = (0..link.size).find(|&rank| sent[rank] != expected[rank]).map(|rank| {
                let [sent, expected] = [sent[rank], expected[rank]].map(|[messages, elements, _]| format!("{messages} message(s) of {elements} elements in all"));
                Error::invalid_input(format!("rank {rank} sends {sent}, which do not pair up with the {expected} that are expected"))
            });
            engine.run(&mut Call { invalid: wrong, ..Call::new::<u8>(Kind::Neighbours, 0) })?;
            engine.state.exchanges += 1;
            Ok::<_, Error>(FIRST_TAG + engine.state.exchanges)
        })?;
        let envelope = Envelope {
            tag,
            element: element.digest(),
            len: 0,
        };
        Ok(Self {
            ids: Vec::with_capacity(sends.len() + receives.len()),
            sends,
            receives,
            envelope,
        })
    }

    /// Posts every receive, and sends what `message` makes of each send's place and count: memory
    /// from the post's spares, and the length of the message in it.
    pub fn start(
        &mut self,
        shared: &Arc<Shared>,
        mut message: impl FnMut(usize, usize) -> Result<(Scratch, usize)>,
    ) -> Result<()> {
        let link = &shared.link;
        self.abandon(shared);
        let receive =
            |&(from, _): &Route| link.post.lock().receive(from, self.envelope, Bytes::EMPTY);
        self.ids.extend(self.receives.iter().map(receive));
        for (place, &(to, count)) in self.sends.iter().enumerate() {
            let (scratch, len) = message(place, count).map_err(|error| link.fail(error))?;
            let contents = Contents::Owned(scratch);
            self.ids.push(link.post.lock().send(
                to,
                Envelope {
                    len,
                    ..self.envelope
                },
                contents,
            ));
        }
        let mut post = link.post.lock();
        post.advance(link).map_err(|error| link.fail(error))?;
        // What a ring has taken needs no more help, and its receiver takes it when it finishes.
        let needs_help = post.is_sending() || link.only_node().is_none();
        drop(post);
        if needs_help {
            shared.move_messages();
        }
        Ok(())
    }

    /// Waits for the messages, and hands over each with its place, in the order of the receives.
    pub fn finish(
        &mut self,
        shared: &Shared,
        mut arrived: impl FnMut(usize, &Contents, usize) -> Result<()>,
    ) -> Result<()> {
        let link = &shared.link;
        let ids = &mut self.ids;
        link.complete("a neighbour exchange", ids)
            .inspect_err(|_| ids.clear())?;
        // Receives are taken off the end, so that after a failure or a panic the rest are still known.
        ids.truncate(self.receives.len());
        ids.reverse();
        while let Some(id) = ids.pop() {
            let message = link.post.lock().collect(id, |_| Ok(()))?;
            arrived(
                self.receives.len() - 1 - ids.len(),
                &message.contents,
                message.envelope.len,
            )?;
            link.post.lock().spare().give_back(message.contents);
        }
        Ok(())
    }

    /// Sees through the messages of an exchange that was not finished, which other ranks count on.
    pub fn abandon(&mut self, shared: &Shared) {
        if self.ids.is_empty() {
            return;
        }
        shared.leave_if_panicking();
        // A failure has taken this rank out of the communicator, whose next call will say so.
        drop(shared.link.complete("a neighbour exchange", &self.ids));
        self.ids
            .drain(..)
            .for_each(|id| shared.link.post.lock().withdraw(id));
    }
}
