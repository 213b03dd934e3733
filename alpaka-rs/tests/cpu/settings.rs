//! `ALPAKA_THREADS`, `ALPAKA_SIMD`, and their counterparts in code.

use alpaka::ErrorKind;
use alpaka::cpu::{self, SimdLevel};
use alpaka_testkit::{assert_error, in_child};

#[test]
fn variables_ignore_case_and_spaces_and_code_overrides_them() {
    in_child(
        &[("ALPAKA_THREADS", " 3 "), ("ALPAKA_SIMD", " BaseLine")],
        || {
            cpu::init().unwrap();
            assert_eq!(
                (cpu::threads(), cpu::simd_level(), cpu::simd_bytes()),
                (3, SimdLevel::Baseline, 16)
            );
            cpu::set_threads(7).unwrap();
            assert_eq!(cpu::threads(), 7);
            for level in SimdLevel::supported() {
                cpu::set_simd_level(level).unwrap();
                assert_eq!(cpu::vectorized(cpu::simd_level), level);
                let mut copy = [0u8; 1000];
                cpu::copy_streaming(&[level as u8; 1000], &mut copy);
                assert_eq!(copy, [level as u8; 1000]);
            }
        },
    );
}

#[test]
fn a_bad_value_is_an_error_that_lists_the_good_ones() {
    for (name, value, good) in [
        ("ALPAKA_THREADS", "0", "1 to 1024"),
        ("ALPAKA_THREADS", "many", "auto"),
        ("ALPAKA_THREADS", "99999", "1 to 1024"),
        ("ALPAKA_SIMD", "mmx", "baseline, avx2, avx512"),
    ] {
        in_child(&[(name, value)], || {
            assert_error(cpu::init(), ErrorKind::Setting, &[name, value, good]);
        });
    }
    assert_eq!(cpu::set_threads(0).unwrap_err().kind(), ErrorKind::Setting);
}

#[test]
fn a_level_that_the_processor_lacks_is_refused() {
    in_child(&[("ALPAKA_SIMD", "avx512")], || {
        let has_it = SimdLevel::supported().any(|level| level == SimdLevel::Avx512);
        assert_eq!(cpu::init().is_ok(), has_it);
        assert_eq!(cpu::set_simd_level(SimdLevel::Avx512).is_ok(), has_it);
        assert_eq!(Some(cpu::simd_level()), SimdLevel::supported().next_back());
    });
}

#[test]
fn ranks_share_the_processors_and_the_log_says_so() {
    let log = in_child(
        &[
            ("OMPI_COMM_WORLD_LOCAL_SIZE", "4096"),
            ("ALPAKA_LOG", "info"),
            ("ALPAKA_THREADS", "auto"),
        ],
        || {
            alpaka::log::init().unwrap();
            assert_eq!(cpu::threads(), 1);
        },
    );
    assert!(
        log.contains("1 thread") && log.contains("4096 ranks on this node"),
        "{log}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_rank_bound_to_one_core_has_one_thread_and_the_log_says_why() {
    let log = in_child(
        &[
            ("MPI_LOCALNRANKS", "2"),
            ("ALPAKA_LOG", "info"),
            ("ALPAKA_THREADS", "auto"),
        ],
        || {
            // SAFETY: an all-zero set is valid, and the calls get its true size.
            unsafe {
                let mut set = std::mem::zeroed();
                libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
                assert_eq!(
                    libc::sched_setaffinity(libc::getpid(), size_of_val(&set), &set),
                    0
                );
            }
            alpaka::log::init().unwrap();
            assert_eq!(cpu::threads(), 1);
        },
    );
    assert!(
        log.contains("1 thread(s): the affinity mask allows 1 processor"),
        "{log}"
    );
}
