//! What collectives take from the heap and from the system, over time.

use std::time::Duration;
use std::{fs, thread};

use alpaka::Result;
use alpaka_collectives::prelude::*;
use alpaka_testkit::{allocations_in, in_child};

use crate::support::{on, random};

/// A number of KiB from this process's status, or 0 where there is no `/proc`.
pub fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    value.map_or(0, |value| value.parse().unwrap())
}

fn entries(folder: &str) -> usize {
    fs::read_dir(folder).map_or(0, Iterator::count)
}

pub fn check_no_allocation(world: &Communicator) -> Result<()> {
    let (me, size) = (world.rank(), world.size());
    let (counts, mut shared) = (vec![2; size], world.allocate::<f32>(20_000)?);
    let (data, mut out) = (vec![1.0f32; 5000 * size], vec![0.0; 5000 * size]);
    let mut owned = Some(vec![0u8; 100]);
    let mut round = || -> Result<()> {
        for len in [1, 5000] {
            let (data, out) = (&data[..len * size], &mut out[..len * size]);
            world.allreduce(data, &mut *out, Sum)?;
            world.reduce_in_place(&mut *out, Max, 0)?;
            world.broadcast(&mut *out, 1)?;
            world.reduce_scatter(data, &mut out[..len], Sum)?;
            world.allgather(&data[..len], &mut *out)?;
            world.alltoall(data, &mut *out)?;
            world.inclusive_scan(data, &mut *out, Sum)?;
        }
        world.alltoallv(&data[..2 * size], &counts, &mut out[..2 * size], &counts)?;
        world.allreduce_in_place(&mut shared, Max)?;
        let (first, second) = out.split_at_mut(3);
        world.allreduce_many(&mut [first.into(), second.into()], Max)?;
        owned = Some(world.start_allreduce(owned.take().unwrap(), Max).wait()?);
        world.send_receive(&[me], (me + 1) % size, &mut [0], (me + size - 1) % size, 0)?;
        world.barrier()
    };
    // Pools grow to the deepest backlog so far, so the count is that of the best of a few rounds.
    let counts: Vec<usize> = (0..8)
        .map(|_| allocations_in(|| round().unwrap()))
        .collect();
    assert_eq!(counts.iter().min(), Some(&0), "{counts:?}");
    Ok(())
}

#[test]
fn a_steady_state_does_not_allocate() {
    for nodes in [&[0, 0][..], &[0, 0, 0], &[0, 1, 1]] {
        on(nodes, |world| check_no_allocation(&world));
    }
}

#[test]
fn staging_is_under_four_mebibytes_a_rank() {
    const LEN: usize = 12 << 20;
    in_child(&[], || {
        on(&[0, 0, 0, 1], |world| {
            let mut data = vec![1u64; LEN / 8];
            world.barrier()?;
            let before = status("VmRSS:");
            world.barrier()?;
            world.allreduce_in_place(&mut data, Sum)?;
            world.broadcast(&mut data, 1)?;
            world.alltoall_in_place(&mut data)?;
            match world.rank() % 2 {
                0 => world.send(&data, world.rank() + 1, 0)?,
                _ => drop(world.receive(&mut data, world.rank() - 1, 0)?),
            }
            let grown = status("VmHWM:").saturating_sub(before);
            assert!(
                grown <= world.size() * 4096,
                "{grown} KiB for {} ranks",
                world.size()
            );
            world.barrier()
        });
    });
}

/// Runs `step` `count` times, and checks that the last nine tenths take nothing more.
pub fn check_flat(
    world: &Communicator,
    count: usize,
    mut step: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let mut usage = Vec::new();
    for range in [0..count / 10, count / 10..count] {
        range.into_iter().try_for_each(&mut step)?;
        world.barrier()?;
        usage.push([
            status("VmRSS:"),
            entries("/proc/self/fd"),
            entries("/proc/self/task"),
        ]);
        world.barrier()?;
    }
    let slack = [2048, 2 * world.size(), world.size()];
    assert!(
        (0..3).all(|at| usage[1][at] <= usage[0][at] + slack[at]),
        "KiB, files and threads: {usage:?}"
    );
    Ok(())
}

pub fn check_many_communicators(world: &Communicator, count: usize) -> Result<()> {
    check_flat(world, count, |index| {
        let copy = world.duplicate()?;
        let sum = if index % 100 == 0 {
            copy.start_allreduce(vec![1], Sum).wait()?[0]
        } else {
            copy.allreduce_scalar(1, Sum)?
        };
        assert_eq!(sum, world.size());
        Ok(())
    })
}

#[test]
fn ten_thousand_communicators_leak_nothing() {
    in_child(&[], || {
        on(&[0, 0], |world| check_many_communicators(&world, 10_000))
    });
}

/// Mixed collectives, with a rank now and then held up at random.
pub fn check_soak(world: &Communicator, count: usize) -> Result<()> {
    let (me, size) = (world.rank(), world.size());
    check_flat(world, count, |index| {
        if random(me as u64, index).is_multiple_of(500) {
            thread::sleep(Duration::from_micros(random(9, index) % 1000));
        }
        let len = if index % 250 == 0 {
            9000
        } else {
            random(1, index) as usize % 6
        } * size;
        let (root, mut data) = (index % size, vec![index + me; len]);
        let (total, operation) = (size * index + size * (size - 1) / 2, random(2, index) % 8);
        match operation {
            0 => world.allreduce_in_place(&mut data, Sum)?,
            1 => data = world.start_allreduce(data, Sum).wait()?,
            2 => world.reduce_in_place(&mut data, Sum, root)?,
            3 => world.broadcast(&mut data, root)?,
            4 => world.allgather_in_place(&mut data)?,
            5 => world.alltoall_in_place(&mut data)?,
            6 => world.inclusive_scan_in_place(&mut data, Min)?,
            _ => world.barrier()?,
        }
        let wanted = |at| match operation {
            0 | 1 => total,
            2 if me == root => total,
            3 => index + root,
            4 | 5 => index + at / (len / size),
            6 => index,
            _ => index + me,
        };
        assert!(
            data.iter()
                .enumerate()
                .all(|(at, &value)| value == wanted(at)),
            "call {index}"
        );
        Ok(())
    })
}

#[test]
fn a_hundred_thousand_mixed_collectives_keep_memory_flat() {
    in_child(&[], || on(&[0, 0, 1], |world| check_soak(&world, 100_000)));
}
