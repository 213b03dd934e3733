//! How many threads a launch may use.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::host;
use crate::{Result, settings};

/// The most threads that one launch can use.
pub const MAX_THREADS: usize = 1024;

/// What the program has set in code.
struct Choices {
    threads: Option<usize>,
    ranks: Option<usize>,
}

static CHOICES: Mutex<Choices> = Mutex::new(Choices {
    threads: None,
    ranks: None,
});

/// The outcome, or 0 before the first use.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The threads that a large launch uses, the caller among them.
///
/// Unless a setting gives the number, it is this rank's share of the processors that the affinity
/// mask and the control group's quota allow. The log says which of these decided, at level `info`.
#[inline]
pub fn threads() -> usize {
    match THREADS.load(Relaxed) {
        0 => decide(|_| ()),
        threads => threads,
    }
}

/// Makes later launches of this process use up to `threads` threads, whatever `ALPAKA_THREADS` says.
///
/// Fails unless `threads` is from 1 to [`MAX_THREADS`].
pub fn set_threads(threads: usize) -> Result<()> {
    settings::parse_value(
        "the thread count",
        &threads.to_string(),
        &good_counts(),
        parse_count,
    )?;
    decide(|choices| choices.threads = Some(threads));
    Ok(())
}

/// Says that `ranks` processes share this node, where the launcher's variables do not.
///
/// A communicator calls this by itself.
pub fn set_ranks_on_node(ranks: usize) {
    decide(|choices| choices.ranks = Some(ranks.max(1)));
}

pub(super) fn requested() -> Result<Option<usize>> {
    let parse = |text: &str| match text {
        "auto" => Some(None),
        _ => parse_count(text).map(Some),
    };
    Ok(settings::read(
        "ALPAKA_THREADS",
        &format!("auto or {}", good_counts()),
        parse,
    )?
    .flatten())
}

fn good_counts() -> String {
    format!("a number from 1 to {MAX_THREADS}")
}

fn parse_count(text: &str) -> Option<usize> {
    text.parse()
        .ok()
        .filter(|count| (1..=MAX_THREADS).contains(count))
}

#[cold]
fn decide(change: impl FnOnce(&mut Choices)) -> usize {
    let mut choices = crate::sync::lock(&CHOICES);
    change(&mut choices);
    let (threads, reason) = match (choices.threads, requested()) {
        (Some(threads), _) => (threads, "set_threads says so".to_owned()),
        (None, Ok(Some(threads))) => (threads, "ALPAKA_THREADS says so".to_owned()),
        _ => {
            let (allowed, launcher) = host::allowed_cpus();
            let ranks = choices.ranks.max(host::launcher_ranks()).unwrap_or(1);
            share(allowed, launcher, host::quota(), ranks)
        }
    };
    let before = THREADS.swap(threads, Relaxed);
    drop(choices);
    if before != threads {
        tracing::info!("kernels use {threads} thread(s): {reason}");
    }
    threads
}

/// This rank's threads, and why. It may run on `allowed` of its launcher's `launcher` processors.
fn share(allowed: usize, launcher: usize, quota: Option<f64>, ranks: usize) -> (usize, String) {
    // Launchers spread ranks evenly, so a rank bound to half of the node shares it with half of them.
    let sharing = (ranks * allowed).div_ceil(launcher);
    let by_mask = (allowed / sharing).clamp(1, MAX_THREADS);
    if let Some(quota) = quota {
        let by_quota = ((quota / ranks as f64) as usize).max(1);
        if by_quota < by_mask {
            return (
                by_quota,
                format!(
                    "the cgroup's quota is {quota} processors, for {ranks} rank(s) on this node"
                ),
            );
        }
    }
    let mut reason = format!("the affinity mask allows {allowed} processor(s)");
    if sharing > 1 {
        reason += &format!(", which {sharing} ranks on this node share");
    }
    if ranks > 1 && allowed < launcher {
        reason += &format!(
            "; the launcher bound this rank to these, out of {launcher} (for more, use mpirun's \
             --bind-to none or srun's --cpus-per-task)"
        );
    }
    (by_mask, reason)
}

#[cfg(test)]
mod tests {
    use super::share;

    #[test]
    fn a_rank_takes_its_share_and_says_why() {
        for (allowed, launcher, quota, ranks, threads, why) in [
            (64, 64, None, 1, 64, "affinity mask allows 64"),
            (4, 64, None, 1, 4, "affinity mask allows 4"),
            (64, 64, None, 8, 8, "8 ranks on this node share"),
            (1, 64, None, 2, 1, "the launcher bound this rank"),
            (32, 64, None, 8, 8, "4 ranks on this node share"),
            (8, 64, None, 8, 8, "the launcher bound this rank"),
            (2, 2, None, 5, 1, "5 ranks on this node share"),
            (64, 64, Some(2.5), 1, 2, "quota is 2.5"),
            (8, 64, Some(8.0), 4, 2, "quota is 8"),
            (64, 64, Some(0.5), 1, 1, "quota is 0.5"),
            (2, 2, Some(16.0), 1, 2, "affinity mask allows 2"),
        ] {
            let (got, reason) = share(allowed, launcher, quota, ranks);
            assert_eq!(got, threads, "{reason}");
            assert!(reason.contains(why), "{reason}");
        }
    }
}
