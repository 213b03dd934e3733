//! Queued work against drops, the host and other queues.
//!
//! The stand-in drivers run work only when something waits for it, so there a missing wait gives
//! wrong data every time.

use std::time::Duration;

use alpaka::prelude::*;
use alpaka::{ErrorKind::InvalidInput, Result};
use alpaka_testkit::{allocations_in, assert_error, conformance, devices};

use crate::counting;

fn a_source_dropped_during_its_upload_arrives(queue: &Queue) -> Result<()> {
    let other = queue.device().queue()?;
    for memory in MemoryKind::ALL {
        let source = Buffer::copy_of(queue, &counting(500), memory)?;
        let uploaded = queue.upload(&source)?;
        drop(source);
        // Likely the same memory again, overwritten as early as ordering allows.
        let reused = Buffer::copy_of(&other, &[7u32; 500], memory)?;
        assert_eq!(other.download(&reused)?, [7; 500]);
        assert_eq!(queue.download(&uploaded)?, counting(500));
    }
    let mut values = counting(500);
    let uploaded = queue.upload(&values)?;
    values.fill(0);
    assert_eq!(queue.download(&uploaded)?, counting(500));
    Ok(())
}

fn freed_memory_outlives_its_work(queue: &Queue) -> Result<()> {
    let mut source = queue.zeros(1000)?;
    queue.fill(&mut source, 3u32)?;
    let copy = queue.upload(&source)?;
    drop(source);
    queue.device().trim_pool();
    assert_eq!(queue.download(&copy)?, [3; 1000]);
    Ok(())
}

fn host_access_waits_for_writers_and_readers(queue: &Queue) -> Result<()> {
    for memory in [MemoryKind::Pinned, MemoryKind::Unified] {
        let mut shared = Buffer::<u32>::zeros_in(queue, 64, memory)?;
        queue.fill(&mut shared, 1)?;
        assert_eq!(shared.as_slice()?, [1; 64]);
        let before = queue.upload(&shared)?;
        shared.as_mut_slice()?.fill(2);
        let between = queue.upload(&shared)?;
        Queue::cpu()?.fill(&mut shared, 3)?;
        assert_eq!(
            (before.to_vec()?, between.to_vec()?),
            (vec![1; 64], vec![2; 64])
        );
    }
    Ok(())
}

fn two_queues_are_ordered_by_their_buffers(queue: &Queue) -> Result<()> {
    let other = queue.device().queue()?;
    let (mut shared, mut seen) = (queue.zeros::<u32>(64)?, queue.zeros::<u32>(64)?);
    queue.fill(&mut shared, 1)?;
    other.copy(&shared, &mut seen)?;
    queue.fill(&mut shared, 2)?;
    assert_eq!(queue.download(&shared)?, [2; 64]);
    assert_eq!(other.download(&seen)?, [1; 64]);
    queue.fill(&mut shared, 3)?;
    other.fill(shared.slice_mut(1..)?, 4)?;
    other.wait()?;
    assert_eq!(queue.download(shared.slice(..2)?)?, [3, 4]);
    Ok(())
}

/// Copies between random ranges on random queues, beside the same copies in a `Vec`.
fn any_mix_of_queues_equals_program_order(queue: &Queue) -> Result<()> {
    const LEN: usize = 2048;
    let queues = [
        queue.clone(),
        queue.device().queue()?,
        queue.device().queue()?,
    ];
    let mut expected = counting(LEN);
    let mut buffer = Buffer::copy_of(queue, &expected, MemoryKind::Unified)?;
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % below
    };
    for step in 1..=900 {
        let len = 1 + random(12);
        let [from, to] = [random(LEN - len), random(LEN - len)].map(|start| start..start + len);
        if let Ok([source, target]) = buffer.span_mut().disjoint([from.clone(), to.clone()]) {
            queues[random(3)].copy(source, target)?;
            expected.copy_within(from, to.start);
        }
        if step % 300 == 0 {
            assert_eq!(buffer.slice(to.clone())?.as_slice()?, &expected[to]);
        }
    }
    assert_eq!(queue.download(&buffer)?, expected);
    Ok(())
}

fn work_survives_its_queue_being_dropped_or_forgotten(queue: &Queue) -> Result<()> {
    let leave: [fn(Queue); 2] = [drop, std::mem::forget];
    for leave in leave {
        let (other, mut buffer) = (queue.device().queue()?, queue.zeros(16)?);
        other.fill(&mut buffer, 5u32)?;
        let event = other.record()?;
        leave(other);
        assert_eq!(queue.download(&buffer)?, [5; 16]);
        event.wait()?;
    }
    Ok(())
}

fn events_order_and_time_work(queue: &Queue) -> Result<()> {
    let (other, mut buffer) = (queue.device().queue()?, queue.zeros::<u32>(16)?);
    let start = queue.record()?;
    start.wait()?;
    std::thread::sleep(Duration::from_millis(5));
    queue.fill(&mut buffer, 1)?;
    let end = queue.record()?;
    other.wait_for(&end)?;
    other.wait()?;
    assert!(end.is_done()?);
    assert!(end.since(&start)? >= Duration::from_millis(4));
    assert_eq!(start.since(&end)?, Duration::ZERO);
    Ok(())
}

conformance!(
    a_source_dropped_during_its_upload_arrives,
    freed_memory_outlives_its_work,
    host_access_waits_for_writers_and_readers,
    two_queues_are_ordered_by_their_buffers,
    any_mix_of_queues_equals_program_order,
    work_survives_its_queue_being_dropped_or_forgotten,
    events_order_and_time_work,
);

fn memory_out_of_reach_is_an_error(queue: &Queue) -> Result<()> {
    let (device, host) = (queue.device().to_string(), Queue::cpu()?);
    let (mut on_device, mut on_host) = (queue.upload(&[1u32, 2])?, [0u32; 2]);
    assert_error(
        queue.fill(&mut on_host, 1),
        InvalidInput,
        &["host memory", &device, "upload"],
    );
    assert_error(
        host.fill(&mut on_device, 1),
        InvalidInput,
        &["device memory", &device],
    );
    assert_error(host.download(&on_device), InvalidInput, &[&device]);
    assert_error(on_device.as_slice(), InvalidInput, &["download"]);
    assert_error(on_device.as_mut_slice(), InvalidInput, &["download"]);
    assert_error(on_device.resize(&host, 9, 0), InvalidInput, &[&device]);
    assert_error(
        host.record()?.since(&queue.record()?),
        InvalidInput,
        &["clocks"],
    );
    let all = devices(queue.device().api())?.iter();
    for other in all.filter(|other| **other != queue.device() && other.kind().is_gpu()) {
        let (name, other) = (other.to_string(), other.queue()?);
        assert_error(
            other.fill(&mut on_device, 1),
            InvalidInput,
            &[&device, &name],
        );
        assert_error(other.upload(&on_device), InvalidInput, &[&device, &name]);
        let staged = Buffer::copy_of(queue, &on_device, MemoryKind::Pinned)?;
        assert_eq!(other.upload(&staged)?.to_vec()?, [1, 2]);
    }
    assert_eq!((on_device.to_vec()?, on_host), (vec![1, 2], [0, 0]));
    Ok(())
}

fn dropped_memory_is_pooled(queue: &Queue) -> Result<()> {
    // A size that no other test uses, and tries enough to outlast one that trims the pool.
    let address = || queue.zeros::<u8>(77_777).map(|buffer| buffer.as_ptr());
    let addresses = [address()?, address()?, address()?, address()?];
    assert!(addresses.windows(2).any(|pair| pair[0] == pair[1]));
    Ok(())
}

fn ordering_allocates_nothing_in_a_steady_state(queue: &Queue) -> Result<()> {
    let (x, mut y) = (queue.zeros::<u32>(8)?, queue.zeros::<u32>(8)?);
    let mut step = || queue.ordered(&[x.span().access(), y.span_mut().access()], |_| Ok(()));
    step()?;
    assert_eq!(
        allocations_in(|| (0..1000).try_for_each(|_| step()).expect("steps")),
        0
    );
    Ok(())
}

conformance!(
    devices: memory_out_of_reach_is_an_error,
    dropped_memory_is_pooled,
    ordering_allocates_nothing_in_a_steady_state,
);
