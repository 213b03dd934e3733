//! How many calls were served and passed on, for `ALPAKA_LOG=info`.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// The calls that we intercept.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    Allreduce,
    Reduce,
    Broadcast,
}

const NAMES: [&str; 3] = ["MPI_Allreduce", "MPI_Reduce", "MPI_Bcast"];

/// For each function, the calls passed on and those served.
static CALLS: [[AtomicU64; 2]; 3] = [const { [const { AtomicU64::new(0) }; 2] }; 3];

/// Nothing is counted unless it will be printed, since threads would fight over the counters.
/// A bad `ALPAKA_LOG` is reported when the first communicator is made.
static COUNTING: LazyLock<bool> =
    LazyLock::new(|| alpaka::log::init().is_ok() && tracing::event_enabled!(tracing::Level::INFO));

impl Function {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    #[inline]
    pub fn count(self, served: bool) {
        if *COUNTING {
            CALLS[self as usize][usize::from(served)].fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Logs the counts of the rank `rank` of the world.
pub(crate) fn report(rank: std::ffi::c_int) {
    if !*COUNTING {
        return;
    }
    let calls = CALLS
        .each_ref()
        .map(|counts| counts.each_ref().map(|count| count.load(Ordering::Relaxed)));
    let [passed, served] = [0, 1].map(|route| calls.iter().map(|c| c[route]).sum::<u64>());
    let each: Vec<String> = (NAMES.iter().zip(calls))
        .map(|(name, [passed, served])| format!("{name} {served} and {passed}"))
        .collect();
    let each = each.join(", ");
    tracing::info!("rank {rank} served {served} calls and passed on {passed} ({each})");
}
