//! What a collective moves, in bytes.

use std::ops::Range;

use crate::bytes::Bytes;
use crate::header::Kind;
use crate::reduction::Reduction;

/// How a buffer divides among the ranks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Blocks<'a> {
    /// All of it goes to every rank, or it is the result of a reduction.
    Whole,
    /// All of it goes to, or comes from, this rank.
    Only(usize),
    /// Each rank has a block of this many bytes, in rank order.
    Equal(usize),
    /// Each rank has a range.
    Varied(&'a [Range<usize>]),
}

/// What a rank sends, or where it receives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<'a> {
    pub bytes: Bytes,
    pub blocks: Blocks<'a>,
}

impl Side<'_> {
    pub const NONE: Self = Self::whole(Bytes::EMPTY);

    #[inline]
    pub const fn whole(bytes: Bytes) -> Self {
        Self {
            bytes,
            blocks: Blocks::Whole,
        }
    }

    #[inline]
    pub fn only(rank: usize, bytes: Bytes) -> Self {
        Self {
            bytes,
            blocks: Blocks::Only(rank),
        }
    }

    /// Where the block of `rank` lies in the buffer.
    #[inline]
    pub fn range(&self, rank: usize) -> Range<usize> {
        match self.blocks {
            Blocks::Only(only) if only != rank => 0..0,
            Blocks::Whole | Blocks::Only(_) => 0..self.bytes.len(),
            Blocks::Equal(len) => rank * len..(rank + 1) * len,
            Blocks::Varied(ranges) => ranges[rank].clone(),
        }
    }

    #[inline]
    pub fn block(&self, rank: usize) -> Bytes {
        self.bytes.range(self.range(rank))
    }
}

/// A collective, or one window of it.
///
/// A block to send and a block to receive are either the same memory or disjoint.
#[derive(Clone, Copy)]
pub(crate) struct Work<'a> {
    pub kind: Kind,
    pub send: Side<'a>,
    pub receive: Side<'a>,
    /// The length of the longest block on any rank.
    pub longest: usize,
    /// 0 where the collective has none.
    pub root: usize,
    pub reduction: Option<&'a Reduction<'a>>,
    #[cfg(feature = "compression")]
    pub contents: crate::compression::Contents,
}

impl<'a> Work<'a> {
    /// A collective that moves nothing.
    #[inline]
    pub fn empty(kind: Kind) -> Self {
        Self {
            kind,
            send: Side::NONE,
            receive: Side::NONE,
            longest: 0,
            root: 0,
            reduction: None,
            #[cfg(feature = "compression")]
            contents: crate::compression::Contents::of::<u8>(),
        }
    }

    /// Whether a rank sends each of the others a different block.
    #[inline]
    pub fn is_personal(&self) -> bool {
        matches!(
            self.kind,
            Kind::ReduceScatter
                | Kind::Scatter
                | Kind::Alltoall
                | Kind::Alltoallv
                | Kind::Neighbours
        )
    }

    /// Whether only the root sends.
    #[inline]
    pub fn only_root_sends(&self) -> bool {
        matches!(self.kind, Kind::Broadcast | Kind::Scatter)
    }

    /// The only rank that gets the result of a reduction, unless all do.
    #[inline]
    pub fn target(&self) -> Option<usize> {
        (self.kind == Kind::Reduce).then_some(self.root)
    }

    #[inline]
    pub fn is_scan(&self) -> bool {
        matches!(self.kind, Kind::InclusiveScan | Kind::ExclusiveScan)
    }

    /// The most that can be cut off a block within `bytes`: whole elements, where they are combined.
    #[inline]
    pub fn cut(&self, bytes: usize) -> usize {
        let lines = (bytes & !63).max(64);
        self.reduction
            .map_or(lines, |reduction| reduction.whole_elements(lines))
    }
}

/// The starts of the steps that cover `len` bytes. There is one even for no bytes.
#[inline]
pub(crate) fn steps(len: usize, step: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |start| {
        Some(start + step).filter(|&next| next < len)
    })
}
