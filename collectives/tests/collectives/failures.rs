//! A rank that leaves, panics or is late does not leave the others hanging.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use alpaka::Error;
use alpaka::ErrorKind::{Communication, InvalidInput, Timeout};
use alpaka_collectives::prelude::*;
use alpaka_testkit::{assert_error, in_child};

use crate::support::{on, on_three, placed};

/// A sum that panics on the rank that meets [`POISON`].
#[derive(Clone, Copy, Element)]
struct Faulty;

const POISON: u32 = u32::MAX;

#[device]
impl Operator<u32> for Faulty {
    const COMMUTATIVE: bool = true;

    fn identity(self) -> u32 {
        0
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        assert!(left != POISON, "a faulty operator");
        left + right
    }
}

#[test]
fn a_rank_that_returns_early_is_an_error_on_the_others() {
    on_three(|world| {
        if world.rank() != 1 {
            assert_error(
                world.barrier(),
                Communication,
                &["barrier", "left the communicator"],
            );
            assert_error(world.barrier(), Communication, &["failed earlier"]);
        }
        Ok(())
    });
    on_three(|world| {
        if world.rank() == 0 {
            assert_error(
                world.receive(&mut [0], 2, 0),
                Communication,
                &["receive", "rank 2"],
            );
        }
        Ok(())
    });
}

#[test]
fn the_first_cause_is_the_error_of_a_run() {
    let run = Communicator::run_in_process(3, |world| match world.rank() {
        2 => Err(Error::invalid_input("no such file")),
        _ => world.barrier(),
    });
    assert_error(run, InvalidInput, &["no such file"]);
}

#[test]
fn a_panic_in_an_operator_takes_its_rank_out() {
    for (nodes, allocated, blocking) in [
        ([0; 3], false, true),
        ([0; 3], true, true),
        ([0, 1, 2], false, true),
        ([0, 0, 1], true, false),
    ] {
        // The rank that panicked lives on, with its communicator, until the others have noticed.
        let (noticed, panics) = (Barrier::new(3), AtomicUsize::new(0));
        on(&nodes, |world| {
            let (operator, mut shared, mut plain) =
                (Faulty, world.allocate::<u32>(200_000)?, vec![1u32; 200_000]);
            if world.rank() == 0 {
                (shared[0], plain[0]) = (POISON, POISON);
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| match (allocated, blocking) {
                (false, _) => world.allreduce_in_place(&mut plain, operator),
                (_, true) => world.allreduce_in_place(&mut shared, operator),
                _ => world.start_allreduce(shared, operator).wait().map(drop),
            }));
            panics.fetch_add(outcome.is_err().into(), Relaxed);
            assert_error(
                outcome.unwrap_or_else(|_| world.barrier()),
                Communication,
                &[],
            );
            noticed.wait();
            Ok(())
        });
        assert_eq!(panics.into_inner(), 1);
    }
}

#[test]
fn a_panic_with_a_collective_in_flight_does_not_wait_for_it() {
    let unwound = Barrier::new(2);
    on(&[0, 0], |world| {
        if world.rank() == 0 {
            let unwinds = catch_unwind(AssertUnwindSafe(|| {
                let _pending = world.start_allreduce(vec![1], Sum);
                panic!("while the other rank is busy");
            }));
            assert!(unwinds.is_err());
        }
        unwound.wait();
        assert_error(
            world.barrier().and_then(|()| world.barrier()),
            Communication,
            &[],
        );
        Ok(())
    });
}

#[test]
fn a_time_limit_names_who_is_missing() {
    for nodes in [[0; 3], [0, 0, 1]] {
        let (mut options, gave_up) = (placed(&nodes), Barrier::new(3));
        options.timeout = Some(Duration::from_secs(1));
        let errors = Communicator::run_in_process_with(3, options, |world| {
            let outcome = (world.rank() != 2).then(|| world.barrier());
            gave_up.wait();
            Ok(outcome.map(Result::unwrap_err))
        });
        let errors: Vec<Error> = errors.unwrap().into_iter().flatten().collect();
        assert!(
            errors.iter().any(|error| error.kind() == Timeout),
            "{errors:?}"
        );
        assert!(
            nodes[2] == 1
                || errors
                    .iter()
                    .any(|error| error.to_string().contains("for rank 2")),
            "{errors:?}"
        );
    }
}

#[test]
fn a_long_wait_sleeps_and_logs_who_is_missing() {
    let cpu_ticks = || {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap_or_default();
        stat.rsplit(')')
            .next()
            .unwrap()
            .split(' ')
            .skip(12)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let log = in_child(&[("ALPAKA_LOG", "info")], || {
        Communicator::run_in_process(3, |world| {
            if world.rank() == 2 {
                std::thread::sleep(Duration::from_millis(5500));
            }
            world.barrier()?;
            assert!(
                cpu_ticks() < 100,
                "a waiting rank used over a second of processor time"
            );
            world.allreduce_in_place(&mut vec![0u8; 1 << 16], Sum)
        })
        .unwrap();
    });
    for part in [
        "barrier on rank 0 has waited",
        "for rank 2",
        "1 node(s): ranks 0-2",
        "allreduce of 65536 bytes runs as a pipelined",
    ] {
        assert!(log.contains(part), "no {part:?} in {log}");
    }
}
