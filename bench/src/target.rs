//! What a cell must reach.

use crate::report::{Record, Time, Verdict, human_seconds};

/// The noise floor of one call, which the CPU kernels' lower bound allows.
const ALLOWANCE_SECONDS: f64 = 50e-9;

/// Whose time a ratio is taken against.
#[derive(Clone, Copy, Debug)]
pub enum Against {
    /// The fastest peer of each cell.
    Fastest,
    /// The peer or reference of this name.
    Peer(&'static str),
}

impl Against {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fastest => "the fastest peer",
            Self::Peer(name) => name,
        }
    }

    pub(crate) fn seconds(self, record: &Record) -> Option<f64> {
        let time = match self {
            Self::Fastest => record.fastest_peer(),
            Self::Peer(name) => record
                .peers
                .iter()
                .chain(&record.references)
                .find(|time| time.name == name),
        };
        time.map(|time| time.seconds)
    }
}

/// A bound on our time in one cell. One whose peer is absent is reported as not measured.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// Twice the fastest peer or 90% of the machine's limit, and in any case 0.95 of that peer, allowing
    /// 50 ns a call.
    CpuKernel,
    /// At least this many times as fast.
    AtLeast(Against, f64),
    /// At most this many seconds slower.
    Within(Against, f64),
    /// At least this fraction of the machine's limit.
    ShareOfLimit(f64),
}

impl Target {
    pub(crate) fn judge(self, record: &Record) -> Verdict {
        let ours = record.seconds;
        let share = record.limit.as_ref().map(|limit| limit.seconds / ours);
        let percent = |share: f64| format!("{:.0}% of the limit", 100.0 * share);
        let (target, outcome) = match self {
            Self::CpuKernel => {
                let outcome = record.fastest_peer().map(|&Time { seconds: peer, .. }| {
                    let allowed = ours - ALLOWANCE_SECONDS;
                    let near_limit = record
                        .limit
                        .as_ref()
                        .is_some_and(|limit| limit.seconds >= 0.9 * allowed);
                    let met = (peer >= 2.0 * ours || near_limit) && peer >= 0.95 * allowed;
                    let share = share.map(|share| format!(", {}", percent(share)));
                    (
                        met,
                        format!("{:.2}x{}", peer / ours, share.unwrap_or_default()),
                    )
                });
                (
                    "2x the fastest peer or 90% of the limit, and 0.95x".to_owned(),
                    outcome,
                )
            }
            Self::AtLeast(against, ratio) => {
                let outcome = against
                    .seconds(record)
                    .map(|peer| (peer >= ratio * ours, format!("{:.2}x", peer / ours)));
                (format!("{ratio:.2}x {}", against.name()), outcome)
            }
            Self::Within(against, seconds) => {
                let outcome = against
                    .seconds(record)
                    .map(|peer| (ours - peer <= seconds, human_seconds(ours - peer)));
                (
                    format!(
                        "at most {} beyond {}",
                        human_seconds(seconds),
                        against.name()
                    ),
                    outcome,
                )
            }
            Self::ShareOfLimit(wanted) => (
                percent(wanted),
                share.map(|share| (share >= wanted, percent(share))),
            ),
        };
        Verdict::new(
            format!("{} {}", record.group, record.label.text),
            target,
            outcome,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn met(target: Target, ours: f64, peer: f64, limit: f64) -> Option<bool> {
        let mut record = Record::new("triad", "cell", ours)
            .peer("slow", 100.0)
            .peer("fast", peer);
        record.limit = Some(Time::new("L2", limit));
        target.judge(&record).met
    }

    #[test]
    fn a_cpu_kernel_must_double_the_peer_or_near_the_limit_and_never_lose() {
        assert_eq!(met(Target::CpuKernel, 1.0, 2.0, 0.1), Some(true));
        assert_eq!(met(Target::CpuKernel, 1.0, 1.0, 0.91), Some(true));
        assert_eq!(met(Target::CpuKernel, 1.0, 1.9, 0.89), Some(false));
        assert_eq!(met(Target::CpuKernel, 1.0, 0.94, 0.93), Some(false));
        assert_eq!(met(Target::CpuKernel, 100e-9, 60e-9, 55e-9), Some(true));
    }

    #[test]
    fn a_named_peer_counts_alone_and_an_absent_one_is_no_pass() {
        assert_eq!(
            met(Target::AtLeast(Against::Peer("slow"), 4.0), 1.0, 1.0, 1.0),
            Some(true)
        );
        assert_eq!(
            met(Target::AtLeast(Against::Fastest, 4.0), 1.0, 1.0, 1.0),
            Some(false)
        );
        assert_eq!(
            met(Target::Within(Against::Fastest, 0.1), 1.2, 1.0, 1.0),
            Some(false)
        );
        assert_eq!(
            met(Target::AtLeast(Against::Peer("absent"), 1.0), 1.0, 9.0, 1.0),
            None
        );
    }
}
