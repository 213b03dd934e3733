//! Deciding together whether, and how, to compress a message.
//!
//! Each rank codes a sample of its data against the clock. The ranks take the worst of their
//! figures, and of the link's speed, and all pick the way that those make fastest. Whatever a rank
//! remembers comes from such shared figures, so all also agree on which messages to weigh at all.

use std::cell::Cell;

use alpaka::{Result, ops};

use super::bounded::journey;
use super::codec::Word;
use super::exchange::{Coder, Traffic, clear};
use super::figures::{Cost, FREE, IMPOSSIBLE, SAMPLE, Speed, measure, sample};
use super::grid::{Journey, Real};
use super::{Compression, CompressionChoice, applies};
use crate::bytes::Bytes;
use crate::header::{Header, Kind, Votes};
use crate::link::Link;
use crate::network::{Network, WINDOW};
use crate::node::rounds::Rounds;
use crate::reduction::Reduction;
use crate::work::{Side, Work};

/// After a decision for raw, messages go unweighed for this many times what weighing costs.
const REST: f64 = 100.0;

/// The link is measured again after it has carried this many windows, so that measuring, which
/// sends four, takes a few thousandths of its time.
const WINDOWS_BETWEEN_MEASUREMENTS: usize = 2000;

/// Compression must promise to take at most this share of the time, as the figures are rough.
const CLEAR_GAIN: f64 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Raw,
    Lossless,
    Bounded,
}

/// What all ranks know.
#[derive(Clone, Copy, Default)]
struct Memory {
    link: Option<Speed>,
    /// The bytes since the link was measured.
    carried: usize,
    /// The length of a message that takes as long to send as to weigh.
    weighing: f64,
    /// How many more bytes go unweighed.
    resting: f64,
}

/// A rank's part in the decisions of one communicator.
#[derive(Default)]
pub(crate) struct Compressor {
    memory: Cell<Memory>,
    cleared: Cell<bool>,
    /// The last way that the log has named.
    logged: Cell<Option<Way>>,
    pub traffic: Cell<Traffic>,
}

/// About how many bytes of `work` cross a link, if compression applies to it.
fn load(link: &Link, work: &Work) -> Option<usize> {
    let len = match work.kind {
        Kind::Allreduce | Kind::Reduce | Kind::Broadcast => work.longest,
        Kind::Allgather | Kind::Allgatherv => work.longest.saturating_mul(link.size - 1),
        _ => return None,
    };
    applies(link, len).then_some(len)
}

/// The fastest way. Coding and sending count as if one followed the other, as they do where the
/// processor also drives the network.
fn fastest(per_byte: f64, lossless: Cost, bounded: Cost) -> Way {
    let time = |[left, coding]: Cost| left * per_byte + coding;
    let (lossless, bounded) = (time(lossless), time(bounded));
    if bounded < CLEAR_GAIN * lossless.min(per_byte) {
        Way::Bounded
    } else if lossless < CLEAR_GAIN * per_byte {
        Way::Lossless
    } else {
        Way::Raw
    }
}

impl Compressor {
    /// Whether the ranks will weigh compressing `work`, which therefore cannot ride with its header.
    #[inline]
    pub fn weighs(&self, link: &Link, work: &Work) -> bool {
        load(link, work).is_some_and(|len| {
            let memory = self.memory.get();
            len as f64 >= memory.resting.max(2.0 * memory.weighing)
        })
    }

    /// Notes that `work` is not weighed.
    #[inline]
    pub fn skip(&self, link: &Link, work: &Work) {
        if let Some(len) = load(link, work) {
            let mut memory = self.memory.get();
            memory.carried = memory.carried.saturating_add(len);
            memory.resting -= len as f64;
            if memory.carried > WINDOWS_BETWEEN_MEASUREMENTS * WINDOW {
                memory = Memory::default();
            }
            self.memory.set(memory);
        }
    }

    /// How to compress `work`, whose header the ranks have agreed on. All of them call this.
    pub fn choose(
        &self,
        network: &Network,
        rounds: Option<Rounds>,
        work: &Work,
    ) -> Result<Option<Coder<'_>>> {
        let link = network.link;
        if !self.weighs(link, work) {
            self.skip(link, work);
            return Ok(None);
        }
        if !self.cleared.replace(true) {
            clear(network.host.workspace());
        }
        let word = if work.contents.0.size.is_multiple_of(8) {
            Word::Eight
        } else {
            Word::Four
        };
        let journey = work
            .reduction
            .map_or(Some(Journey::ALONE), |sum| journey(network, sum));
        let rounding = match (link.options.compression, Real::of(work.contents), journey) {
            (Compression::Bounded(bound), Some(real), Some(journey)) => {
                Some((real, bound, journey))
            }
            _ => None,
        };
        let pinned = link.options.compression_choice == CompressionChoice::Pinned;
        let cost = |rounding| {
            if pinned {
                Ok(FREE)
            } else {
                sample(network, work.send.bytes, word, rounding)
            }
        };
        let lossless = if (work.contents.0.is_dense)() {
            cost(None)?
        } else {
            IMPOSSIBLE
        };
        let bounded = rounding.map_or(Ok(IMPOSSIBLE), |_| cost(rounding))?;
        let speed = match self.memory.get().link {
            _ if pinned => FREE,
            Some(speed) => speed,
            None => measure(network)?,
        };
        // Ranks that describe a broadcast with floats of different widths must not round it.
        let width = work.contents.0.size as f64;
        let [lossless, bounded, speed, [widest, narrowest]] =
            worst(network, rounds, [lossless, bounded, speed, [width, -width]])?;
        let bounded = if widest == -narrowest {
            bounded
        } else {
            IMPOSSIBLE
        };

        let way = match (pinned, bounded, lossless) {
            (true, FREE, _) => Way::Bounded,
            (true, _, FREE) => Way::Lossless,
            (true, ..) => Way::Raw,
            (false, ..) => {
                let way = fastest(speed[0], lossless, bounded);
                self.skip(link, work);
                self.remember(way, speed, lossless[1] + bounded[1]);
                way
            }
        };
        if link.rank == 0 && self.logged.replace(Some(way)) != Some(way) {
            log(
                work,
                way,
                (!pinned).then_some((
                    speed,
                    if way == Way::Bounded {
                        bounded
                    } else {
                        lossless
                    },
                )),
            );
        }
        Ok((way != Way::Raw).then(|| Coder {
            word,
            rounding: rounding
                .filter(|_| way == Way::Bounded)
                .map(|(real, bound, _)| (real, bound)),
            traffic: &self.traffic,
        }))
    }

    fn remember(&self, way: Way, speed @ [per_byte, latency]: Speed, coding: f64) {
        let weighing = (4.0 * latency + SAMPLE as f64 * coding) / per_byte;
        let carried = self.memory.get().carried;
        self.memory.set(Memory {
            // With nothing carried, `skip` has just found the measurement too old.
            link: (carried > 0).then_some(speed),
            carried,
            weighing,
            resting: if way == Way::Raw {
                REST * weighing
            } else {
                0.0
            },
        });
    }
}

fn log(work: &Work, way: Way, figures: Option<(Speed, Cost)>) {
    let how = match way {
        Way::Raw => "uncompressed",
        Way::Lossless => "compressed without loss",
        Way::Bounded => "rounded within the bound",
    };
    let why = figures.map_or(
        "the choice is pinned".into(),
        |([per_byte, _], [left, coding])| {
            let (link, codec) = (1e-6 / per_byte, 1e-6 / coding);
            format!(
                "the link carries {link:.0} MB/s, and a sample shrank {:.1}x at {codec:.0} MB/s",
                1.0 / left
            )
        },
    );
    tracing::info!(
        "{} of {} bytes crosses nodes {how}: {why}",
        work.kind.name(),
        work.longest
    );
}

/// The largest of every rank's figures, on all of them.
fn worst(
    network: &Network,
    rounds: Option<Rounds>,
    mut figures: [[f64; 2]; 4],
) -> Result<[[f64; 2]; 4]> {
    // SAFETY: only `agree` uses the figures until it returns, and only by copying.
    let bytes = unsafe { Bytes::new((&raw mut figures).cast(), size_of_val(&figures)) };
    let max = Reduction::new::<f64, _>(&ops::Max);
    let work = Work {
        send: Side::whole(bytes),
        receive: Side::whole(bytes),
        longest: bytes.len(),
        reduction: Some(&max),
        ..Work::empty(Kind::Allreduce)
    };
    let header = Header {
        votes: Votes::HOST,
        kind: work.kind as u16,
        root: 0,
        terms: 0,
        count: 0,
        element: 0,
    };
    network.agree(rounds, header, Some(&work))?;
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;
    use crate::transport::threads::Threads;

    #[test]
    fn the_fastest_way_is_picked() {
        let (slow, fast, coding) = (8e-9, 1e-10, 5e-10);
        let pick = |link, lossless, bounded| fastest(link, [lossless, coding], [bounded, coding]);
        assert_eq!(pick(slow, 0.7, 0.2), Way::Bounded);
        assert_eq!(pick(slow, 0.2, f64::INFINITY), Way::Lossless);
        assert_eq!(
            pick(slow, 0.2, 0.19),
            Way::Lossless,
            "no bits are lost for nothing"
        );
        assert_eq!(pick(slow, 1.0, 0.95), Way::Raw);
        assert_eq!(pick(fast, 0.1, 0.01), Way::Raw);
    }

    #[test]
    fn after_raw_only_a_long_message_or_many_short_ones_are_weighed() {
        let transport = Threads::group(2).next().unwrap();
        let options = Options {
            compression: Compression::Lossless,
            ..Options::default()
        };
        let (link, compressor) = (
            Link::new(Box::new(transport), options),
            Compressor::default(),
        );
        let message = |longest| Work {
            longest,
            ..Work::empty(Kind::Allreduce)
        };
        let (short, long) = (message(1 << 20), message(64 << 20));
        assert!(compressor.weighs(&link, &short) && !compressor.weighs(&link, &message(1024)));

        // On this link, weighing takes as long as sending 40 kB.
        let speed = [1e-9, 1e-5];
        compressor.skip(&link, &short);
        compressor.remember(Way::Raw, speed, 0.0);
        assert!(compressor.weighs(&link, &long));
        for _ in 0..3 {
            assert!(!compressor.weighs(&link, &short));
            compressor.skip(&link, &short);
        }
        assert!(compressor.weighs(&link, &short));

        compressor.remember(Way::Lossless, speed, 0.0);
        assert!(compressor.weighs(&link, &short) && !compressor.weighs(&link, &message(64 << 10)));
        assert_eq!(compressor.memory.get().link, Some(speed));
        compressor.skip(&link, &message(1 << 30));
        assert_eq!(
            compressor.memory.get().link,
            None,
            "an old measurement is dropped"
        );
    }
}
