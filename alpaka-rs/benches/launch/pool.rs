//! The thread pool beside OpenMP's and rayon's.

use std::ffi::c_int;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use alpaka::cpu;
use alpaka_bench::{Against, Result, Suite, Target, human_seconds};

/// Counters from one thread's to the next, so that each has its cache lines to itself.
const PITCH: usize = 32;

pub fn fork_and_join(suite: &mut Suite) -> Result<()> {
    let peers = crate::peers();
    // SAFETY: the type in the C file.
    let openmp: unsafe extern "C" fn(*const AtomicUsize, usize, c_int) =
        unsafe { peers.function("openmp_fork_join")? };
    let threads = cpu::threads();
    let counters: Vec<AtomicUsize> = (0..threads * PITCH).map(|_| AtomicUsize::new(0)).collect();
    let own = || counters.iter().step_by(PITCH);
    let counters = counters.as_slice();
    let count = move |thread: usize| {
        counters[thread * PITCH].store(counters[thread * PITCH].load(Relaxed) + 1, Relaxed)
    };

    let rayon = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?;
    suite
        .cell("fork and join", format!("{threads} threads"), &mut ())
        .ours(|()| cpu::for_each_part(threads, count))
        // SAFETY: there is a counter for each thread.
        .peer("C OpenMP", |()| unsafe {
            openmp(counters.as_ptr(), PITCH, threads as c_int)
        })
        .peer("rayon", |()| {
            _ = rayon.broadcast(|worker| count(worker.index()))
        })
        .target(Target::AtLeast(Against::Peer("C OpenMP"), 1.0))
        .reset(|()| own().for_each(|counter| counter.store(0, Relaxed)))
        .run(|()| own().all(|counter| counter.load(Relaxed) == 1))?;

    let covered = AtomicUsize::new(0);
    let cover = |range: std::ops::Range<usize>| covered.store(black_box(range).len(), Relaxed);
    suite
        .cell("small range", "64 items", &mut ())
        .ours(|()| cpu::for_each_range(black_box(64), 16, cover))
        .reference("plain call", |()| cover(0..64))
        .reset(|()| covered.store(0, Relaxed))
        .run(|()| covered.load(Relaxed) == 64)?;
    Ok(())
}

pub fn idle(suite: &mut Suite) {
    const WATCH: Duration = Duration::from_millis(100);
    let workers_seconds = || {
        let mut nanoseconds = 0.0;
        for thread in std::fs::read_dir("/proc/self/task").ok()?.flatten() {
            let read = |name| std::fs::read_to_string(thread.path().join(name)).ok();
            if read("comm")?.starts_with("alpaka-") {
                nanoseconds += read("schedstat")?.split(' ').next()?.parse::<f64>().ok()?;
            }
        }
        Some(nanoseconds / 1e9)
    };
    if suite.wants("idle pool") {
        cpu::for_each_part(cpu::threads(), |part| _ = black_box(part));
        std::thread::sleep(WATCH / 10);
        let before = workers_seconds();
        std::thread::sleep(WATCH);
        let used = workers_seconds()
            .zip(before)
            .map(|(after, before)| after - before);
        let outcome =
            used.map(|used| (used == 0.0, format!("{} in {WATCH:?}", human_seconds(used))));
        suite.verdict("idle pool", "no processor time", outcome);
    }
}
