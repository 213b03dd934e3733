//! Host tasks, and what they let a test see: which work has run, and where a failure surfaces.

use std::panic::resume_unwind;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use alpaka::prelude::*;
use alpaka::{Error, ErrorKind, Result};
use alpaka_testkit::{assert_error, conformance, in_child};

/// Queues `task` as work that writes `span`.
fn task_on(
    queue: &Queue,
    span: SpanMut<u32>,
    task: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<()> {
    // SAFETY: no task in this file touches a device.
    queue.ordered(&[span.access()], |_| unsafe { queue.host_task(task) })
}

fn fail_on(queue: &Queue, buffer: &mut Buffer<u32>, message: &'static str) -> Result<()> {
    task_on(queue, buffer.span_mut(), move || {
        Err(Error::invalid_input(message))
    })
}

/// Stalls `queue` until something is sent. A wait for it before then ends in an error.
fn stall_on(queue: &Queue, span: SpanMut<u32>) -> Result<Sender<()>> {
    let (release, released) = channel();
    task_on(queue, span, move || {
        (released.recv_timeout(Duration::from_secs(20)))
            .map_err(|_| Error::new(ErrorKind::Timeout, "something waited for stalled work"))
    })?;
    Ok(release)
}

fn a_task_sees_earlier_work_and_feeds_later_work(queue: &Queue) -> Result<()> {
    let mut pinned = Buffer::<u32>::zeros_in(queue, 2, MemoryKind::Pinned)?;
    queue.fill(&mut pinned, 20)?;
    let address = pinned.span_mut().as_mut_ptr().expose_provenance();
    task_on(queue, pinned.span_mut(), move || {
        // SAFETY: the task is declared as writing this pinned memory.
        unsafe { *std::ptr::with_exposed_provenance_mut::<u32>(address) += 1 };
        Ok(())
    })?;
    assert_eq!(queue.upload(&pinned)?.to_vec()?, [21, 20]);
    Ok(())
}

fn the_first_failure_is_reported_once(queue: &Queue) -> Result<()> {
    let mut buffer = queue.zeros(1)?;
    let outcome = fail_on(queue, &mut buffer, "first")
        .and_then(|()| fail_on(queue, &mut buffer, "second"))
        .and_then(|()| queue.wait());
    assert_error(outcome, ErrorKind::InvalidInput, &["first"]);
    queue.wait()?;
    let outcome = task_on(queue, buffer.span_mut(), || {
        resume_unwind(Box::new("on purpose"))
    });
    assert_error(
        outcome.and_then(|()| queue.wait()),
        ErrorKind::Kernel,
        &["on purpose"],
    );
    assert_eq!(queue.download(&buffer)?, [0]);
    Ok(())
}

conformance!(
    a_task_sees_earlier_work_and_feeds_later_work,
    the_first_failure_is_reported_once
);

fn a_failure_reaches_whoever_reads_its_results(queue: &Queue) -> Result<()> {
    let kind = ErrorKind::InvalidInput;
    let mut buffer = Buffer::zeros_in(queue, 1, MemoryKind::Unified)?;
    fail_on(queue, &mut buffer, "host")?;
    assert_error(buffer.as_slice(), kind, &["host"]);

    let other = queue.device().queue()?;
    fail_on(&other, &mut buffer, "both queues")?;
    assert_error(queue.download(&buffer), kind, &["both queues"]);
    assert_error(other.wait(), kind, &["both queues"]);

    fail_on(&other, &mut buffer, "dropped")?;
    drop(other);
    assert_error(queue.download(&buffer), kind, &["dropped"]);
    assert_eq!(queue.download(&buffer)?, [0]);
    Ok(())
}

fn stalled_work_holds_back_only_what_it_touches(queue: &Queue) {
    let check = || -> Result<()> {
        let other = queue.device().queue()?;
        let mut head = Buffer::zeros_in(queue, 6, MemoryKind::Pinned)?;
        let (mut tail, doomed) = (head.split_off(4)?, queue.zeros::<u32>(1)?);
        queue.fill(head.slice_mut(2..)?, 1)?;
        queue.record()?.wait()?;

        let release = stall_on(queue, head.slice_mut(..2)?)?;
        queue.copy(&doomed, head.slice_mut(..1)?)?;
        drop(doomed);
        assert_eq!(head.slice(2..)?.as_slice()?, [1, 1]);
        other.fill(head.slice_mut(3..)?, 2)?;
        other.copy(head.slice(2..)?, &mut tail)?;
        assert_eq!(tail.as_slice()?, [1, 2]);

        let _ = release.send(());
        queue.wait()
    };
    // Alone, because another test that frees memory would wait for the whole device.
    in_child(&[], || check().expect("nothing waits"));
}

conformance!(
    devices: a_failure_reaches_whoever_reads_its_results,
    stalled_work_holds_back_only_what_it_touches,
);
