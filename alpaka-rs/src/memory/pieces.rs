//! Buffers that change shape: growing, and splitting into owned pieces.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{Layout, Shape};
use crate::{Buffer, Element, Error, Queue, Result, Span};

impl<T, const D: usize> Buffer<T, D> {
    /// Moves the elements from `index` on, along the outermost axis, to a buffer of their own.
    ///
    /// Nothing is copied. The pieces are ordered apart from each other, so different queues,
    /// threads or collectives can work on them at once. The memory is freed with the last piece.
    pub fn split_off(&mut self, index: usize) -> Result<Self> {
        let [(_, before), (_, after)] = self.layout.split(0, index)?;
        let offset = (index * self.layout.strides[0]).min(self.capacity);
        let tail = Self {
            allocation: Arc::clone(&self.allocation),
            start: self.start.wrapping_add(offset),
            layout: after,
            capacity: self.capacity - offset,
            elements: PhantomData,
        };
        (self.layout, self.capacity) = (before, offset);
        Ok(tail)
    }

    /// Splits the buffer into pieces of `extent` along the outermost axis, and a shorter last one.
    ///
    /// An `extent` of 0 counts as 1. See [`split_off`](Self::split_off).
    pub fn into_chunks(mut self, extent: usize) -> Vec<Self> {
        let extent = extent.max(1);
        let mut pieces = Vec::new();
        while self.layout.shape[0] > extent {
            let rest = self.split_off(extent).expect("within the shape");
            pieces.push(std::mem::replace(&mut self, rest));
        }
        pieces.push(self);
        pieces
    }

    /// Undoes [`split_off`](Self::split_off): takes over the elements of `next`, leaving it empty.
    ///
    /// It is an error, and both stay as they were, unless `next` is the piece that follows.
    pub fn unsplit(&mut self, next: &mut Self) -> Result<()> {
        self.layout.shape = self.joined_shape(next)?;
        self.capacity += next.capacity;
        next.start = next.start.wrapping_add(next.capacity);
        (next.layout.shape[0], next.capacity) = (0, 0);
        Ok(())
    }

    /// The shape that [`unsplit`](Self::unsplit) would give, or its error.
    pub(super) fn joined_shape(&self, next: &Self) -> Result<[usize; D]> {
        let (ours, theirs) = (self.layout, next.layout);
        let reach = ours.shape[0] * ours.strides[0];
        let follows = Arc::ptr_eq(&self.allocation, &next.allocation)
            && (&ours.shape[1..], ours.strides) == (&theirs.shape[1..], theirs.strides)
            && (reach == self.capacity || ours.len() == 0 && self.capacity == 0)
            && self.start.wrapping_add(self.capacity) == next.start;
        let mut shape = ours.shape;
        shape[0] = shape[0].saturating_add(theirs.shape[0]);
        if !follows || Layout::dense(shape).is_err() {
            let message = format!("{next:?} is not the piece that follows {self:?}");
            return Err(Error::invalid_input(message));
        }
        Ok(shape)
    }

    /// The same contiguous elements under another shape of equal size.
    ///
    /// An error drops the buffer; [`Span::reshape`] borrows it instead.
    pub fn into_shape<const E: usize>(self, shape: impl Shape<E>) -> Result<Buffer<T, E>> {
        Ok(Buffer {
            layout: self.layout.reshape(shape.extents())?,
            allocation: self.allocation,
            start: self.start,
            capacity: self.capacity,
            elements: PhantomData,
        })
    }
}

impl<T: Element> Buffer<T> {
    /// The length that the buffer can grow to without moving.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Sets a length within the capacity, uncovering whatever was last stored there.
    pub(crate) fn set_len(&mut self, len: usize) {
        assert!(len <= self.capacity);
        self.layout = Layout::linear(len);
    }

    /// Shortens the buffer to at most `len`, keeping its capacity.
    pub fn truncate(&mut self, len: usize) {
        self.set_len(len.min(self.len()));
    }

    /// Makes room for `additional` more elements, at least doubling if the buffer must move.
    ///
    /// It stays in the same kind of memory, at the default alignment. After an error, here or in
    /// the methods that grow it, it is as it was.
    pub fn reserve(&mut self, queue: &Queue, additional: usize) -> Result<()> {
        if self.device() != queue.device() {
            return Err(Error::invalid_input(format!(
                "a buffer of {} cannot grow on a queue of {}",
                self.device(),
                queue.device()
            )));
        }
        let (len, needed) = (self.len(), self.len().saturating_add(additional));
        if needed <= self.capacity {
            return Ok(());
        }
        let allocate = |capacity: usize| Self::zeros_in(queue, capacity, self.memory());
        let doubled = needed.max(self.capacity.saturating_mul(2));
        let mut grown = allocate(doubled).or_else(|_| allocate(needed))?;
        grown.set_len(len);
        queue.copy(&*self, &mut grown)?;
        *self = grown;
        Ok(())
    }

    /// Shortens the buffer to `len`, or lengthens it with copies of `value`.
    pub fn resize(&mut self, queue: &Queue, len: usize, value: T) -> Result<()> {
        self.truncate(len);
        self.grow(queue, len - self.len(), |tail| queue.fill(tail, value))
    }

    /// Appends a copy of `from`. See [`Queue::copy`].
    pub fn extend<'a>(&mut self, queue: &Queue, from: impl Into<Span<'a, T>>) -> Result<()> {
        let from = from.into();
        self.grow(queue, from.len(), |tail| queue.copy(from, tail))
    }

    fn grow(
        &mut self,
        queue: &Queue,
        additional: usize,
        write: impl FnOnce(crate::SpanMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        self.reserve(queue, additional)?;
        let len = self.len();
        self.set_len(len + additional);
        (self.slice_mut(len..).and_then(write)).inspect_err(|_| self.set_len(len))
    }
}
