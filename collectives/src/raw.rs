//! Collectives over untyped host memory, for a layer that stands in for MPI's C interface.
//!
//! Each call takes `serve`. If any rank passes false, all get [`Outcome::Declined`] before any
//! buffer is read or written, whatever else they disagree on.

use std::slice;

use alpaka::{Result, Span, SpanMut};

use crate::Communicator;
pub use crate::compression::Contents;
pub use crate::engine::Outcome;
use crate::engine::{Call, Source};
use crate::header::Kind;
pub use crate::reduction::Reduction;

/// # Safety
///
/// Unless `len` is 0, `start` is valid for writing `len` bytes for `'a`.
unsafe fn span_mut<'a>(start: *mut u8, len: usize) -> SpanMut<'a, u8> {
    if len == 0 {
        return SpanMut::from(&mut []);
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(start, len) }.into()
}

/// # Safety
///
/// Unless `len` is 0, `start` is valid for reading `len` bytes for `'a`.
unsafe fn span<'a>(start: *const u8, len: usize) -> Span<'a, u8> {
    if len == 0 {
        return Span::from(&[]);
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start, len) }.into()
}

/// Reduces `count` elements to the rank `root`, or to all ranks if that is `None`.
///
/// # Safety
///
/// If `serve` is true, `send` points to `count` elements of the reduction's type, and on a rank
/// that gets the result `receive` has room for as many. The two are equal or do not overlap.
pub unsafe fn reduce(
    communicator: &Communicator,
    (send, receive): (*const u8, *mut u8),
    count: usize,
    (reduction, contents): (Reduction, Contents),
    root: Option<usize>,
    serve: bool,
) -> Result<Outcome> {
    let kind = if root.is_some() {
        Kind::Reduce
    } else {
        Kind::Allreduce
    };
    let mut call = Call::new::<u8>(kind, count)
        .rooted(root.unwrap_or(0), communicator.size())
        .combining(reduction);
    (call.element, call.declined) = (reduction.element, !serve);
    call.contents = contents;
    let len = if serve { call.longest() } else { 0 };
    let receives = root.is_none_or(|root| root == communicator.rank());
    // SAFETY: the caller's promise.
    unsafe {
        call.receive = span_mut(receive, if receives { len } else { 0 });
        call.send = if receives && send == receive {
            Source::Within(0..len)
        } else {
            Source::Apart(span(send, len))
        };
    }
    communicator.run_or_decline(&mut call)
}

/// Gives every rank the `len` bytes of the rank `root`.
///
/// # Safety
///
/// If `serve` is true, `data` is valid for `len` bytes of `contents`, for writing. On the root
/// it is only read, unless it holds floats and the communicator has an error bound.
pub unsafe fn broadcast(
    communicator: &Communicator,
    (data, len): (*mut u8, usize),
    contents: Contents,
    root: usize,
    serve: bool,
) -> Result<Outcome> {
    // SAFETY: the caller's promise.
    let data = unsafe { span_mut(data, if serve { len } else { 0 }) };
    communicator.run_or_decline(&mut Call {
        declined: !serve,
        contents,
        ..communicator.broadcast_call(data, root)
    })
}

/// A communicator of the ranks of `comm`, all of which call this.
///
/// # Safety
///
/// `comm` is a live intra-communicator. The program uses and drops the result only when and where
/// its MPI thread level lets it call MPI, and below `MPI_THREAD_MULTIPLE` starts nothing
/// non-blocking on it.
#[cfg(feature = "mpi")]
pub unsafe fn communicator(
    comm: mpi::ffi::MPI_Comm,
    options: Result<crate::Options>,
) -> Result<Communicator> {
    // SAFETY: the caller's promise.
    Communicator::over(
        Box::new(unsafe { crate::transport::mpi::Mpi::duplicate(comm, true) }?),
        options,
    )
}

#[cfg(feature = "mpi")]
pub use crate::transport::mpi::{IN_PLACE, never_copy};
