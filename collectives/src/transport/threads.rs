//! Ranks that are threads of one process.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use alpaka::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use super::{Channel, Request, Transport};
use crate::bytes::{Bytes, Scratch};

/// Sends up to this size are copied and complete at once, as they do in any MPI.
const EAGER: usize = 4096;

/// The `handle` of a send that was complete from the start.
const COMPLETE: usize = 0;

/// One half of a transfer that waits for the other.
struct Half {
    id: usize,
    from: usize,
    channel: Channel,
    bytes: Bytes,
    /// What `bytes` points into, if the send was eager.
    copy: Option<Scratch>,
}

/// The transfers towards one rank. Whoever posts the second half of one does the copy.
#[derive(Default)]
struct Inbox {
    sends: VecDeque<Half>,
    receives: VecDeque<Half>,
    /// The id of each receive that is complete, and the length that was sent.
    arrived: Vec<(usize, Result<usize>)>,
    spare: Vec<Scratch>,
    last_id: usize,
}

impl Inbox {
    fn half(&mut self, from: usize, channel: Channel, bytes: Bytes) -> Half {
        self.last_id += 1;
        Half {
            id: self.last_id,
            from,
            channel,
            bytes,
            copy: None,
        }
    }

    fn join(&mut self, send: Half, receive: Half) {
        let (len, room) = (send.bytes.len(), receive.bytes.len());
        let outcome = if len <= room {
            receive.bytes.copy_from(send.bytes);
            Ok(len)
        } else {
            let message = format!("rank {} sent {len} bytes where {room} fit", send.from);
            Err(Error::new(ErrorKind::Communication, message))
        };
        self.arrived.push((receive.id, outcome));
        self.spare.extend(send.copy);
    }
}

fn take_match(halves: &mut VecDeque<Half>, other: &Half) -> Option<Half> {
    let fits = |half: &Half| half.from == other.from && half.channel == other.channel;
    halves.remove(halves.iter().position(fits)?)
}

/// A group that some of its members have yet to fetch, and how many.
type Forming = (Arc<Hub>, usize);

struct Hub {
    inboxes: Vec<Mutex<Inbox>>,
    left: Vec<AtomicBool>,
    /// By the number of the split and the first member.
    forming: Mutex<HashMap<(usize, usize), Forming>>,
}

impl Hub {
    fn new(size: usize) -> Arc<Self> {
        Arc::new(Self {
            inboxes: (0..size).map(|_| Mutex::default()).collect(),
            left: (0..size).map(|_| AtomicBool::new(false)).collect(),
            forming: Mutex::default(),
        })
    }
}

pub(crate) struct Threads {
    hub: Arc<Hub>,
    rank: usize,
    splits: AtomicUsize,
}

impl Threads {
    /// Every end of a new group.
    pub fn group(size: usize) -> impl Iterator<Item = Self> {
        let hub = Hub::new(size);
        (0..size).map(move |rank| Self::end(hub.clone(), rank))
    }

    fn end(hub: Arc<Hub>, rank: usize) -> Self {
        Self {
            hub,
            rank,
            splits: AtomicUsize::new(0),
        }
    }

    fn inbox_of(&self, request: &Request) -> &Mutex<Inbox> {
        &self.hub.inboxes[if request.receiving {
            self.rank
        } else {
            request.peer
        }]
    }
}

impl Transport for Threads {
    fn name(&self) -> &'static str {
        "in-process ranks"
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.hub.inboxes.len()
    }

    fn machine(&self) -> Result<usize> {
        Ok(0)
    }

    fn in_process(&self) -> bool {
        true
    }

    fn allows_background_use(&self) -> bool {
        true
    }

    fn send(&self, to: usize, channel: Channel, data: Bytes) -> Result<Request> {
        let inbox = &mut *self.hub.inboxes[to].lock();
        let mut send = inbox.half(self.rank, channel, data);
        let mut handle = COMPLETE;
        if let Some(receive) = take_match(&mut inbox.receives, &send) {
            inbox.join(send, receive);
        } else {
            if data.len() <= EAGER {
                let copy = inbox.spare.pop().map_or_else(|| Scratch::new(EAGER), Ok)?;
                send.bytes = copy.bytes().part(0, data.len());
                send.bytes.copy_from(data);
                send.copy = Some(copy);
            } else {
                handle = send.id;
            }
            inbox.sends.push_back(send);
        }
        Ok(Request {
            handle,
            peer: to,
            receiving: false,
        })
    }

    fn receive(&self, from: usize, channel: Channel, space: Bytes) -> Result<Request> {
        let inbox = &mut *self.hub.inboxes[self.rank].lock();
        let receive = inbox.half(from, channel, space);
        let handle = receive.id;
        match take_match(&mut inbox.sends, &receive) {
            Some(send) => inbox.join(send, receive),
            None => inbox.receives.push_back(receive),
        }
        Ok(Request {
            handle,
            peer: from,
            receiving: true,
        })
    }

    fn test(&self, request: &mut Request) -> Result<Option<usize>> {
        if request.handle == COMPLETE {
            return Ok(Some(0));
        }
        let mut inbox = self.inbox_of(request).lock();
        if request.receiving {
            let at = inbox
                .arrived
                .iter()
                .position(|(id, _)| *id == request.handle);
            at.map(|at| inbox.arrived.swap_remove(at).1).transpose()
        } else {
            Ok(inbox
                .sends
                .iter()
                .all(|send| send.id != request.handle)
                .then_some(0))
        }
    }

    fn cancel(&self, request: &mut Request) -> bool {
        let mut inbox = self.inbox_of(request).lock();
        inbox.sends.retain(|half| half.id != request.handle);
        inbox.receives.retain(|half| half.id != request.handle);
        true
    }

    fn make_progress(&self) {}

    fn announce_failure(&self) {
        self.hub.left[self.rank].store(true, Ordering::Release);
    }

    fn has_left(&self, rank: usize) -> bool {
        self.hub.left[rank].load(Ordering::Acquire)
    }

    fn subgroup(&self, members: &[usize]) -> Result<Option<Box<dyn Transport>>> {
        let split = self.splits.fetch_add(1, Ordering::Relaxed);
        let Some(rank) = members.iter().position(|&member| member == self.rank) else {
            return Ok(None);
        };
        let key = (split, members[0]);
        let mut forming = self.hub.forming.lock();
        let (hub, awaited) = forming
            .remove(&key)
            .unwrap_or_else(|| (Hub::new(members.len()), members.len()));
        if awaited > 1 {
            forming.insert(key, (hub.clone(), awaited - 1));
        }
        Ok(Some(Box::new(Self::end(hub, rank))))
    }

    fn abort(&self, code: i32) -> ! {
        std::process::exit(code)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.announce_failure();
    }
}
