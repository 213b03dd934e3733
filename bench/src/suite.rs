//! One benchmark program, from its command line to its report.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::limits::{Limits, Probe, Work};
use crate::options::Options;
use crate::report::{Label, Record, Report, Time, Verdict};
use crate::{Against, Cell, Rng, Target};

/// A benchmark program. It takes `[GROUP..] [--quick] [--check] [--json FILE] [--seed N]`.
pub struct Suite {
    name: String,
    options: Options,
    rng: Rng,
    limits: Option<Limits>,
    report: Report,
}

impl Suite {
    /// Reads the command line. Call this first in `main`: it may start the program afresh.
    pub fn new(name: &str) -> Result<Self> {
        let options = Options::from_env()?;
        shorten_the_peers_spinning()?;
        let rng = Rng::with_seed(options.seed);
        Ok(Self {
            name: name.to_owned(),
            options,
            rng,
            limits: None,
            report: Report::default(),
        })
    }

    /// Whether to run few cells. All suites together then have 45 s.
    pub fn quick(&self) -> bool {
        self.options.quick
    }

    /// Whether the command line asks for `group`. Ask before a costly set-up.
    pub fn wants(&self, group: &str) -> bool {
        let filters = &self.options.filters;
        filters.is_empty() || filters.iter().any(|filter| group.contains(filter))
    }

    /// Random numbers from the command line's seed.
    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// `smallest`, `largest`, and an odd size drawn from each factor of 4 between them; with `--quick`,
    /// from each factor of 128.
    pub fn sizes(&mut self, smallest: usize, largest: usize) -> Vec<usize> {
        let span = largest as f64 / smallest as f64;
        let count = span.log(if self.quick() { 128.0 } else { 4.0 }).round() as usize;
        // A generator of its own, so that a group has the same sizes whichever others run.
        let mut rng = Rng::with_seed(self.options.seed);
        let drawn = (0..count).map(|step| {
            (smallest as f64 * span.powf((step as f64 + rng.f64()) / count as f64)) as usize | 1
        });
        let mut sizes: Vec<usize> = [smallest]
            .into_iter()
            .chain(drawn.map(|size| size.min(largest)))
            .chain([largest])
            .collect();
        sizes.dedup();
        sizes
    }

    /// Starts a comparison whose contestants share `state`.
    pub fn cell<'a, S>(
        &'a mut self,
        group: &str,
        label: impl Into<Label>,
        state: &'a mut S,
    ) -> Cell<'a, S> {
        Cell::new(self, group, label.into(), state)
    }

    /// Records a cell that was timed and checked elsewhere, as by [`programs`](Self::programs).
    pub fn record(&mut self, record: Record, targets: &[Target]) {
        if self.wants(&record.group) {
            self.report
                .verdicts
                .extend(targets.iter().map(|target| target.judge(&record)));
            self.report.records.push(record);
        }
    }

    /// Demands that the geometric mean over `group`'s cells so far be at least `ratio`.
    pub fn mean_target(&mut self, group: &str, against: Against, ratio: f64) {
        let mean = self.mean_speed(group, |record| against.seconds(record));
        let target = format!("geometric mean {ratio:.2}x {}", against.name());
        self.verdict(
            group,
            &target,
            mean.map(|mean| (mean >= ratio, format!("{mean:.2}x"))),
        );
    }

    /// As [`mean_target`](Self::mean_target) over several groups, each of which weighs the same. It is
    /// not measured unless all have run.
    pub fn joint_target(&mut self, groups: &[&str], against: Against, ratio: f64) {
        let mean_of = |group: &&str| self.mean_speed(group, |record| against.seconds(record));
        let product: Option<f64> = groups.iter().map(mean_of).product();
        let mean = product.map(|product| product.powf(1.0 / groups.len() as f64));
        let target = format!("geometric mean {ratio:.2}x {}", against.name());
        let outcome = mean.map(|mean| (mean >= ratio, format!("{mean:.2}x")));
        self.verdict(&groups.join(", "), &target, outcome);
    }

    /// Demands that `group`'s cells so far reach, in the geometric mean, twice the fastest peer or 90% of the
    /// machine's limit.
    pub fn algorithm_target(&mut self, group: &str) {
        let share = self.mean_speed(group, |record| Some(record.limit.as_ref()?.seconds));
        let ratio = self.mean_speed(group, |record| Against::Fastest.seconds(record));
        let outcome = ratio.map(|ratio| {
            let met = ratio >= 2.0 || share.is_some_and(|share| share >= 0.9);
            let share = share.map(|share| format!(", {:.0}% of the limit", 100.0 * share));
            (met, format!("{ratio:.2}x{}", share.unwrap_or_default()))
        });
        let target = "geometric mean 2x the fastest peer or 90% of the limit";
        self.verdict(group, target, outcome);
    }

    /// The geometric mean of `other`'s time over ours, in the cells of `group` that have one.
    fn mean_speed(&self, group: &str, other: impl Fn(&Record) -> Option<f64>) -> Option<f64> {
        let logs: Vec<f64> = (self.report.records.iter())
            .filter(|record| record.group == group)
            .filter_map(|record| Some((other(record)? / record.seconds).ln()))
            .collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    /// Records a target of any other kind: whether it was met and what was measured, or `None` where it
    /// could not be.
    pub fn verdict(&mut self, group: &str, target: &str, outcome: Option<(bool, String)>) {
        if self.wants(group) {
            self.report
                .verdicts
                .push(Verdict::headline(group, target, outcome));
        }
    }

    /// Names something that cannot run here.
    pub fn absent(&mut self, what: &str, why: impl std::fmt::Display) {
        if self.report.absent.iter().all(|[known, _]| known != what) {
            self.report
                .absent
                .push([what.to_owned(), format!("{why:#}")]);
        }
    }

    /// The value, or else `None` after naming `what` as [`absent`](Self::absent).
    pub fn optional<T>(&mut self, what: &str, found: Result<T>) -> Option<T> {
        found.map_err(|why| self.absent(what, why)).ok()
    }

    /// The seconds that a cache line takes to go to another core and back; `None` on one core.
    pub fn round_trip(&mut self) -> Result<Option<f64>> {
        Ok(self.limits()?.round_trip())
    }

    /// Prints the table and writes the JSON. With `--check`, a missed target is an error.
    pub fn finish(self) -> Result<()> {
        if let Some(file) = &self.options.json {
            self.report.write(file)?;
        }
        if !self.options.silent {
            println!("{}", self.report);
        }
        let missed = self.report.missed();
        ensure!(
            !self.options.check || missed == 0,
            "{}: {missed} target(s) missed",
            self.name
        );
        Ok(())
    }

    /// How many turns each contestant has in a cell, and how long one is.
    pub(crate) fn turns(&self) -> (usize, Duration) {
        if self.quick() {
            (3, Duration::from_millis(2))
        } else {
            (7, Duration::from_millis(4))
        }
    }

    pub(crate) fn probes(&mut self, work: Work) -> Result<Vec<Probe>> {
        if work.read + work.written == 0 {
            return Ok(Vec::new());
        }
        self.limits()?.probes(work)
    }

    /// The slower of the traffic's limit and the arithmetic's.
    pub(crate) fn limit(&mut self, work: Work, traffic: Option<Time>) -> Result<Option<Time>> {
        if work.flops == 0.0 {
            return Ok(traffic);
        }
        let arithmetic = Time::new("arithmetic", work.flops / self.limits()?.flops_per_second());
        Ok(traffic
            .filter(|traffic| traffic.seconds > arithmetic.seconds)
            .or(Some(arithmetic)))
    }

    fn limits(&mut self) -> Result<&Limits> {
        let limits = self.limits.take().map_or_else(Limits::load, Ok)?;
        Ok(self.limits.insert(limits))
    }
}

/// OpenMP's and OpenBLAS's workers spin for 10 ms and more after their turn. These settings still keep
/// them awake from one call to the next, and are read only as the libraries load.
fn shorten_the_peers_spinning() -> Result<()> {
    let settings = [
        ("GOMP_SPINCOUNT", "30000"),
        ("OPENBLAS_THREAD_TIMEOUT", "21"),
    ];
    let unset: Vec<_> = settings
        .into_iter()
        .filter(|(name, _)| std::env::var_os(name).is_none())
        .collect();
    if unset.is_empty() {
        return Ok(());
    }
    let mut again = std::process::Command::new(std::env::current_exe()?);
    Err(again
        .args(std::env::args_os().skip(1))
        .envs(unset)
        .exec()
        .into())
}
