//! A collective as one rank asked for it, with the types erased.

use std::ops::Range;

use alpaka::{Element, Error, Result, Span, SpanMut};

use crate::compression::Contents;
use crate::header::{Header, Kind, Votes, digest};
use crate::reduction::{Reduction, TypeInfo};
use crate::work::Blocks;

/// Where the data that a rank sends lies.
pub(crate) enum Source<'a> {
    Apart(Span<'a, u8>),
    /// In these bytes of the buffer that it receives into.
    Within(Range<usize>),
}

pub(crate) struct Call<'a> {
    pub kind: Kind,
    pub element: &'static TypeInfo,
    #[cfg_attr(
        not(feature = "compression"),
        allow(dead_code, reason = "only compression asks")
    )]
    pub contents: Contents,
    /// The number of elements in the longest block on any rank.
    pub count: usize,
    pub root: usize,
    /// A digest of whatever else must be the same on all ranks.
    pub terms: u64,
    pub reduction: Option<Reduction<'a>>,
    pub send: Source<'a>,
    pub send_blocks: Blocks<'a>,
    pub receive: SpanMut<'a, u8>,
    pub receive_blocks: Blocks<'a>,
    /// The bytes of `receive` that take the result, unless all do.
    pub written: Option<Range<usize>>,
    /// What is wrong with this rank's arguments, which every rank will be told.
    pub invalid: Option<Error>,
    /// Whether this rank votes for all to hand the call back.
    pub declined: bool,
}

#[inline]
pub(crate) fn erase<T: Element>(span: Span<T>) -> Span<u8> {
    // SAFETY: the bytes are only copied, or read back as `T`.
    unsafe { span.as_bytes() }
}

#[inline]
pub(crate) fn erase_mut<T: Element>(span: SpanMut<T>) -> SpanMut<u8> {
    // SAFETY: as in `erase`. They are overwritten with whole numbers from other ranks' `T`s, and
    // any values of an element's fields are valid.
    unsafe { span.into_bytes() }
}

impl<'a> Call<'a> {
    /// A call with no buffers yet.
    #[inline]
    pub fn new<T: Element>(kind: Kind, count: usize) -> Self {
        Self {
            kind,
            element: TypeInfo::of::<T>(),
            contents: Contents::of::<T>(),
            count,
            root: 0,
            terms: 0,
            reduction: None,
            send: Source::Within(0..0),
            send_blocks: Blocks::Whole,
            receive: SpanMut::from(&mut []),
            receive_blocks: Blocks::Whole,
            written: None,
            invalid: None,
            declined: false,
        }
    }

    #[inline]
    pub fn sending<T: Element>(mut self, data: Span<'a, T>, blocks: Blocks<'a>) -> Self {
        (self.send, self.send_blocks) = (Source::Apart(erase(data)), blocks);
        self
    }

    /// Sends these elements of the receive buffer.
    #[inline]
    pub fn sending_within(mut self, elements: Range<usize>, blocks: Blocks<'a>) -> Self {
        let bytes = |index: usize| index.saturating_mul(self.element.size);
        (self.send, self.send_blocks) = (
            Source::Within(bytes(elements.start)..bytes(elements.end)),
            blocks,
        );
        self
    }

    #[inline]
    pub fn receiving<T: Element>(mut self, space: SpanMut<'a, T>, blocks: Blocks<'a>) -> Self {
        (self.receive, self.receive_blocks) = (erase_mut(space), blocks);
        self
    }

    #[inline]
    pub fn combining(mut self, reduction: Reduction<'a>) -> Self {
        self.reduction = Some(reduction);
        self
    }

    #[inline]
    pub fn rooted(mut self, root: usize, size: usize) -> Self {
        self.root = root;
        self.require(root < size, || {
            format!("the root is {root}, but there are only {size} ranks")
        })
    }

    /// The data that this rank sends.
    pub(super) fn sent(&self) -> Result<Span<'_, u8>> {
        match &self.send {
            Source::Apart(span) => Ok(*span),
            Source::Within(range) => self.receive.as_span().slice(range.clone()),
        }
    }

    #[inline]
    pub(super) fn written(&self) -> Range<usize> {
        self.written.clone().unwrap_or(0..self.receive.len())
    }

    /// Where this rank's result goes.
    pub(super) fn result(&mut self) -> Result<SpanMut<'_, u8>> {
        let written = self.written();
        self.receive.reborrow().slice(written)
    }

    /// Blocks of `count` elements each.
    #[inline]
    pub fn equal_blocks(&self) -> Blocks<'static> {
        Blocks::Equal(self.longest())
    }

    #[inline]
    pub fn longest(&self) -> usize {
        self.count.saturating_mul(self.element.size)
    }

    /// Marks the call as invalid unless `condition` holds.
    #[inline]
    pub fn require(mut self, condition: bool, problem: impl FnOnce() -> String) -> Self {
        if !condition {
            self.invalid
                .get_or_insert_with(|| Error::invalid_input(problem()));
        }
        self
    }

    /// Requires the buffer called `name` to hold `blocks` blocks of `count` elements.
    #[inline]
    pub fn require_len(self, name: &str, len: usize, blocks: usize) -> Self {
        let count = self.count;
        self.require(count.checked_mul(blocks) == Some(len), || match blocks {
            1 => format!("the {name} buffer has {len} elements, but needs {count}"),
            _ => format!(
                "the {name} buffer has {len} elements, but needs {count} for each of {blocks} ranks"
            ),
        })
    }

    #[inline]
    pub(super) fn header(&self, votes: Votes) -> Header {
        let operator = self.reduction.as_ref().map_or(0, |reduction| {
            reduction.operator.digest() ^ reduction.fields
        });
        Header {
            votes,
            kind: self.kind as u16,
            root: self.root as u32,
            terms: (operator ^ operator >> 32) as u32,
            count: self.count as u64,
            element: digest((self.element.digest(), self.terms)),
        }
    }
}
