//! Raw handles. A second queue over our own stream plays the other library.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use alpaka::prelude::*;
use alpaka::{Error, ErrorKind::InvalidInput, Result};
use alpaka_testkit::{assert_error, conformance};

/// Has another library queue a fill of `span` on `queue`'s stream, and then calls `finish`.
fn foreign_fill(queue: &Queue, mut span: SpanMut<u32>, finish: fn() -> Result<()>) -> Result<()> {
    queue.ordered(&[span.access()], |raw| {
        let (device, start) = (queue.device(), span.as_mut_ptr());
        // SAFETY: the forgotten handles are never used again, and their work is declared above.
        let (theirs, mut alias) = unsafe {
            let alias = Buffer::from_raw_parts(device, span.memory(), start, span.len(), ())?;
            (Queue::from_raw_stream(device, raw.stream()?)?, alias)
        };
        theirs.fill(&mut alias, 8)?;
        // Dropping them would wait, which is what is under test.
        std::mem::forget((theirs, alias));
        finish()
    })
}

fn a_librarys_work_is_ordered_however_its_call_ends(queue: &Queue) -> Result<()> {
    let endings: [fn() -> Result<()>; 3] = [
        || Ok(()),
        || Err(Error::invalid_input("refused")),
        || panic!("on purpose"),
    ];
    for (finish, succeeds) in endings.into_iter().zip([true, false, false]) {
        let mut buffer = Buffer::<u32>::zeros_in(queue, 4, MemoryKind::Pinned)?;
        queue.wait()?;
        let call = AssertUnwindSafe(|| foreign_fill(queue, buffer.slice_mut(1..)?, finish));
        assert_eq!(matches!(catch_unwind(call), Ok(Ok(()))), succeeds);
        assert_eq!(buffer.as_slice()?, [0, 8, 8, 8]);
    }
    Ok(())
}

fn a_borrowed_stream_is_waited_for_and_left_alive(queue: &Queue) -> Result<()> {
    let mut buffer = queue.zeros::<u32>(4)?;
    let stream = queue.ordered(&[], |raw| raw.stream())?;
    // SAFETY: `queue` owns the stream, and outlives the borrower.
    let borrower = unsafe { Queue::from_raw_stream(queue.device(), stream)? };
    borrower.fill(&mut buffer, 1)?;
    drop(borrower);
    queue.fill(buffer.slice_mut(2..)?, 2)?;
    assert_eq!(queue.download(&buffer)?, [1, 1, 2, 2]);
    Ok(())
}

fn borrowed_memory_is_released_after_its_last_piece_and_work(queue: &Queue) -> Result<()> {
    let mut lender = Buffer::<u32>::zeros_in(queue, 4, MemoryKind::Pinned)?;
    let (start, owner) = (lender.as_mut_slice()?.as_mut_ptr(), Arc::new(()));
    // SAFETY: `lender` is left alone until both pieces are dropped.
    let mut head = unsafe {
        Buffer::from_raw_parts(
            queue.device(),
            MemoryKind::Pinned,
            start,
            4,
            Arc::clone(&owner),
        )?
    };
    let tail = head.split_off(3)?;
    queue.fill(&mut head, 6)?;
    drop(head);
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(tail);
    assert_eq!(Arc::strong_count(&owner), 1);
    assert_eq!(lender.as_slice()?, [6, 6, 6, 0]);
    Ok(())
}

conformance!(borrowed_memory_is_released_after_its_last_piece_and_work);
conformance!(
    devices: a_librarys_work_is_ordered_however_its_call_ends,
    a_borrowed_stream_is_waited_for_and_left_alive,
);

#[test]
fn bad_handles_are_refused() -> Result<()> {
    let host = Device::cpu()?;
    for address in [0, 2] {
        let start = std::ptr::without_provenance_mut::<u32>(address);
        // SAFETY: no element is claimed.
        let buffer = unsafe { Buffer::from_raw_parts(host, MemoryKind::Host, start, 0, ()) };
        assert_error(buffer, InvalidInput, &["null or not aligned to 4"]);
    }
    // SAFETY: the Cpu API never looks at a stream.
    let queue = unsafe { Queue::from_raw_stream(host, std::ptr::null_mut()) };
    assert_error(queue, InvalidInput, &["no streams"]);
    Ok(())
}
