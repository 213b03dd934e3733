//! What every rank tells the others at the start of every collective.

use std::hash::{Hash, Hasher};

use crate::bytes::Record;

/// The collectives, as ranks name them to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub(crate) enum Kind {
    Allreduce,
    Reduce,
    ReduceScatter,
    InclusiveScan,
    ExclusiveScan,
    Broadcast,
    Barrier,
    Allgather,
    Allgatherv,
    Gather,
    Scatter,
    Alltoall,
    Alltoallv,
    Create,
    Split,
    Allocate,
    Neighbours,
    /// The exchange of descriptions that follows a failed check.
    Explain,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allreduce => "allreduce",
            Self::Reduce => "reduce",
            Self::ReduceScatter => "reduce_scatter",
            Self::InclusiveScan => "inclusive_scan",
            Self::ExclusiveScan => "exclusive_scan",
            Self::Broadcast => "broadcast",
            Self::Barrier => "barrier",
            Self::Allgather => "allgather",
            Self::Allgatherv => "allgatherv",
            Self::Gather => "gather",
            Self::Scatter => "scatter",
            Self::Alltoall => "alltoall",
            Self::Alltoallv => "alltoallv",
            Self::Create => "the making of a communicator",
            Self::Split => "split",
            Self::Allocate => "allocate",
            Self::Neighbours => "the making of a neighbour exchange",
            Self::Explain => "an error report",
        }
    }
}

bitflags::bitflags! {
    /// A rank's own circumstances. The union over all ranks is the verdict on a call.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub(crate) struct Votes: u16 {
        /// The rank's data is in host memory, and the first of it came with the header.
        const HOST = 1;
        /// The rank's data is in buffers that the communicator allocated.
        const SHARED = 1 << 1;
        /// The rank's data is on a device, and too long to be fetched in one piece.
        const DEVICE = 1 << 2;
        /// As `DEVICE`, and the transport takes pointers to it.
        const DEVICE_DIRECT = 1 << 3;
        /// The rank cannot serve the call, which all ranks then hand back to their callers.
        const DECLINE = 1 << 4;
        /// The rank's own arguments are wrong.
        const INVALID = 1 << 5;
        /// Two ranks' headers differed.
        const MISMATCH = 1 << 6;
    }
}

/// With a slot's flag it fills half a cache line, and leaves the other half to the payload.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(crate) struct Header {
    pub votes: Votes,
    pub kind: u16,
    pub root: u32,
    /// A digest of the operator and of whatever else must be the same on all ranks.
    pub terms: u32,
    /// The number of elements, or a digest of a list of such numbers.
    pub count: u64,
    /// A digest of the element type.
    pub element: u64,
}

// SAFETY: integers only.
unsafe impl Record for Header {}

impl Header {
    pub const LEN: usize = size_of::<Self>();

    /// Adds another rank's header, or the merged headers of several, to this one.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        let key = |h: Self| (h.kind, h.root, h.terms, h.count, h.element);
        self.votes |= other.votes;
        if key(*self) != key(other) {
            self.votes |= Votes::MISMATCH;
        }
    }

    /// Whether all that were merged agree, and sent their data along.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.votes == Votes::HOST
    }
}

/// A hash that is the same in every process, and that folds to a constant for a `TypeId`.
#[inline(always)]
pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}
