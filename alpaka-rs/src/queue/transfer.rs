//! Allocating, uploading, downloading, copying and filling.

use std::mem::MaybeUninit;

use super::plan::Plan;
use crate::memory::{Layout, host};
use crate::{Access, Buffer, Element, Error, MemoryKind, Queue, Result, Span, SpanMut};

impl Queue {
    /// `len` zeros in this device's memory. [`Buffer`] has the other ways to allocate.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self, len)
    }

    /// A dense copy of `from` in this device's memory.
    pub fn upload<'a, T: Element, const D: usize>(
        &self,
        from: impl Into<Span<'a, T, D>>,
    ) -> Result<Buffer<T, D>> {
        Buffer::copy_of(self, from, MemoryKind::Device)
    }

    /// The elements of `from` in row-major order, once the work that writes them has run.
    pub fn download<'a, T: Element, const D: usize>(
        &self,
        from: impl Into<Span<'a, T, D>>,
    ) -> Result<Vec<T>> {
        let from = from.into();
        let mut values = host::vec_with_capacity(from.len())?;
        // SAFETY: the vector has room for the shape, and a copy does not read its destination.
        let to = unsafe { SpanMut::new(values.as_mut_ptr(), Layout::dense(from.shape())?, None) };
        self.copy(from, to)?;
        // SAFETY: the copy wrote every element.
        unsafe { values.set_len(from.len()) };
        Ok(values)
    }

    /// Copies between spans of one shape, whatever their strides.
    ///
    /// Each is in this device's memory, or anywhere that the host can read. A copy between this
    /// device's buffers, pinned ones included, is queued; any other is done on return. CUDA waits for the
    /// queue when both are pinned.
    pub fn copy<'a, 'b, T: Element, const D: usize>(
        &self,
        from: impl Into<Span<'a, T, D>>,
        to: impl Into<SpanMut<'b, T, D>>,
    ) -> Result<()> {
        let (from, mut to) = (from.into(), to.into());
        if from.shape() != to.shape() {
            return Err(unequal_shapes(&from.shape(), &to.shape()));
        }
        if from.is_empty() || size_of::<T>() == 0 {
            return Ok(());
        }
        let plan = Plan::copy(
            (to.as_mut_ptr(), &to.layout()),
            (from.as_ptr(), &from.layout()),
        );
        // SAFETY: the plan covers the two spans, whose borrows keep them apart.
        unsafe { self.run_copy(&plan, [from.access(), to.access()]) }
    }

    /// # Safety
    ///
    /// `plan` copies from the first of `ends` to the second.
    unsafe fn run_copy(&self, plan: &Plan, ends: [Access<'_>; 2]) -> Result<()> {
        let on_device = ends.map(|end| end.device() == self.device());
        let Some(timeline) = self.timeline().filter(|_| on_device.contains(&true)) else {
            for end in ends {
                end.require_host_or(self.device())?;
            }
            // SAFETY: both ends are host memory that no queued work conflicts with.
            unsafe { plan.copy_on_host() };
            return Ok(());
        };
        // SAFETY: `ordered` guards the ends on this device, and the wait below the other.
        let enqueue = |ours| self.ordered(ours, |_| unsafe { plan.copy_on(timeline) });
        let Some(foreign) = on_device.iter().position(|ours| !ours) else {
            return enqueue(&ends);
        };
        ends[foreign].require_host_or(self.device())?;
        let queued = enqueue(std::slice::from_ref(&ends[1 - foreign]));
        // Even after a failure, which may have left some rows queued.
        let waited = timeline.wait();
        queued.and(waited)
    }

    /// Sets every element of `to`, which this queue's device must reach, to `value`.
    pub fn fill<'a, T: Element, const D: usize>(
        &self,
        to: impl Into<SpanMut<'a, T, D>>,
        value: T,
    ) -> Result<()> {
        let mut to = to.into();
        if to.is_empty() || size_of::<T>() == 0 {
            return Ok(());
        }
        let plan = Plan::fill(to.as_mut_ptr(), &to.layout());
        // SAFETY: the plan covers the span, which `ordered` has found reachable and guards.
        self.ordered(&[to.access()], |_| unsafe {
            match self.timeline() {
                Some(timeline) => {
                    plan.fill_on(timeline, frozen_bytes(&mut MaybeUninit::new(value)))
                }
                None => {
                    plan.fill_on_host(value);
                    Ok(())
                }
            }
        })
    }
}

#[cold]
fn unequal_shapes(from: &[usize], to: &[usize]) -> Error {
    Error::invalid_input(format!(
        "cannot copy from the shape {from:?} to the shape {to:?}: slice one to fit the other"
    ))
}

/// The bytes of `value`, with its padding given some fixed value.
fn frozen_bytes<T>(value: &mut MaybeUninit<T>) -> &[u8] {
    let start = value.as_mut_ptr().cast::<u8>();
    // SAFETY: the empty assembly stands for code that stores each byte back as the machine holds
    // it, after which all of them are initialised.
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags));
        std::slice::from_raw_parts(start, size_of::<T>())
    }
}
