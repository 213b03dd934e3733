//! Temporary buffers that a queue keeps from one call to the next.

use std::any::{Any, TypeId};
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use crate::sync::lock;
use crate::{Buffer, Element, Queue, Result};

/// A queue's idle scratch buffers, each a `Buffer<T>` under the id of `(Key, T)`.
#[derive(Default)]
pub(super) struct Shelf(Mutex<Vec<(TypeId, Box<dyn Any + Send>)>>);

/// A buffer on loan from [`Queue::scratch`], which goes back when this is dropped.
pub struct Scratch<'a, T: Element> {
    shelf: &'a Shelf,
    key: TypeId,
    /// `None` only while dropping.
    buffer: Option<Box<Buffer<T>>>,
}

impl Queue {
    /// Lends `len` elements of device memory, with no allocation or fill once warmed up.
    ///
    /// They hold zeros, or what an earlier borrower left. Loans that overlap in time are separate.
    pub fn scratch<T: Element>(&self, len: usize) -> Result<Scratch<'_, T>> {
        self.scratch_for::<(), T>(len)
    }

    /// Like [`scratch`](Self::scratch), but shared only with borrowers that name the same `Key`.
    ///
    /// With a private `Key`, memory that is always left zero, such as a counter that its kernel
    /// resets, is always found zero.
    pub fn scratch_for<Key: 'static, T: Element>(&self, len: usize) -> Result<Scratch<'_, T>> {
        let (shelf, key) = (&self.0.scratch, TypeId::of::<(Key, T)>());
        let kept = shelf
            .take(key)
            .and_then(|kept| kept.downcast::<Buffer<T>>().ok());
        let buffer = match kept.filter(|buffer| buffer.capacity() >= len) {
            Some(mut buffer) => {
                buffer.set_len(len);
                buffer
            }
            None => Box::new(Buffer::zeros(self, len)?),
        };
        let buffer = Some(buffer);
        Ok(Scratch { shelf, key, buffer })
    }

    /// Frees the scratch memory that is not on loan.
    pub fn release_scratch(&self) {
        drop(std::mem::take(&mut *lock(&self.0.scratch.0)));
    }
}

impl Shelf {
    fn take(&self, key: TypeId) -> Option<Box<dyn Any + Send>> {
        let mut idle = lock(&self.0);
        // Last in, first out: nested loans get the same buffers each time.
        let at = idle.iter().rposition(|(id, _)| *id == key)?;
        Some(idle.remove(at).1)
    }
}

impl<T: Element> Drop for Scratch<'_, T> {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            lock(&self.shelf.0).push((self.key, buffer));
        }
    }
}

impl<T: Element> Deref for Scratch<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        self.buffer.as_ref().expect("present until dropped")
    }
}

impl<T: Element> DerefMut for Scratch<'_, T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        self.buffer.as_mut().expect("present until dropped")
    }
}
