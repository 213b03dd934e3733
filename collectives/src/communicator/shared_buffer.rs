//! Host buffers that the other ranks of the node can reach.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, slice};

use alpaka::{Element, Error, ErrorKind, Result, Span, SpanMut};

use super::Communicator;
use crate::header::Kind;
use crate::node::segment::Segment;
use crate::topology::name_ranks;

const PAGE: usize = 4096;

/// Host memory from [`Communicator::allocate`], which that communicator reduces where it lies.
///
/// It dereferences to a slice, and any part of it counts too. Other ranks touch it only during a
/// collective that it was passed to.
pub struct SharedBuffer<T> {
    _segment: Arc<Segment>,
    start: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its part of the segment, as a `Vec` owns its elements.
unsafe impl<T: Send> Send for SharedBuffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for SharedBuffer<T> {}

impl Communicator {
    /// `len` zeros that [`allreduce`](Self::allreduce) reads and writes with no staging copy. So does a
    /// reduce-scatter on one node.
    ///
    /// All ranks call this together. Their lengths may differ.
    pub fn allocate<T: Element>(&self, len: usize) -> Result<SharedBuffer<T>> {
        const {
            assert!(
                align_of::<T>() <= PAGE,
                "shared buffers are aligned to 4096 bytes"
            )
        };
        let bytes = len.saturating_mul(size_of::<T>());
        let (segment, offset) = self.allocate_bytes(bytes)?;
        let start = segment.bytes().part(offset, bytes).as_ptr();
        // Touching the pages here puts them in this rank's own NUMA node.
        // SAFETY: this part of the segment is this rank's alone.
        unsafe { start.write_bytes(0, bytes) };
        Ok(SharedBuffer {
            _segment: segment,
            start: NonNull::new(start.cast()).expect("a mapping"),
            len,
        })
    }

    /// A segment for the node, and the offset of this rank's part.
    fn allocate_bytes(&self, bytes: usize) -> Result<(Arc<Segment>, usize)> {
        let link = &self.shared.link;
        let (near, place) = (
            link.topology.neighbours(link.rank),
            link.topology.place_of(link.rank),
        );
        self.shared.with_engine(|engine| {
            let lengths = engine.share(Kind::Allocate, bytes, |call| call)?;
            let pages = |ranks: &[usize]| {
                let total = ranks.iter().fold(0usize, |sum, &rank| {
                    sum.saturating_add(lengths[rank].div_ceil(PAGE))
                });
                total.saturating_mul(PAGE)
            };
            let (segment, opened) = engine.share_segment(Kind::Allocate, near, pages(near))?;
            let failed: Vec<usize> = (0..link.size).filter(|&rank| !opened[rank]).collect();
            match segment {
                Ok(segment) if failed.is_empty() => {
                    engine.state.allocations.add(&segment);
                    Ok((segment, pages(&near[..place])))
                }
                segment => {
                    let cause = segment
                        .err()
                        .map_or(String::new(), |error| format!(": {error}"));
                    let (len, ranks) = (lengths[failed[0]], name_ranks(&failed));
                    let message = format!(
                        "cannot allocate {len} bytes of shared memory a rank on {ranks}{cause}"
                    );
                    Err(Error::new(ErrorKind::OutOfMemory, message))
                }
            }
        })
    }
}

impl<T> Deref for SharedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are valid, and other ranks write them only under a `&mut`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for SharedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and other ranks read them only under a borrow.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<'a, T> From<&'a SharedBuffer<T>> for Span<'a, T> {
    fn from(buffer: &'a SharedBuffer<T>) -> Self {
        buffer[..].into()
    }
}

impl<'a, T> From<&'a mut SharedBuffer<T>> for SpanMut<'a, T> {
    fn from(buffer: &'a mut SharedBuffer<T>) -> Self {
        (&mut buffer[..]).into()
    }
}

impl<T: fmt::Debug> fmt::Debug for SharedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}
