//! How the workers behave. Each test has a pool to itself.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::Duration;

use alpaka::cpu;
use alpaka_testkit::{CountingAllocator, allocations_in, in_child};

use crate::meet;

const FOUR: &[(&str, &str)] = &[("ALPAKA_THREADS", "4")];

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Which thread runs each of four parts, when all four run at once.
fn owners() -> [Option<ThreadId>; 4] {
    let (owners, arrived) = (Mutex::new([None; 4]), AtomicUsize::new(0));
    cpu::for_each_part(4, |part| {
        meet(&arrived, 4);
        owners.lock().unwrap()[part] = Some(thread::current().id());
    });
    owners.into_inner().unwrap()
}

#[test]
fn a_part_stays_on_its_thread_and_the_caller_works_too() {
    in_child(FOUR, || {
        let first = owners();
        assert_eq!(first[0], Some(thread::current().id()));
        for pause in [0, 0, 5, 0, 5] {
            thread::sleep(Duration::from_millis(pause));
            assert_eq!(owners(), first);
        }
    });
}

#[test]
fn workers_are_rayons() {
    in_child(FOUR, || {
        let arrived = AtomicUsize::new(0);
        cpu::for_each_part(4, |part| {
            meet(&arrived, 4);
            assert_eq!(rayon::current_thread_index().is_some(), part > 0);
        });
    });
}

#[test]
fn a_launch_does_not_wait_for_workers_that_are_held_up() {
    in_child(FOUR, || {
        let (arrived, released) = (AtomicUsize::new(0), AtomicUsize::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                cpu::for_each_part(4, |_| {
                    [&arrived, &released]
                        .into_iter()
                        .for_each(|gate| meet(gate, 5))
                })
            });
            meet(&arrived, 5);
            let caller = thread::current().id();
            cpu::for_each_part(4, |_| assert_eq!(thread::current().id(), caller));
            meet(&released, 5);
        });
    });
}

#[test]
fn the_rest_of_a_stalled_threads_share_is_taken_over() {
    in_child(FOUR, || {
        let done = AtomicUsize::new(0);
        cpu::for_each_range(1280, 1, |range| {
            // The first piece lasts until all the others are done, and is far less than a quarter.
            while range.start == 0 && done.load(SeqCst) + range.len() < 1280 {
                assert!(range.len() <= 10);
                thread::yield_now();
            }
            done.fetch_add(range.len(), SeqCst);
        });
    });
}

#[test]
fn a_panic_reaches_the_caller_after_the_other_parts_end() {
    in_child(FOUR, || {
        for failing in 0..4 {
            let (arrived, ended) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let launch = || {
                cpu::for_each_part(4, |part| {
                    meet(&arrived, 4);
                    if part == failing {
                        std::panic::resume_unwind(Box::new(part));
                    }
                    thread::sleep(Duration::from_millis(5));
                    ended.fetch_add(1, SeqCst);
                });
            };
            let payload = std::panic::catch_unwind(launch).unwrap_err();
            assert_eq!(
                (payload.downcast_ref(), ended.into_inner()),
                (Some(&failing), 3)
            );
        }
    });
}

#[test]
fn launches_allocate_nothing_even_after_the_workers_slept() {
    in_child(FOUR, || {
        owners();
        let ran = AtomicBool::new(false);
        let allocations = allocations_in(|| {
            for len in [1, 100, 1 << 30].into_iter().cycle().take(60) {
                cpu::for_each_range(len, 8, |_| ran.store(true, SeqCst));
                owners();
                thread::sleep(Duration::from_millis(1));
            }
        });
        assert_eq!(allocations, 0);
        assert!(ran.into_inner());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_pool_is_never_scheduled() {
    in_child(FOUR, || {
        let switches = || {
            let threads = std::fs::read_dir("/proc/self/task").unwrap();
            let all = threads.map(|thread| {
                std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap()
            });
            let workers =
                all.filter(|status| status.contains("alpaka-") && status.contains("sleeping"));
            workers
                .map(|status| status[status.find("voluntary_ctxt").unwrap()..].to_owned())
                .collect::<Vec<_>>()
        };
        owners();
        let stays_asleep = |_| {
            let before = switches();
            thread::sleep(Duration::from_millis(200));
            before.len() == 3 && switches() == before
        };
        assert!((0..100).any(stays_asleep));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn no_worker_stays_pinned() {
    in_child(FOUR, || {
        let allowed = || thread::available_parallelism().unwrap();
        let (whole, restored) = (allowed(), [const { AtomicBool::new(false) }; 4]);
        owners();
        // A worker is kept off its launcher's processor only from a wake-up until it next looks for work.
        for _ in 0..100 {
            thread::sleep(Duration::from_millis(2));
            let arrived = AtomicUsize::new(0);
            cpu::for_each_part(4, |part| {
                meet(&arrived, 4);
                restored[part].fetch_or(allowed() == whole, SeqCst);
            });
        }
        assert!(restored.iter().all(|restored| restored.load(SeqCst)));
    });
}
