//! Host code that runs in a queue's order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::sync::lock;
use crate::{Error, ErrorKind, Queue, Result};

impl Queue {
    /// Queues `task` to run on the host after the work before it, and before the work after it.
    ///
    /// An error or a panic comes back from the next wait. On the Cpu API the task runs at once,
    /// and this call returns its result. Inside [`ordered`](Self::ordered), the task counts as
    /// work on the declared accesses, and may touch those that the host reaches.
    ///
    /// It must not wait for another host task, since CUDA may run them one at a time.
    ///
    /// # Safety
    ///
    /// The vendors forbid calls to their runtime from a task. So `task` does not use or drop a
    /// queue, event or buffer of any API but Cpu.
    pub unsafe fn host_task(
        &self,
        task: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let Some(timeline) = self.timeline() else {
            return run(task);
        };
        let failure = Arc::clone(&timeline.fault.task);
        let task = Box::new(move || run(task).unwrap_or_else(|error| failure.set(error)));
        // SAFETY: the stream is alive, `run` stops panics, and the caller vouches for the rest.
        unsafe { timeline.driver.host_task(timeline.stream, task) }
    }
}

fn run(task: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let text = owned.or(payload.downcast_ref::<&str>().copied());
        let message = format!("a host task panicked: {}", text.unwrap_or("no message"));
        Err(Error::new(ErrorKind::Kernel, message))
    })
}

/// The first failure among one queue's host tasks.
#[derive(Default)]
pub(super) struct TaskFailure {
    /// Spares each wait the lock.
    is_set: AtomicBool,
    error: Mutex<Option<Error>>,
}

impl TaskFailure {
    fn set(&self, error: Error) {
        let mut first = lock(&self.error);
        first.get_or_insert(error);
        self.is_set.store(true, Ordering::Release);
    }

    pub fn is_set(&self) -> bool {
        self.is_set.load(Ordering::Acquire)
    }

    pub fn peek(&self) -> Result<()> {
        lock(&self.error).clone().map_or(Ok(()), Err)
    }

    pub fn take(&self) -> Result<()> {
        let mut first = lock(&self.error);
        self.is_set.store(false, Ordering::Release);
        first.take().map_or(Ok(()), Err)
    }
}
