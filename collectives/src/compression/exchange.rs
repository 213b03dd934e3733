//! A transfer as a pipeline of frames: while one travels, the next is encoded and the last decoded.

use std::cell::Cell;
use std::slice;

use alpaka::Result;

use super::codec::{self, Word};
use super::grid::Real;
use crate::bytes::Bytes;
use crate::network::{Network, Transfer};

/// The bytes in a frame. Once halved, it is short enough for MPI to send without a handshake.
const CHUNK: usize = 128 << 10;

const FRAME: usize = codec::room(CHUNK).next_multiple_of(64);

/// The working memory that compression needs: two frames each way, and a spare one.
pub(crate) const WORKSPACE: usize = 5 * FRAME;

/// The bytes that a rank has sent to other nodes in compressed messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How many they would have been.
    pub uncompressed: u64,
    /// How many they were.
    pub compressed: u64,
}

/// How the ranks have agreed to compress one message.
///
/// It exists only for host memory, for elements with no padding, and once the workspace is cleared.
/// So all that it is given is initialised, but for the places where results go.
#[derive(Clone, Copy)]
pub(crate) struct Coder<'a> {
    pub(super) word: Word,
    /// The type and the bound, if floats are rounded.
    pub(super) rounding: Option<(Real, f64)>,
    pub(super) traffic: &'a Cell<Traffic>,
}

/// Lends out `bytes`, which are initialised and on the host, and which nothing writes meanwhile.
pub(super) fn reading<R>(bytes: Bytes, read: impl FnOnce(&[u8]) -> R) -> R {
    // SAFETY: see `Coder`, and the contract of `Bytes`.
    read(unsafe { slice::from_raw_parts(bytes.as_ptr(), bytes.len()) })
}

/// As [`reading`], for a destination that nothing else uses meanwhile.
pub(super) fn writing<R>(bytes: Bytes, write: impl FnOnce(&mut [u8]) -> R) -> R {
    // SAFETY: as in `reading`.
    write(unsafe { slice::from_raw_parts_mut(bytes.as_ptr(), bytes.len()) })
}

/// Initialises a destination.
pub(super) fn clear(bytes: Bytes) {
    // SAFETY: the contract of `Bytes`.
    unsafe { bytes.as_ptr().write_bytes(0, bytes.len()) }
}

/// One frame of the workspace. The spare one, which is the last, is free between transfers.
pub(super) fn frame(network: &Network, index: usize) -> Bytes {
    network.host.workspace().part(index * FRAME, FRAME)
}
pub(super) const SPARE: usize = 4;

/// Encodes `chunk` into the frame `index`, and returns the part of that which it fills.
pub(super) fn encode(network: &Network, chunk: &[u8], word: Word, index: usize) -> Bytes {
    let (out, spare) = (frame(network, index), frame(network, SPARE));
    let len = writing(out, |out| {
        writing(spare, |spare| codec::encode(chunk, word, out, spare))
    });
    out.part(0, len)
}

impl Coder<'_> {
    /// Whether floats are rounded.
    pub fn rounds(&self) -> bool {
        self.rounding.is_some()
    }

    /// [`Network::exchange`] for a `receive` that will be filled exactly. Only what goes to or
    /// comes from another node is coded.
    pub fn exchange(&self, network: &Network, send: Transfer, receive: Transfer) -> Result<usize> {
        let (topology, me) = (&network.link.topology, network.link.rank);
        let is_far = |(peer, _): &(usize, Bytes)| topology.node_of(*peer) != topology.node_of(me);
        let chunk = |transfer: Transfer, step: usize| {
            let (peer, bytes) = transfer.filter(is_far)?;
            Some((peer, bytes.window(step * CHUNK, CHUNK))).filter(|(_, chunk)| !chunk.is_empty())
        };
        let outgoing = |step| {
            let (peer, chunk) = chunk(send, step)?;
            let frame = reading(chunk, |chunk| encode(network, chunk, self.word, step % 2));
            self.traffic.update(|traffic| Traffic {
                uncompressed: traffic.uncompressed + chunk.len() as u64,
                compressed: traffic.compressed + frame.len() as u64,
            });
            Some((peer, frame))
        };
        let decode = |arrived: Option<[Bytes; 2]>| {
            arrived.map_or(Ok(()), |[frame, chunk]| {
                clear(chunk);
                reading(frame, |frame| {
                    writing(chunk, |chunk| codec::decode(frame, chunk))
                })
            })
        };

        let mut near = [send, receive].map(|transfer| transfer.filter(|to| !is_far(to)));
        let (mut next, mut arrived) = (outgoing(0), None);
        for step in 0.. {
            let (awaited, space) = (chunk(receive, step), frame(network, 2 + step % 2));
            let send = near[0].take().or(next);
            let receive = near[1].take().or(awaited.map(|(peer, _)| (peer, space)));
            if send.is_none() && receive.is_none() {
                break;
            }
            let len = network.exchange_during(send, receive, || {
                next = outgoing(step + 1);
                decode(arrived)
            })?;
            arrived = awaited.map(|(_, chunk)| [space.part(0, len), chunk]);
        }
        decode(arrived).map_err(|error| network.link.fail(error))?;
        Ok(receive.map_or(0, |(_, space)| space.len()))
    }
}
