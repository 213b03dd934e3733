//! The queue of non-blocking collectives, and the thread that runs them while the caller computes.
//!
//! Collectives run one at a time, in the order that they were started, on whichever thread holds
//! the engine: the background thread, or a caller that waits for one or starts a blocking one.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use alpaka::{Error, ErrorKind, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::queued::Queued;
use crate::engine::{Call, Engine, State};
use crate::link::Link;

/// How often the thread looks for work while there has been some lately. Looking spares the caller
/// the system call that a wake-up takes, and leaves it a collective that it waits for at once.
const NAP: Duration = Duration::from_micros(200);

/// The naps with no work after which the thread sleeps until it is woken.
const NAPS: u32 = 100;

/// How a collective ended: with a result, or with the panic of its operator.
type Ending = thread::Result<Result<()>>;

#[derive(Default)]
struct Jobs {
    waiting: VecDeque<Call<'static>>,
    /// The collectives that did not end well, by ticket, until someone asks.
    failed: Vec<(u64, Ending)>,
    thread: Option<JoinHandle<()>>,
    asleep: bool,
    closing: bool,
}

pub(crate) struct Shared {
    state: Mutex<State>,
    pub link: Link,
    pub queued: Queued,
    jobs: Mutex<Jobs>,
    wake: Condvar,
    /// The tickets of the last collective to be started, and of the last to end.
    started: AtomicU64,
    ended: AtomicU64,
}

impl Shared {
    pub fn new((link, state): (Link, State)) -> Arc<Self> {
        let (jobs, wake, queued) = Default::default();
        Arc::new(Self {
            state: Mutex::new(state),
            link,
            jobs,
            wake,
            queued,
            started: 0.into(),
            ended: 0.into(),
        })
    }

    /// Runs `work` with the engine, after every collective that was started before.
    #[inline]
    pub fn with_engine<R>(&self, work: impl FnOnce(&mut Engine) -> R) -> R {
        self.flush_queued();
        self.with_engine_now(work)
    }

    pub fn finish_started(&self) {
        if !self.has_ended(self.started.load(Ordering::Acquire)) {
            self.with_engine_now(|_| ());
        }
    }

    /// As [`with_engine`](Self::with_engine), for a task whose turn in a device's queue has come.
    #[inline]
    pub fn with_engine_now<R>(&self, work: impl FnOnce(&mut Engine) -> R) -> R {
        let mut state = self
            .state
            .try_lock()
            .unwrap_or_else(|| self.wait_for_engine());
        while !self.has_ended(self.started.load(Ordering::Acquire)) {
            self.run_next(&mut state);
        }
        work(&mut Engine {
            link: &self.link,
            state: &mut state,
        })
    }

    /// The thread that has the engine may not be one that can move the program's own messages.
    #[cold]
    fn wait_for_engine(&self) -> MutexGuard<'_, State> {
        loop {
            match self.state.try_lock_for(NAP) {
                Some(state) => return state,
                None => self.link.transport.make_progress(),
            }
        }
    }

    /// Queues `call`, whose memory stays valid until it has ended, and returns its ticket.
    pub fn start(self: &Arc<Self>, call: Call<'static>) -> u64 {
        self.flush_queued();
        let mut jobs = self.jobs.lock();
        jobs.waiting.push_back(call);
        let ticket = self.started.load(Ordering::Relaxed) + 1;
        self.started.store(ticket, Ordering::Release);
        self.rouse(jobs);
        ticket
    }

    /// Has the background thread move the messages in the post.
    pub fn move_messages(self: &Arc<Self>) {
        self.rouse(self.jobs.lock());
    }

    /// Whether a thread other than the caller's may run collectives.
    pub fn allows_other_threads(&self) -> bool {
        self.link.transport.allows_background_use() || self.link.only_node().is_some()
    }

    fn rouse(self: &Arc<Self>, mut jobs: MutexGuard<Jobs>) {
        if jobs.asleep {
            self.wake.notify_one();
        } else if jobs.thread.is_none() && self.allows_other_threads() {
            let shared = self.clone();
            // Without the thread, the work is still done when the caller waits.
            jobs.thread = thread::Builder::new()
                .name("alpaka-progress".into())
                .spawn(move || shared.serve())
                .ok();
        }
    }

    #[inline]
    pub fn has_ended(&self, ticket: u64) -> bool {
        self.ended.load(Ordering::Acquire) >= ticket
    }

    /// Sees the collective with `ticket` to its end, on this thread unless another has the engine.
    pub fn finish(&self, ticket: u64) -> Ending {
        let mut since = None;
        while !self.has_ended(ticket) {
            match self.state.try_lock() {
                Some(mut state) if !self.has_ended(ticket) => self.run_next(&mut state),
                Some(_) => {}
                None if since.get_or_insert_with(Instant::now).elapsed() < NAPS * NAP => {
                    thread::yield_now()
                }
                None => {
                    // As in `wait_for_engine`.
                    self.link.transport.make_progress();
                    thread::sleep(NAP);
                }
            }
        }
        let failed = &mut self.jobs.lock().failed;
        let at = failed.iter().position(|(failed, _)| *failed == ticket);
        at.map_or(Ok(Ok(())), |at| failed.swap_remove(at).1)
    }

    fn run_next(&self, state: &mut State) {
        let Some(mut call) = self.jobs.lock().waiting.pop_front() else {
            return;
        };
        let run = || {
            Engine {
                link: &self.link,
                state,
            }
            .run(&mut call)
            .map(drop)
        };
        let ending = panic::catch_unwind(AssertUnwindSafe(run));
        let ticket = self.ended.load(Ordering::Relaxed) + 1;
        if !matches!(ending, Ok(Ok(()))) {
            self.jobs.lock().failed.push((ticket, ending));
        }
        self.ended.store(ticket, Ordering::Release);
    }

    fn serve(&self) {
        let (mut naps, mut seen) = (0, 0);
        loop {
            let started = self.started.load(Ordering::Acquire);
            if !self.has_ended(started)
                && let Some(mut state) = self.state.try_lock()
            {
                self.run_next(&mut state);
                continue;
            }
            let mut jobs = self.jobs.lock();
            let messages = self.link.usable().is_ok() && !self.link.post.lock().is_idle();
            let active = messages
                || !jobs.waiting.is_empty()
                || std::mem::replace(&mut seen, started) != started;
            naps = if active { 0 } else { naps + 1 };
            if jobs.closing {
                return;
            }
            jobs.asleep = naps > NAPS;
            if jobs.asleep {
                self.wake.wait(&mut jobs);
                (jobs.asleep, naps) = (false, 0);
            } else {
                self.wake.wait_for(&mut jobs, NAP);
            }
            drop(jobs);
            if messages {
                self.link.take_turn();
            }
        }
    }

    /// Leaves the communicator if this thread is unwinding, since it will not call what the other
    /// ranks expect of it.
    pub fn leave_if_panicking(&self) {
        if thread::panicking() {
            self.link
                .fail(Error::new(ErrorKind::Communication, "this rank panicked"));
        }
    }

    /// Ends the collectives whose handles were forgotten, and then the thread.
    pub fn close(&self) {
        self.leave_if_panicking();
        self.with_engine(|_| ());
        let mut jobs = self.jobs.lock();
        jobs.closing = true;
        self.wake.notify_one();
        let thread = jobs.thread.take();
        drop(jobs);
        drop(thread.map(JoinHandle::join));
    }
}
