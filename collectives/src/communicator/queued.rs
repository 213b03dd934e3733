//! Communication as work in a device's queue, for which the host does not wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use alpaka::{Access, Buffer, Element, MemoryKind, Operator, Queue, Result, SpanMut};
use parking_lot::Mutex;

use super::{Communicator, Shared};
use crate::bytes::Bytes;
use crate::engine::{Call, STAGE};
use crate::header::Kind;
use crate::reduction::Reduction;
use crate::transport::Transport;

/// The tasks of a communicator that are still in a queue. They are all in one, which orders them.
#[derive(Default)]
pub(crate) struct Queued {
    tasks: Arc<AtomicUsize>,
    queue: Mutex<Option<Queue>>,
}

/// Counts a task until it has run or been dropped, and has let go of its communicator.
struct Counted(Arc<AtomicUsize>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

impl Queued {
    #[cold]
    fn wait(&self, transport: &dyn Transport) {
        let Some(queue) = self.queue.lock().clone() else {
            return;
        };
        let event = queue.record();
        // Asking is what makes some runtimes submit their work. A device that cannot be asked has
        // stopped, and will never run the tasks.
        while self.tasks.load(Ordering::Acquire) > 0
            && event
                .as_ref()
                .is_ok_and(|event| event.is_done() == Ok(false))
        {
            transport.make_progress();
            thread::yield_now();
        }
    }
}

impl Shared {
    /// Waits for the tasks in a queue. Their failures are left for its next wait.
    #[inline]
    pub fn flush_queued(&self) {
        if self.queued.tasks.load(Ordering::Acquire) > 0 {
            self.queued.wait(&*self.link.transport);
        }
    }

    /// Runs `task` once the work in `queue` has run, and before the work that follows. It may touch
    /// the memory of `accesses` that the host reaches.
    ///
    /// The host waits for the queue only where a task in it could not meet the other ranks: on
    /// in-process ranks, whose tasks a runtime may run one at a time, and where MPI allows no other thread.
    ///
    /// # Safety
    ///
    /// `task` does not use or drop a queue, an event or a buffer.
    pub unsafe fn in_queue(
        self: &Arc<Self>,
        queue: &Queue,
        accesses: &[Access],
        task: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if !self.can_queue(queue) {
            queue.ordered(accesses, |_| Ok(()))?;
            return queue.wait().and_then(|()| task(self));
        }
        if self.queued.queue.lock().as_ref() != Some(queue) {
            self.flush_queued();
            *self.queued.queue.lock() = Some(queue.clone());
        }
        self.finish_started();
        self.queued.tasks.fetch_add(1, Ordering::Relaxed);
        // In this order, so that the communicator outlasts the task's reference to it.
        let held = (self.clone(), Counted(self.queued.tasks.clone()));
        let task = move || {
            let held = held;
            task(&held.0)
        };
        // SAFETY: the caller's promise. The communicator waits for its tasks before it drops its own buffers.
        queue.ordered(accesses, |_| unsafe { queue.host_task(task) })
    }

    pub fn can_queue(&self, queue: &Queue) -> bool {
        !queue.is_cpu() && !self.link.transport.in_process() && self.allows_other_threads()
    }
}

impl Communicator {
    /// As [`allreduce_in_place`](Self::allreduce_in_place), as work in `queue`.
    ///
    /// Under MPI, for up to 256 KiB in the memory of the queue's device, the host does not wait: later
    /// work on `data` does, and an error comes from the queue's next wait. So a solver can reduce its
    /// [`DeviceScalar`](alpaka::DeviceScalar)s and run ahead. In any other case this call blocks.
    #[inline]
    pub fn allreduce_on<'a, T: Element, O: Operator<T::Accumulator>>(
        &self,
        queue: &Queue,
        data: impl Into<SpanMut<'a, T>>,
        operator: O,
    ) -> Result<()> {
        let mut data = data.into();
        let short = (1..=STAGE).contains(&(data.len() * size_of::<T>()));
        if !(self.shared.can_queue(queue) && short && data.device() == queue.device()) {
            return self.allreduce_in_place(data, operator);
        }
        // The others cannot learn of a failure here, and would pair this call with the next.
        let leave = |error| self.shared.link.fail(error);
        let mut stage = Buffer::copy_of(queue, &data, MemoryKind::Pinned).map_err(leave)?;
        let (start, len) = (stage.as_ptr().cast(), stage.len());
        // SAFETY: the stage outlives the work that is ordered with it, and the task is such work.
        let bytes = unsafe { Bytes::new(start, len * size_of::<T>()) };
        let task = move |shared: &Arc<Shared>| {
            // SAFETY: as above, and the stage holds `len` elements.
            let data = unsafe { std::slice::from_raw_parts_mut(bytes.as_ptr().cast::<T>(), len) };
            let mut call = Call::reducing_in_place(
                Kind::Allreduce,
                data.into(),
                Reduction::new::<T, O>(&operator),
            );
            shared
                .with_engine_now(|engine| engine.run(&mut call))
                .map(drop)
        };
        // SAFETY: a collective on host memory uses no device.
        unsafe {
            self.shared
                .in_queue(queue, &[stage.span_mut().access()], task)
        }
        .map_err(leave)?;
        queue.copy(&stage, &mut data)
    }
}
