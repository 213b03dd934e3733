//! What one rank measures for the choice: a sample of its data, and the link.

use std::array;
use std::time::Instant;

use alpaka::Result;

use super::codec::{self, Word};
use super::exchange::{encode, reading};
use super::grid::{Grid, Journey, Real};
use crate::bytes::Bytes;
use crate::network::{Arena, Network, WINDOW};

/// A sample is this many pieces of this many bytes, spread over the message.
const PIECES: usize = 5;
const PIECE: usize = 4096;
pub(super) const SAMPLE: usize = PIECES * PIECE;

/// What a way of coding does to a byte: how much of it is left, and the seconds that that takes.
pub(super) type Cost = [f64; 2];
pub(super) const FREE: Cost = [0.0; 2];
pub(super) const IMPOSSIBLE: Cost = [f64::INFINITY, 0.0];

/// The seconds that the link takes for a byte, and for a message.
pub(super) type Speed = [f64; 2];

/// The seconds that each of `N` runs of `job` took, from the least up.
fn timed<const N: usize>(mut job: impl FnMut(usize) -> Result<()>) -> Result<[f64; N]> {
    let mut seconds = [0.0; N];
    for (run, seconds) in seconds.iter_mut().enumerate() {
        let start = Instant::now();
        job(run)?;
        *seconds = start.elapsed().as_secs_f64().max(1e-9);
    }
    seconds.sort_by(f64::total_cmp);
    Ok(seconds)
}

/// Codes a sample of `data` there and back.
pub(super) fn sample(
    network: &Network,
    data: Bytes,
    word: Word,
    rounding: Option<(Real, f64, Journey)>,
) -> Result<Cost> {
    let len = data.len().min(PIECE);
    if len == 0 {
        return Ok(FREE);
    }
    let starts: [usize; PIECES] =
        array::from_fn(|piece| ((data.len() - len) / PIECES / 2 * (2 * piece + 1)) & !7);
    let (mut copy, mut coded) = ([0; PIECE], 0);
    let seconds: [f64; PIECES] = timed(|piece| {
        let copy = &mut copy[..len];
        reading(data.part(starts[piece], len), |piece| {
            copy.copy_from_slice(piece)
        });
        let grid = rounding.and_then(|(real, bound, journey)| {
            Grid::new(
                real,
                bound,
                real.largest(copy) * journey.terms as f64,
                journey,
            )
        });
        grid.inspect(|grid| grid.quantise(copy));
        let frame = encode(network, copy, word, 0);
        coded += frame.len();
        reading(frame, |frame| codec::decode(frame, copy))?;
        grid.inspect(|grid| grid.restore(copy));
        Ok(())
    })?;
    Ok([
        coded as f64 / (PIECES * len) as f64,
        seconds[PIECES / 2] / len as f64,
    ])
}

/// Times transfers round the ring of the nodes' first ranks.
pub(super) fn measure(network: &Network) -> Result<Speed> {
    let (topology, me) = (&network.link.topology, network.link.rank);
    if topology.place_of(me) != 0 {
        return Ok(FREE);
    }
    let (ring, node) = (&topology.leaders, topology.node_of(me));
    let (next, last) = (
        ring[(node + 1) % ring.len()],
        ring[(node + ring.len() - 1) % ring.len()],
    );
    let pass = |len| {
        let (data, space) = (network.host.workspace(), network.host.windows()[0]);
        network
            .exchange(Some((next, data.part(0, len))), Some((last, space)))
            .map(drop)
    };
    // The first window opens the connection, and uses up any burst that the link allows.
    pass(WINDOW)?;
    let [window, ..]: [f64; 3] = timed(|_| pass(WINDOW))?;
    let [_, _, _, latency, ..]: [f64; 7] = timed(|_| pass(1))?;
    Ok([window / WINDOW as f64, latency])
}
