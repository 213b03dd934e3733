//! Every index is covered once, whoever launches and whatever else goes on.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use alpaka::cpu;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rayon::prelude::*;

/// Launches with a task that takes at least `pause`, and checks the ranges that it got.
fn check_cover(len: usize, granule: usize, pause: Duration) {
    cpu::set_threads(5).unwrap();
    let ranges = Mutex::new(Vec::new());
    cpu::for_each_range(len, granule, |range| {
        std::thread::sleep(pause);
        ranges.lock().unwrap().push(range);
    });
    let mut ranges = ranges.into_inner().unwrap();
    ranges.sort_by_key(|range| range.start);
    let mut next = 0;
    for range in ranges {
        assert!(
            range.start == next && range.end > next,
            "{range:?} after {next}"
        );
        assert_eq!(range.start % granule.max(1), 0);
        next = range.end;
    }
    assert_eq!(next, len);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn ranges_tile_the_length(len in 0..5000usize, granule in 0..300usize, slow in prop::bool::weighted(0.1)) {
        check_cover(len, granule, Duration::from_micros(if slow { 50 } else { 0 }));
    }

    #[test]
    fn every_part_runs_once(parts in 0..40usize) {
        cpu::set_threads(5).unwrap();
        let runs: Vec<AtomicU8> = (0..parts).map(|_| AtomicU8::new(0)).collect();
        cpu::for_each_part(parts, |part| _ = runs[part].fetch_add(1, Relaxed));
        prop_assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
    }

    #[test]
    fn a_streaming_copy_writes_its_target_and_nothing_else(len in 0..700usize, from in 0..64usize, to in 0..64usize) {
        let source: Vec<u8> = (0..800).map(|i| (i % 251) as u8).collect();
        let (mut got, mut expected) = (vec![255; 800], vec![255; 800]);
        cpu::copy_streaming(&source[from..][..len], &mut got[to..][..len]);
        expected[to..][..len].copy_from_slice(&source[from..][..len]);
        prop_assert_eq!(got, expected);
    }
}

#[test]
fn the_largest_lengths_do_not_overflow() {
    for granule in [1, 4096, usize::MAX / 2, usize::MAX - 1, usize::MAX] {
        check_cover(usize::MAX, granule, Duration::ZERO);
    }
}

#[test]
fn launches_work_inside_rayon_jobs_and_around_them() {
    (0..64usize)
        .into_par_iter()
        .for_each(|len| check_cover(100 * len, 8, Duration::from_micros(10)));
    cpu::for_each_part(5, |part| {
        assert_eq!(
            (0..=part).into_par_iter().sum::<usize>(),
            part * (part + 1) / 2
        )
    });
}

#[test]
fn launches_nest_and_run_from_several_threads_at_once() {
    cpu::set_threads(5).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..50).for_each(|len| {
                    cpu::for_each_part(3, |part| check_cover(len + part, 2, Duration::ZERO))
                })
            });
        }
    });
}
