//! One comparison: us and the peers on one input.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::limits::Work;
use crate::report::{Label, Record, Time};
use crate::timing::{median, turn};
use crate::{Suite, Target};

/// A contestant whose timed calls add up to this gets no more turns, since such long calls vary little.
const ENOUGH_SECONDS: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Ours,
    Peer,
    Reference,
}

type Batch<'a, S> = Box<dyn FnMut(&mut S, u32) -> Duration + 'a>;

struct Contestant<'a, S> {
    name: String,
    role: Role,
    batch: Batch<'a, S>,
}

/// A comparison being set up, from [`Suite::cell`]. Every contestant works on the same state `S`, which
/// holds the outputs.
#[must_use = "a cell does nothing until `run`"]
pub struct Cell<'a, S> {
    suite: &'a mut Suite,
    group: String,
    label: Label,
    state: &'a mut S,
    contestants: Vec<Contestant<'a, S>>,
    reset: Box<dyn FnMut(&mut S) + 'a>,
    reset_every_call: bool,
    work: Work,
    targets: Vec<Target>,
}

impl<'a, S> Cell<'a, S> {
    pub(crate) fn new(suite: &'a mut Suite, group: &str, label: Label, state: &'a mut S) -> Self {
        Self {
            suite,
            group: group.to_owned(),
            label,
            state,
            contestants: Vec::new(),
            reset: Box::new(|_| ()),
            reset_every_call: false,
            work: Work::default(),
            targets: Vec::new(),
        }
    }

    /// Our way to do the job.
    pub fn ours(self, call: impl FnMut(&mut S) + 'a) -> Self {
        self.add("alpaka-rs", Role::Ours, call)
    }

    /// What a user could pick instead. Of several with one name, the fastest counts.
    pub fn peer(self, name: &str, call: impl FnMut(&mut S) + 'a) -> Self {
        self.add(name, Role::Peer, call)
    }

    /// As [`peer`](Self::peer), for one that may be absent.
    pub fn peer_if(self, name: &str, call: Option<impl FnMut(&mut S) + 'a>) -> Self {
        match call {
            Some(call) => self.peer(name, call),
            None => self,
        }
    }

    /// A yardstick that targets can name but that is no peer, such as another of our interfaces.
    pub fn reference(self, name: &str, call: impl FnMut(&mut S) + 'a) -> Self {
        self.add(name, Role::Reference, call)
    }

    fn add(mut self, name: &str, role: Role, mut call: impl FnMut(&mut S) + 'a) -> Self {
        let batch = Box::new(move |state: &mut S, calls| {
            let start = Instant::now();
            for _ in 0..calls {
                call(black_box(&mut *state));
            }
            start.elapsed()
        });
        self.contestants.push(Contestant {
            name: name.to_owned(),
            role,
            batch,
        });
        self
    }

    /// Restores the inputs and spoils the outputs before each checked call, so that nobody passes on
    /// another's result.
    pub fn reset(mut self, reset: impl FnMut(&mut S) + 'a) -> Self {
        self.reset = Box::new(reset);
        self
    }

    /// As [`reset`](Self::reset), and before every timed call too, off the clock: for a sort in place.
    pub fn reset_every_call(mut self, reset: impl FnMut(&mut S) + 'a) -> Self {
        self.reset_every_call = true;
        self.reset(reset)
    }

    /// The fewest bytes that the job must read and write. The machine's limit for that much data is
    /// timed beside the contestants.
    pub fn traffic(mut self, read: usize, written: usize) -> Self {
        (self.work.read, self.work.written) = (read, written);
        self
    }

    /// As [`traffic`](Self::traffic), where the bytes written are among those read.
    pub fn traffic_in_place(mut self, read: usize, written: usize) -> Self {
        self.work.in_place = true;
        self.traffic(read, written)
    }

    /// The job's `f32` operations, a fused multiply-add being two; count an `f64` one twice. The limit
    /// is the slower of the arithmetic and the traffic.
    pub fn flops(mut self, operations: f64) -> Self {
        self.work.flops = operations;
        self
    }

    /// Adds a target.
    pub fn target(mut self, target: Target) -> Self {
        self.targets.push(target);
        self
    }

    /// Checks each contestant's result with `is_right`, times them in turns, and records the cell.
    ///
    /// Returns our seconds per call, or `None` if the command line leaves this group out.
    pub fn run(mut self, mut is_right: impl FnMut(&mut S) -> bool) -> Result<Option<f64>> {
        if !self.suite.wants(&self.group) {
            return Ok(None);
        }
        let cell = format!("{} {}", self.group, self.label.text);
        let ours = self
            .contestants
            .iter()
            .filter(|contestant| contestant.role == Role::Ours);
        ensure!(ours.count() == 1, "{cell} needs exactly one `ours`");

        let mut probes = self.suite.probes(self.work)?;
        let mut samples = vec![Vec::new(); self.contestants.len() + probes.len()];
        let (rounds, length) = self.suite.turns();
        let count = samples.len();
        for round in 0..rounds {
            // Each round starts one further on, so that nobody always follows the same contestant.
            for index in (0..count).map(|index| (index + round) % count) {
                let Some(contestant) = self.contestants.get_mut(index) else {
                    samples[index].push(turn(
                        length,
                        &mut probes[index - self.contestants.len()].batch,
                    ));
                    continue;
                };
                // Our first call may compile a kernel, which a median of three leaves out.
                let fewest = if contestant.role == Role::Ours { 3 } else { 1 };
                if samples[index].len() >= fewest
                    && samples[index].iter().sum::<f64>() > ENOUGH_SECONDS
                {
                    continue;
                }
                let mut fresh_call = |state: &mut S| {
                    (self.reset)(state);
                    (contestant.batch)(state, 1)
                };
                let seconds = if self.reset_every_call {
                    turn(length, &mut |calls| {
                        (0..calls).map(|_| fresh_call(self.state)).sum()
                    })
                } else {
                    turn(length, &mut |calls| (contestant.batch)(self.state, calls))
                };
                samples[index].push(seconds);
                // After the turn, so that the check sees the path that was timed, not a first call's.
                if round == 0 {
                    (self.reset)(self.state);
                    (contestant.batch)(self.state, 1);
                    ensure!(
                        is_right(self.state),
                        "{cell}: {} gave a wrong result",
                        contestant.name
                    );
                }
            }
        }

        let mut seconds = samples.into_iter().map(median);
        let mut record = Record::new(&self.group, self.label, 0.0);
        for (contestant, seconds) in self.contestants.iter().zip(&mut seconds) {
            match contestant.role {
                Role::Ours => record.seconds = seconds,
                Role::Peer => record = record.peer(&contestant.name, seconds),
                Role::Reference => record = record.reference(&contestant.name, seconds),
            }
        }
        let probed = probes
            .iter()
            .zip(seconds)
            .map(|(probe, seconds)| Time::new(&probe.level, seconds));
        record.limit = self.suite.limit(self.work, Time::fastest(probed))?;
        record.bytes = self.work.read + self.work.written;
        let ours = record.seconds;
        self.suite.record(record, &self.targets);
        Ok(Some(ours))
    }
}
