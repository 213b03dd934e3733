//! Contestants that are programs of their own, as MPI jobs are.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;

use alpaka_toolchain::{Mpi, Peer, output};
use anyhow::{Context, Result};

use crate::{Label, Native, Record, Suite, median};

/// Keeps glibc from returning large blocks, which spares an MPI the page faults of its scratch space.
pub const KEEP_MEMORY: [(&str, &str); 2] = [
    ("MALLOC_MMAP_MAX_", "0"),
    ("MALLOC_TRIM_THRESHOLD_", "17179869184"),
];

/// A program that times itself. For each cell it prints a line `KEY SECONDS`, where the key may hold
/// spaces, and it fails on a wrong result.
pub struct Program {
    name: String,
    command: Command,
}

impl Program {
    /// The contestant `name`. Of several with one name, the fastest counts in each cell.
    pub fn new(name: &str, command: Command) -> Self {
        Self {
            name: name.to_owned(),
            command,
        }
    }

    /// Us.
    pub fn ours(command: Command) -> Self {
        Self::new(OURS, command)
    }
}

const OURS: &str = "alpaka-rs";

/// What [`Suite::programs`] measured.
pub struct Timings(Vec<(String, BTreeMap<String, Vec<f64>>)>);

impl Timings {
    /// `name`'s median for `key`.
    pub fn seconds(&self, name: &str, key: &str) -> Option<f64> {
        self.medians(key)
            .filter(|&(who, _)| who == name)
            .map(|(_, seconds)| seconds)
            .reduce(f64::min)
    }

    /// The cell for `key`, in which every program but ours is a peer.
    pub fn record(&self, group: &str, label: impl Into<Label>, key: &str) -> Result<Record> {
        let ours = self
            .seconds(OURS, key)
            .with_context(|| format!("our program printed no time for {key:?}"))?;
        let peers = self.medians(key).filter(|&(name, _)| name != OURS);
        Ok(peers.fold(
            Record::new(group, label, ours),
            |record, (name, seconds)| record.peer(name, seconds),
        ))
    }

    fn medians(&self, key: &str) -> impl Iterator<Item = (&str, f64)> {
        self.0
            .iter()
            .filter_map(move |(name, times)| Some((name.as_str(), median(times.get(key)?.clone()))))
    }
}

impl Suite {
    /// Runs the programs in turns: three rounds, or one with `--quick`.
    pub fn programs(&mut self, mut programs: Vec<Program>) -> Result<Timings> {
        let mut timings: Vec<_> = programs
            .iter()
            .map(|program| (program.name.clone(), BTreeMap::new()))
            .collect();
        for _ in 0..if self.quick() { 1 } else { 3 } {
            for (program, (name, times)) in programs.iter_mut().zip(&mut timings) {
                let text =
                    output(&mut program.command).with_context(|| format!("{name} failed"))?;
                for (key, seconds) in text.lines().filter_map(|line| line.trim().rsplit_once(' ')) {
                    if let Ok(seconds) = seconds.parse() {
                        times
                            .entry(key.trim().to_owned())
                            .or_insert_with(Vec::new)
                            .push(seconds);
                    }
                }
            }
        }
        Ok(Timings(timings))
    }

    /// `peer` with `arguments` on `ranks` ranks, under each MPI that is installed; the others are named
    /// as absent. Each runs with glibc's `malloc` tuned, and except with `--quick` also as it comes.
    pub fn mpi_peers(
        &mut self,
        peer: &Native,
        ranks: usize,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for (name, found) in Mpi::peers() {
            let Some(mpi) = self.optional(name, found) else {
                continue;
            };
            let program = peer.mpi_program(&mpi)?;
            let as_it_comes = (!self.quick()).then_some(&[][..]);
            for settings in [&KEEP_MEMORY[..]].into_iter().chain(as_it_comes) {
                let mut command = mpi.launch_to_time(ranks, &program);
                command.args(arguments).envs(settings.iter().copied());
                programs.push(Program::new(name, command));
            }
        }
        Ok(programs)
    }

    /// As [`mpi_peers`](Self::mpi_peers), with oneCCL behind `peer`'s `MPI_Allreduce` of floats: with its
    /// ring algorithm, and except with `--quick` also with its own choice. Ask only for allreduce cells.
    pub fn oneccl_peer(
        &mut self,
        peer: &Native,
        ranks: usize,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Vec<Program>> {
        let name = Peer::OneCcl.name();
        let Some(mpi) = self.optional(name, Mpi::downloaded(Peer::OneCcl)) else {
            return Ok(Vec::new());
        };
        let folder = Peer::OneCcl.folder()?;
        let shim = Native::new("oneccl.cpp", include_str!("../c/oneccl.cpp"))
            .compile_flags(["-isystem".into(), folder.join("include")])
            .link_flags(["-shared"])
            .link_flags(Peer::link_flags(&folder.join("lib"), "ccl"))
            .mpi_program(&mpi)?;
        let program = (peer.clone())
            .compile_flags([
                "-DMPI_Allreduce=oneccl_allreduce",
                "-DMPI_Finalize=oneccl_finalize",
            ])
            .link_flags([shim, "-Wl,--allow-shlib-undefined".into()])
            .mpi_program(&mpi)?;
        let with = |algorithm: Option<&str>| {
            let mut command = mpi.launch_to_time(ranks, &program);
            command
                .args(arguments)
                .envs(KEEP_MEMORY)
                .envs(algorithm.map(|algorithm| ("CCL_ALLREDUCE", algorithm)));
            Program::new(name, command)
        };
        Ok([Some("ring")]
            .into_iter()
            .chain((!self.quick()).then_some(None))
            .map(with)
            .collect())
    }
}
