//! The private copies behind a scatter view on the host.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use super::acc::for_each_row;
use super::index::row_offset;
use crate::{Atomic, ViewMut, cpu, sync};

/// How many views a kernel can take before they evict each other from [`RECENT`].
const SLOTS: usize = 16;
/// Threads split the final sum at multiples of this many elements.
const GRANULE: usize = 1024;

thread_local! {
    /// The id and this thread's copy of views that it has added to. An id is never used again, so a stale
    /// entry is never followed.
    static RECENT: [Cell<(u64, *mut ())>; SLOTS] =
        const { [const { Cell::new((0, std::ptr::null_mut())) }; SLOTS] };
}

/// One array per thread that asks. The first gets the target itself, so a launch on one thread copies nothing.
#[derive(Debug)]
pub(super) struct Copies<'a, T: Atomic, const D: usize> {
    id: u64,
    /// Its place in [`RECENT`].
    slot: usize,
    /// Boxed, since a lock inside a loop's closure would make the compiler reload all else that is in it.
    shared: Box<Shared<'a, T, D>>,
}

#[derive(Debug)]
struct Shared<'a, T, const D: usize> {
    target: ViewMut<'a, T, D>,
    /// Each thread's elements, with the target's strides. The first thread's vector is empty.
    threads: Mutex<Vec<(ThreadId, Vec<T>)>>,
}

impl<'a, T: Atomic, const D: usize> Copies<'a, T, D> {
    /// # Safety
    ///
    /// If any thread asks for its copy, `target` is host memory that nothing else reaches until this is dropped.
    pub(super) unsafe fn of(target: &ViewMut<'a, T, D>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self {
            id,
            slot: id as usize % SLOTS,
            shared: Box::new(Shared {
                target: ViewMut { ..*target },
                threads: Mutex::default(),
            }),
        }
    }

    /// Elements laid out as the target's, which no other thread gets.
    #[inline(always)]
    pub(super) fn for_this_thread(&self) -> *mut T {
        // SAFETY: the slot is a remainder of the length.
        let (id, start) = RECENT.with(|recent| unsafe { recent.get_unchecked(self.slot) }.get());
        if id == self.id {
            start.cast()
        } else {
            self.shared.find(self.id)
        }
    }
}

impl<T: Atomic, const D: usize> Shared<'_, T, D> {
    #[cold]
    #[inline(never)]
    fn find(&self, id: u64) -> *mut T {
        let (me, mut threads) = (thread::current().id(), sync::lock(&self.threads));
        let known = threads.iter().position(|(thread, _)| *thread == me);
        let place = known.unwrap_or(threads.len());
        if known.is_none() {
            threads.push((me, Vec::new()));
            if place > 0 && !self.target.is_empty() {
                // Not under the lock, so that the threads clear their copies at the same time.
                drop(threads);
                let last = self.target.shape.map(|extent| extent - 1);
                let zeros = vec![T::ZERO; row_offset(last, self.target.strides) + last[D - 1] + 1];
                threads = sync::lock(&self.threads);
                threads[place].1 = zeros;
            }
        }
        let copy = threads[place].1.as_mut_ptr();
        let start = if place == 0 { self.target.start } else { copy };
        RECENT.with(|recent| recent[id as usize % SLOTS].set((id, start.cast())));
        start
    }
}

impl<T: Atomic, const D: usize> Drop for Copies<'_, T, D> {
    fn drop(&mut self) {
        let threads = std::mem::take(&mut *sync::lock(&self.shared.threads));
        if threads.len() < 2 {
            return;
        }
        let (target, copies) = (&self.shared.target, &threads[1..]);
        cpu::for_each_range_weighted(
            target.len(),
            GRANULE,
            copies.len(),
            #[inline(always)]
            move |range| {
                for_each_row(
                    target.shape,
                    range,
                    #[inline(always)]
                    |row, columns| {
                        let first = row_offset(row, target.strides) + columns.start;
                        // SAFETY: these elements are the target's and in this range alone, and all adding is over.
                        let sums = unsafe {
                            std::slice::from_raw_parts_mut(target.start.add(first), columns.len())
                        };
                        for (_, copy) in copies {
                            for (sum, part) in sums.iter_mut().zip(&copy[first..]) {
                                *sum = sum.plus(*part);
                            }
                        }
                    },
                );
            },
        );
    }
}
