//! What this machine can do at best, measured by the loops in `c/limits.c`.

use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Native;
use crate::report::{Label, human_seconds};
use crate::timing::{median, turn};

/// What a job cannot avoid.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub read: usize,
    pub written: usize,
    pub in_place: bool,
    pub flops: f64,
}

/// One way to move a job's bytes and do nothing else.
pub(crate) struct Probe {
    /// Where the data fits.
    pub level: String,
    pub batch: Box<dyn FnMut(u32) -> Duration>,
}

/// `enum Store` in the C file.
#[derive(Clone, Copy)]
enum Store {
    None,
    Cached,
    Streamed,
    InPlace,
}

const MOST_STREAMS: usize = 4;

struct Memory(*mut c_void, unsafe extern "C" fn(*mut c_void));

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `limit_allocate`, and this is `limit_free`.
        unsafe { self.1(self.0) }
    }
}

pub(crate) struct Limits {
    threads: usize,
    caches: [usize; 3],
    allocate: extern "C" fn(usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    traffic: unsafe extern "C" fn(*mut c_void, usize, usize, c_int, usize, u32),
    arithmetic: extern "C" fn(usize, f32) -> f64,
    round_trips: extern "C" fn(u32),
}

impl Limits {
    pub fn load() -> Result<Self> {
        let native = Native::new("limits.c", include_str!("../c/limits.c")).openmp();
        // SAFETY: these are the types in the C file.
        unsafe {
            Ok(Self {
                threads: native.function::<extern "C" fn() -> usize>("limit_threads")?(),
                caches: ["1", "2", "3"].map(|level| cache_bytes(level).unwrap_or(0)),
                allocate: native.function("limit_allocate")?,
                free: native.function("limit_free")?,
                traffic: native.function("limit_traffic")?,
                arithmetic: native.function("limit_arithmetic")?,
                round_trips: native.function("limit_round_trips")?,
            })
        }
    }

    /// The ways that may be the fastest to move `work`'s bytes.
    pub fn probes(&self, work: Work) -> Result<Vec<Probe>> {
        let moved = work.read + work.written;
        let footprint = if work.in_place { work.read } else { moved };
        let writes = work.written * 2 * MOST_STREAMS >= work.read;
        let reads = if writes {
            ((work.read + work.written / 2) / work.written).min(MOST_STREAMS)
        } else {
            2
        };
        let stream = moved / (reads + usize::from(writes));
        let memory = Rc::new(Memory(
            (self.allocate)((reads + 1) * (stream + 4096)),
            self.free,
        ));
        ensure!(
            !memory.0.is_null(),
            "no memory to measure the limit for {moved} bytes"
        );

        let [l1, l2, l3] = self.caches;
        let stores: &[Store] = match () {
            _ if !writes => &[Store::None],
            _ if work.in_place => &[Store::InPlace],
            _ if footprint > l3 / 2 => &[Store::Cached, Store::Streamed],
            _ => &[Store::Cached],
        };
        let probe = |store: Store, threads: usize| {
            let levels = [("L1", l1 * threads), ("L2", l2 * threads), ("L3", l3)];
            let level = levels
                .into_iter()
                .find(|&(_, bytes)| footprint <= bytes)
                .map_or("memory", |(name, _)| name);
            let (memory, traffic) = (memory.clone(), self.traffic);
            // SAFETY: the memory holds `reads + 1` streams, each rounded up to a page.
            let run = move |calls| unsafe {
                traffic(memory.0, stream, reads, store as c_int, threads, calls)
            };
            Probe {
                level: level.to_owned(),
                batch: Box::new(move |calls| time(|| run(calls))),
            }
        };
        let alone = (footprint <= l2).then(|| probe(stores[0], 1));
        Ok(stores
            .iter()
            .map(|&store| probe(store, self.threads))
            .chain(alone)
            .collect())
    }

    /// `f32` operations a second, on all threads.
    pub fn flops_per_second(&self) -> f64 {
        const STEPS: usize = 20_000;
        let seconds =
            measure(&mut |calls| time(|| _ = (self.arithmetic)(STEPS * calls as usize, 0.5)));
        (self.arithmetic)(STEPS, 0.5) / seconds
    }

    pub fn round_trip(&self) -> Option<f64> {
        (self.threads > 1).then(|| measure(&mut |calls| time(|| (self.round_trips)(calls))))
    }

    fn describe(&self) -> Vec<[String; 2]> {
        let [l1, l2, l3] = self.caches;
        let caches = self
            .caches
            .map(|bytes| format!("{}B", Label::from(bytes).text))
            .join(", ");
        let mut rows = vec![
            [
                "processor".to_owned(),
                format!(
                    "{}, {} threads; caches of {caches}",
                    processor_name(),
                    self.threads
                ),
            ],
            [
                "arithmetic".to_owned(),
                format!("{:.0} GFLOP/s in f32", self.flops_per_second() / 1e9),
            ],
        ];
        rows.extend(
            self.round_trip()
                .map(|seconds| ["cache line's round trip".to_owned(), human_seconds(seconds)]),
        );
        for bytes in [
            l1 * 3 / 4,
            l2 * self.threads / 2,
            l3 / 4,
            (4 * l3).max(128 << 20),
        ] {
            let rate = |read, written| {
                let probes = self
                    .probes(Work {
                        read,
                        written,
                        ..Work::default()
                    })
                    .ok()
                    .filter(|_| bytes > 0)?;
                let times = probes
                    .into_iter()
                    .map(|mut probe| crate::Time::new(&probe.level, measure(&mut probe.batch)));
                crate::Time::fastest(times)
                    .map(|time| (time.name, bytes as f64 / time.seconds / 1e9))
            };
            if let (Some((level, read)), Some((_, copy))) =
                (rate(bytes, 0), rate(bytes / 2, bytes / 2))
            {
                rows.push([
                    format!("{level} bandwidth"),
                    format!("{read:.0} GB/s to read, {copy:.0} GB/s to copy"),
                ]);
            }
        }
        rows
    }
}

/// Measures this machine's limits, for [`Report::machine`](crate::Report::machine).
pub fn describe_machine() -> Result<Vec<[String; 2]>> {
    Ok(Limits::load()?.describe())
}

/// The data cache of this level that one core sees. (`sysconf` adds up all of a package's.)
fn cache_bytes(level: &str) -> Option<usize> {
    let field = |index: usize, name: &str| {
        std::fs::read_to_string(format!(
            "/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"
        ))
        .unwrap_or_default()
    };
    let index = (0..8).find(|&index| {
        field(index, "level").trim() == level && field(index, "type").trim() != "Instruction"
    })?;
    Some(
        field(index, "size")
            .trim()
            .strip_suffix('K')?
            .parse::<usize>()
            .ok()?
            << 10,
    )
}

fn time(run: impl FnOnce()) -> Duration {
    let start = Instant::now();
    run();
    start.elapsed()
}

fn measure(batch: &mut dyn FnMut(u32) -> Duration) -> f64 {
    median(
        (0..3)
            .map(|_| turn(Duration::from_millis(5), batch))
            .collect(),
    )
}

/// The processor's name, with its family and model, since virtual machines blur the name.
pub(crate) fn processor_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim())
    };
    match (field("model name"), field("cpu family"), field("model")) {
        (Some(name), Some(family), Some(model)) => {
            format!("{name} (family {family}, model {model})")
        }
        _ => std::env::consts::ARCH.to_owned(),
    }
}
