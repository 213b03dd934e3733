//! Results, and their table.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// A cell's name within its group. One made from a number is a point on the group's plot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// As it is printed.
    pub text: String,
    /// The size, in the group's own unit.
    pub size: Option<usize>,
}

impl From<usize> for Label {
    fn from(size: usize) -> Self {
        let unit = [(30, " Gi"), (20, " Mi"), (10, " Ki")]
            .into_iter()
            .find(|&(shift, _)| size > 0 && size.trailing_zeros() >= shift);
        let (shift, unit) = unit.unwrap_or((0, ""));
        Self {
            text: format!("{}{unit}", size >> shift),
            size: Some(size),
        }
    }
}

impl From<String> for Label {
    fn from(text: String) -> Self {
        Self { text, size: None }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Somebody's time for one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Time {
    /// The peer, or the limit's cause.
    pub name: String,
    /// The median.
    pub seconds: f64,
}

impl Time {
    /// `name`'s time.
    pub fn new(name: &str, seconds: f64) -> Self {
        Self {
            name: name.to_owned(),
            seconds,
        }
    }

    pub(crate) fn fastest<T: std::borrow::Borrow<Self>>(
        times: impl IntoIterator<Item = T>,
    ) -> Option<T> {
        times
            .into_iter()
            .min_by(|a, b| a.borrow().seconds.total_cmp(&b.borrow().seconds))
    }
}

/// One cell's times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The job.
    pub group: String,
    /// The input.
    pub label: Label,
    /// Our time for one call.
    pub seconds: f64,
    /// What a user could pick instead.
    pub peers: Vec<Time>,
    /// Other yardsticks.
    pub references: Vec<Time>,
    /// The machine's limit.
    pub limit: Option<Time>,
    /// The bytes read and written, or 0.
    pub bytes: usize,
}

impl Record {
    /// A cell in which we took `seconds`.
    pub fn new(group: &str, label: impl Into<Label>, seconds: f64) -> Self {
        let (peers, references) = Default::default();
        Self {
            group: group.to_owned(),
            label: label.into(),
            seconds,
            peers,
            references,
            limit: None,
            bytes: 0,
        }
    }

    /// Adds a peer's time, or keeps the better of two.
    pub fn peer(mut self, name: &str, seconds: f64) -> Self {
        match self.peers.iter_mut().find(|peer| peer.name == name) {
            Some(peer) => peer.seconds = peer.seconds.min(seconds),
            None => self.peers.push(Time::new(name, seconds)),
        }
        self
    }

    /// Adds a yardstick that is no peer.
    pub fn reference(mut self, name: &str, seconds: f64) -> Self {
        self.references.push(Time::new(name, seconds));
        self
    }

    /// The peer to beat.
    pub fn fastest_peer(&self) -> Option<&Time> {
        Time::fastest(&self.peers)
    }

    fn rival(&self) -> Option<&Time> {
        self.fastest_peer().or(self.references.first())
    }

    /// The rival's time over ours.
    fn ratio(&self) -> f64 {
        self.rival()
            .map_or(f64::INFINITY, |rival| rival.seconds / self.seconds)
    }

    /// The cell's row, under [`Report::COLUMNS`].
    pub fn row(&self) -> [String; 8] {
        let rival = |show: &dyn Fn(&Time) -> String| self.rival().map(show).unwrap_or_default();
        let limit = self.limit.as_ref().map(|limit| {
            format!(
                "{:.0}% of {}",
                100.0 * limit.seconds / self.seconds,
                limit.name
            )
        });
        let rate =
            (self.bytes > 0).then(|| format!("{:.1}", self.bytes as f64 / self.seconds / 1e9));
        [
            self.group.clone(),
            self.label.text.clone(),
            human_seconds(self.seconds),
            rate.unwrap_or_default(),
            rival(&|rival| rival.name.clone()),
            rival(&|rival| human_seconds(rival.seconds)),
            rival(&|_| format!("{:.2}x", self.ratio())),
            limit.unwrap_or_default(),
        ]
    }
}

/// A target, and whether it was met.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    /// The cell or group.
    pub subject: String,
    /// What it must reach.
    pub target: String,
    /// What it reached.
    pub measured: String,
    /// `None` where it could not be measured.
    pub met: Option<bool>,
    /// Whether it concerns more than one cell.
    pub headline: bool,
}

impl Verdict {
    pub(crate) fn new(subject: String, target: String, outcome: Option<(bool, String)>) -> Self {
        let (met, measured) = outcome.unzip();
        Self {
            subject,
            target,
            measured: measured.unwrap_or_default(),
            met,
            headline: false,
        }
    }

    /// A target of any kind, with whether it was met and what was measured.
    pub fn headline(subject: &str, target: &str, outcome: Option<(bool, String)>) -> Self {
        Self {
            headline: true,
            ..Self::new(subject.to_owned(), target.to_owned(), outcome)
        }
    }

    /// The outcome, the subject, the measurement and the target.
    pub fn row(&self) -> [String; 4] {
        let word = self
            .met
            .map_or("not measured", |met| if met { "met" } else { "MISSED" });
        [word, &self.subject, &self.measured, &self.target].map(str::to_owned)
    }
}

/// Everything that one or more suites found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Names and values that describe the machine and its limits.
    pub machine: Vec<[String; 2]>,
    /// The cells, in the order in which they ran.
    pub records: Vec<Record>,
    /// Every target.
    pub verdicts: Vec<Verdict>,
    /// What could not run, and why.
    pub absent: Vec<[String; 2]>,
}

impl Report {
    /// The heads of [`Record::row`].
    pub const COLUMNS: [&str; 8] = [
        "job",
        "input",
        "alpaka-rs",
        "GB/s",
        "fastest peer",
        "its time",
        "ratio",
        "limit",
    ];

    /// Reads what [`write`](Self::write) wrote.
    pub fn read(file: &Path) -> Result<Self> {
        let text =
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(serde_json::from_slice(&text)?)
    }

    /// Writes the report as JSON.
    pub fn write(&self, file: &Path) -> Result<()> {
        std::fs::write(file, serde_json::to_vec_pretty(self)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Adds `other`'s results.
    pub fn merge(&mut self, other: Self) {
        if self.machine.is_empty() {
            self.machine = other.machine;
        }
        self.records.extend(other.records);
        self.verdicts.extend(other.verdicts);
        self.absent.extend(other.absent);
        self.absent.sort();
        self.absent.dedup();
    }

    /// Adds `suffix` to the name of every job.
    pub fn rename(&mut self, suffix: &str) {
        self.records
            .iter_mut()
            .for_each(|record| record.group += suffix);
        self.verdicts
            .iter_mut()
            .for_each(|verdict| verdict.subject += suffix);
    }

    /// The targets that were measured and missed.
    pub fn missed(&self) -> usize {
        self.verdicts
            .iter()
            .filter(|verdict| verdict.met == Some(false))
            .count()
    }

    /// The cells, with the lowest ratio first.
    pub fn worst_first(&self) -> Vec<&Record> {
        let mut records: Vec<&Record> = self.records.iter().collect();
        records.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        records
    }

    /// The verdicts worth a line: all on whole groups, then those on cells that were not met.
    pub fn notable(&self) -> impl Iterator<Item = &Verdict> {
        let headlines = self.verdicts.iter().filter(|verdict| verdict.headline);
        headlines.chain(
            self.verdicts
                .iter()
                .filter(|verdict| !verdict.headline && verdict.met != Some(true)),
        )
    }

    /// How many targets were met, as a sentence.
    pub fn tally(&self) -> String {
        let unmeasured = self
            .verdicts
            .iter()
            .filter(|verdict| verdict.met.is_none())
            .count();
        let (all, missed) = (self.verdicts.len(), self.missed());
        format!(
            "Of {all} targets, {} are met, {missed} missed and {unmeasured} not measured.",
            all - missed - unmeasured
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = self.worst_first().into_iter().map(Record::row);
        table(f, self.machine.clone())?;
        table(
            f,
            [Self::COLUMNS.map(str::to_owned)]
                .into_iter()
                .chain(cells)
                .collect(),
        )?;
        table(f, self.notable().map(Verdict::row).collect())?;
        for [what, why] in &self.absent {
            writeln!(f, "absent: {what}: {why}")?;
        }
        f.write_str(&self.tally())
    }
}

fn table<const N: usize>(f: &mut fmt::Formatter<'_>, rows: Vec<[String; N]>) -> fmt::Result {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    for row in &rows {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(f, "{}", cells.join("  ").trim_end())?;
    }
    if rows.is_empty() { Ok(()) } else { writeln!(f) }
}

/// `seconds` with three digits and a fitting unit.
pub fn human_seconds(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|&(scale, _)| seconds.abs() >= scale)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value.abs() < 100.0) + usize::from(value.abs() < 10.0);
    format!("{value:.decimals$} {unit}")
}
