//! Non-blocking collectives.

use std::time::{Duration, Instant};
use std::{mem, thread};

use alpaka::{ErrorKind, Result};
use alpaka_collectives::prelude::*;
use alpaka_testkit::assert_error;

use crate::support::{on, on_three};

pub fn check_several_in_flight(world: &Communicator) -> Result<()> {
    let (me, size) = (world.rank(), world.size());
    let sum = world.start_allreduce(vec![me; 40_000], Sum);
    let told = world.start_broadcast(vec![me; 3].into_boxed_slice(), 1);
    let all = world.start_allgather(vec![me], vec![0; size]);
    let swapped = world.start_alltoall(vec![me; size], vec![0; size]);
    let most = world.start_reduce(vec![me], Max, 0);
    let own = world.start_reduce_scatter((0..size).collect::<Vec<_>>(), vec![0], Sum);
    let met = world.start_barrier();
    // Each rank waits in its own order, and one starts a blocking collective first.
    let early = (me == 0).then(|| world.allreduce_scalar(1, Sum));
    let ranks: Vec<usize> = (0..size).collect();
    let mut checks: Vec<Box<dyn FnOnce() -> Result<bool>>> = vec![
        Box::new(|| Ok(sum.wait()? == [ranks.iter().sum::<usize>(); 40_000])),
        Box::new(|| Ok(*told.wait()? == [1; 3])),
        Box::new(|| Ok(all.wait()?.1 == ranks && swapped.wait()?.1 == ranks)),
        Box::new(|| Ok(most.wait()? == [if me == 0 { size - 1 } else { me }])),
        Box::new(|| Ok(own.wait()?.1 == [me * size] && met.wait().is_ok())),
    ];
    checks.rotate_left(me % 5);
    for check in checks {
        assert!(check()?);
    }
    assert_eq!(
        early.unwrap_or_else(|| world.allreduce_scalar(1, Sum))?,
        size
    );
    Ok(())
}

#[test]
fn several_can_be_in_flight() {
    on_three(|world| check_several_in_flight(&world));
}

/// Rank 0 only looks at its handle, so another thread must do its part.
pub fn check_progress(world: &Communicator) -> Result<()> {
    // Long enough for the background thread to have gone to sleep before the second round.
    world.start_barrier().wait()?;
    thread::sleep(Duration::from_millis(100));
    let pending = world.start_allreduce(vec![1u32; 200_000], Sum);
    let start = Instant::now();
    while world.rank() == 0 && !pending.is_done() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "no progress in the background"
        );
        thread::sleep(Duration::from_millis(1));
    }
    assert!(pending.wait()? == [world.size() as u32; 200_000]);
    Ok(())
}

#[test]
fn they_make_progress_while_the_caller_computes() {
    on_three(|world| check_progress(&world));
}

fn pieces_of_one_buffer(queue: &Queue) {
    on(&[0, 0, 1], |world| {
        let queue = queue.device().queue()?;
        let mut whole = queue.zeros::<u32>(1000)?;
        queue.fill(&mut whole, world.rank() as u32)?;
        let pending: Vec<_> = whole
            .into_chunks(300)
            .into_iter()
            .map(|piece| world.start_allreduce(piece, Sum))
            .collect();
        let mut pieces = pending.into_iter().map(|pending| pending.wait());
        let mut whole = pieces.next().unwrap()?;
        pieces.try_for_each(|piece| whole.unsplit(&mut piece?))?;
        assert_eq!(queue.download(&whole)?, [3; 1000]);
        let scalar = world
            .start_allreduce(DeviceScalar::new(&queue, 2)?, Product)
            .wait()?;
        assert_eq!(scalar.get(&queue)?, 8);
        Ok(())
    });
}

alpaka_testkit::conformance!(pieces_of_one_buffer);

#[test]
fn a_forgotten_or_dropped_handle_is_harmless() {
    on_three(|world| {
        for last in [false, true] {
            let pending = world.start_allreduce(vec![1u8; 100_000], Sum);
            match world.rank() {
                0 => mem::forget(pending),
                1 => drop(pending),
                _ => assert!(pending.wait()? == [3; 100_000]),
            }
            if !last {
                assert_eq!(world.allreduce_scalar(1, Sum)?, 3);
            }
        }
        Ok(())
    });
}

#[test]
fn buffers_come_back_after_an_error() {
    on_three(|world| {
        let (buffer, result) = world
            .start_allreduce(vec![7; 1 + world.rank()], Sum)
            .wait_keeping();
        assert_error(result, ErrorKind::Mismatch, &["rank 2"]);
        assert_eq!(buffer, vec![7; 1 + world.rank()]);
        Ok(())
    });
}
