//! Learning what each task costs, to choose how many threads it is worth.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{pool, sync, threads};

/// What one more level of the fork tree costs: a few trips of a cache line between cores, which take
/// ten times as long on some machines as on others. [`time_a_fork`] keeps it up to date.
static FORK_NS: AtomicU32 = AtomicU32::new(600);

/// Bounds on one measurement of a fork. A longer one says that the worker was held up.
const FORK_NS_RANGE: (u128, u128) = (200, 2000);

/// Below this, a launch is over before a sleeping worker arrives.
const WAKE_NS: f32 = 60_000.0;

/// A task is timed at least this often, because its arguments may change its cost.
const LONGEST_TRUST: u8 = 64;

/// What one thread knows of one task.
#[derive(Clone, Copy)]
struct Record {
    task: usize,
    /// The time on one thread, per unit of work.
    unit_ns: f32,
    /// The threads that the last launch was worth.
    width: u16,
    /// Launches from one timing to the next, which grows while the timings agree.
    trust: u8,
    untimed: u8,
}

const UNKNOWN: Record = Record {
    task: 0,
    unit_ns: f32::INFINITY,
    width: 1,
    trust: 0,
    untimed: 0,
};
const RECORDS: usize = 256;

thread_local! {
    /// A hash table in which a task has two places: `i`, if it ran last, or `i ^ 1`.
    static TABLE: [Cell<Record>; RECORDS] = const { [const { Cell::new(UNKNOWN) }; RECORDS] };
    static LAST_FORK_TIMED: Cell<Option<Instant>> = const { Cell::new(None) };
static LAST_ROUSED: Cell<Option<Instant>> = const { Cell::new(None) };
static LAST_UNAIDED: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[inline]
fn fork_ns() -> f32 {
    FORK_NS.load(Relaxed) as f32
}

#[inline]
fn place(task: usize) -> usize {
    ((task as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECORDS.ilog2())) as usize
}

/// Whether `work` units of `task` are known to be fastest on the caller alone.
#[inline]
pub(super) fn is_small(task: usize, work: usize) -> bool {
    TABLE.with(|table| {
        let cell = &table[place(task)];
        let record = cell.get();
        let small = record.task == task
            && record.untimed > 0
            && record.unit_ns * (work as i64 as f32) < fork_ns();
        if small {
            cell.set(Record {
                untimed: record.untimed - 1,
                ..record
            });
        }
        small
    })
}

/// How to run one launch.
pub(super) struct Plan {
    pub(super) width: usize,
    /// The expected time on one thread; infinite for a task that has never run.
    pub(super) serial_ns: f32,
    /// Whether to time the launch and [`learn`] from it.
    pub(super) timed: bool,
}

/// Plans `work` units of `task`, which splits into at most `most` ranges.
pub(super) fn plan(task: usize, work: usize, most: usize) -> Plan {
    update(task, |record| {
        let serial_ns = record.unit_ns * work as f32;
        let worth = width_for(
            serial_ns / fork_ns(),
            record.width.into(),
            threads().min(most),
        );
        record.width = worth as u16;
        let timed = record.untimed == 0 || serial_ns > WAKE_NS;
        record.untimed = record.untimed.saturating_sub(1);
        let unaided = worth > 1 && serial_ns < WAKE_NS && pool::is_asleep(worth) && !in_a_burst();
        Plan {
            width: if unaided { 1 } else { worth },
            serial_ns,
            timed,
        }
    })
}

/// Records that `work` units of `task` took `time` on one thread.
pub(super) fn learn(task: usize, work: f32, time: Duration) {
    update(task, |record| {
        let (old, new) = (record.unit_ns, time.as_nanos().max(1) as f32 / work);
        let agrees = new < 2.0 * old && old < 2.0 * new;
        record.trust = if agrees {
            (2 * record.trust).clamp(1, LONGEST_TRUST)
        } else {
            0
        };
        record.untimed = record.trust;
        record.unit_ns = if agrees { (old + new) / 2.0 } else { new };
    });
}

/// Now and then, times an empty fork. Call it after a timed launch that took `serial_ns` in all.
pub(super) fn time_a_fork(serial_ns: u64) {
    if u128::from(serial_ns) < 2 * FORK_NS_RANGE.0 || threads() == 1 {
        return;
    }
    let now = Instant::now();
    let is_due = |last: Option<Instant>, period| last.is_none_or(|last| now - last > period);
    let fork = || {
        let start = Instant::now();
        pool::fork(2, &|_| ());
        start.elapsed()
    };
    if !pool::is_asleep(2) {
        if is_due(LAST_FORK_TIMED.get(), Duration::from_millis(5)) {
            LAST_FORK_TIMED.set(Some(now));
            let measured = fork()
                .min(fork())
                .as_nanos()
                .clamp(FORK_NS_RANGE.0, FORK_NS_RANGE.1);
            FORK_NS.store(FORK_NS.load(Relaxed).midpoint(measured as u32), Relaxed);
        }
    } else if (serial_ns as f32) < 2.5 * fork_ns()
        && is_due(LAST_ROUSED.get(), Duration::from_millis(20))
    {
        // An estimate that is too high would keep the worker asleep, and so never be corrected.
        LAST_ROUSED.set(Some(now));
        fork();
    }
}

fn update<R>(task: usize, change: impl FnOnce(&mut Record) -> R) -> R {
    TABLE.with(|table| {
        let (first, second) = (&table[place(task)], &table[place(task) ^ 1]);
        if first.get().task != task {
            first.swap(second);
        }
        let mut record = Some(first.get())
            .filter(|record| record.task == task)
            .unwrap_or(Record { task, ..UNKNOWN });
        let result = change(&mut record);
        first.set(record);
        result
    })
}

/// Whether launches come so often that a worker, once woken, would stay awake for the next.
fn in_a_burst() -> bool {
    let now = Instant::now();
    LAST_UNAIDED
        .replace(Some(now))
        .is_some_and(|last| now - last < sync::LINGER)
}

/// Doubles the threads while that saves more than it costs, for work that takes as long as `forks` forks.
/// The `previous` width is favoured, since a
/// change moves data between caches. A real fork costs a little more than an empty one, since its
/// closure travels too.
fn width_for(forks: f32, previous: usize, most: usize) -> usize {
    let mut width = 1;
    while width < most {
        let wider = (2 * width).min(most);
        let saved = forks * (1.0 / width as f32 - 1.0 / wider as f32);
        if saved < if wider <= previous { 1.1 } else { 1.25 } {
            break;
        }
        width = wider;
    }
    width
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn width_grows_with_the_work_and_does_not_flap() {
        assert_eq!(width_for(0.2, 64, 64), 1);
        assert_eq!(width_for(24.0, 1, 64), 16);
        assert_eq!(width_for(1e6, 1, 48), 48);
        assert_eq!(width_for(f32::INFINITY, 1, 7), 7);
        assert_eq!([1, 2].map(|previous| width_for(2.4, previous, 2)), [1, 2]);
    }

    #[test]
    fn a_small_task_is_timed_again_and_may_turn_out_large() {
        assert!(!is_small(7, 10));
        for _ in 0..20 {
            learn(7, 10.0, Duration::from_nanos(50));
        }
        assert!(!is_small(7, 1 << 20));
        let untimed = (0..1000).take_while(|_| is_small(7, 10)).count();
        assert_eq!(untimed, usize::from(LONGEST_TRUST));
        assert!(plan(7, 10, 10).timed);
        learn(7, 10.0, Duration::from_millis(1));
        assert_eq!(plan(7, 10, 10).width, threads().min(10));
    }
}
