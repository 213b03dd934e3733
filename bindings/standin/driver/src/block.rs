//! Runs one block's threads in turn, and checks that they agree wherever they meet.

use crate::fiber::{Stack, switch};
use std::ffi::{CStr, c_char};

/// Why a thread stopped. The numbers are those in `device.hpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(dead_code, reason = "kernels construct them")]
enum Stop {
    Runnable = 0,
    Barrier = 1,
    Shuffle = 2,
    Ballot = 3,
    Fault = 4,
    Returned = 5,
}

/// What a kernel's thread sees and says: `standin::Thread` in `device.hpp`.
#[repr(C)]
pub struct Thread {
    index: u32,
    shape: Shape,
    stop: Stop,
    /// The source line of a barrier or fault.
    line: u32,
    /// The lane that a shuffle reads.
    lane: u32,
    /// What the thread offers, and then what it gets. For a fault, a C string.
    value: u64,
    suspend: unsafe extern "C" fn(*mut Thread),
    // The fields from here on are not seen by the kernel.
    body: Body,
    args: *const u64,
    stack_pointer: usize,
    scheduler: usize,
    stack: Option<Stack>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub threads: u32,
    pub block: u32,
    pub blocks: u32,
    pub warp_size: u32,
}

pub type Body = unsafe extern "C" fn(*mut Thread, *const u64);

unsafe extern "C" fn suspend(thread: *mut Thread) {
    // SAFETY: the scheduler saved its stack when it resumed this thread.
    unsafe { switch(0, &raw mut (*thread).stack_pointer, (*thread).scheduler) };
}

unsafe extern "C" fn start(thread: usize) -> ! {
    let thread = thread as *mut Thread;
    // SAFETY: `resume` passes a live thread, and never resumes one that has returned.
    unsafe {
        ((*thread).body)(thread, (*thread).args);
        (*thread).stop = Stop::Returned;
        suspend(thread);
    }
    unreachable!("a thread was resumed after it returned")
}

pub struct Scheduler {
    pub stacks: Vec<Stack>,
}

impl Scheduler {
    /// Runs a block to its end.
    ///
    /// # Safety
    /// `args` are valid for `body`.
    pub unsafe fn run(
        &mut self,
        body: Body,
        args: &[u64],
        shape: Shape,
        backwards: bool,
    ) -> Result<(), String> {
        let new = |index| Thread {
            index,
            shape,
            stop: Stop::Runnable,
            line: 0,
            lane: 0,
            value: 0,
            suspend,
            body,
            args: args.as_ptr(),
            stack_pointer: 0,
            scheduler: 0,
            stack: None,
        };
        let mut threads: Vec<Thread> = (0..shape.threads).map(new).collect();
        let result = self.run_threads(&mut threads, shape.warp_size as usize, backwards);
        self.stacks
            .extend(threads.into_iter().filter_map(|thread| thread.stack));
        result
    }

    fn run_threads(
        &mut self,
        threads: &mut [Thread],
        warp_size: usize,
        backwards: bool,
    ) -> Result<(), String> {
        loop {
            for index in order(threads.len().div_ceil(warp_size), backwards) {
                let end = threads.len().min((index + 1) * warp_size);
                self.run_warp(&mut threads[index * warp_size..end], warp_size, backwards)?;
            }
            if common_stop(threads)? == Stop::Returned {
                return Ok(());
            }
            threads
                .iter_mut()
                .for_each(|thread| thread.stop = Stop::Runnable);
        }
    }

    /// Runs a warp up to its next barrier, or to its end.
    fn run_warp(
        &mut self,
        warp: &mut [Thread],
        warp_size: usize,
        backwards: bool,
    ) -> Result<(), String> {
        loop {
            for lane in order(warp.len(), backwards) {
                self.resume(&mut warp[lane])?;
            }
            let stop = common_stop(warp)?;
            if !matches!(stop, Stop::Shuffle | Stop::Ballot) {
                return Ok(());
            }
            // A lane that does not exist gives rubbish.
            let (mut offers, mut votes) = ([0xdead_beef; 64], 0);
            for (lane, thread) in warp.iter().enumerate() {
                offers[lane] = thread.value;
                votes |= (thread.value & 1) << lane;
            }
            for thread in warp.iter_mut() {
                thread.value = if stop == Stop::Ballot {
                    votes
                } else {
                    offers[thread.lane as usize % warp_size]
                };
                thread.stop = Stop::Runnable;
            }
        }
    }

    fn resume(&mut self, thread: &mut Thread) -> Result<(), String> {
        if thread.stack.is_none() {
            let stack = thread
                .stack
                .insert(self.stacks.pop().unwrap_or_else(Stack::new));
            thread.stack_pointer = stack.prepare(start);
        }
        let raw = &raw mut *thread;
        // SAFETY: the stack pointer is fresh, or was saved when the thread last stopped.
        unsafe {
            switch(
                raw as usize,
                &raw mut (*raw).scheduler,
                (*raw).stack_pointer,
            )
        };
        match thread.stop {
            Stop::Returned => self.stacks.extend(thread.stack.take()),
            Stop::Fault => {
                // SAFETY: a fault carries a string literal of the kernel's module.
                let what =
                    unsafe { CStr::from_ptr(thread.value as *const c_char) }.to_string_lossy();
                return Err(format!(
                    "thread {}: {what} at line {}",
                    thread.index, thread.line
                ));
            }
            _ => {}
        }
        Ok(())
    }
}

/// `0..count`, in either direction.
pub fn order(count: usize, backwards: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if backwards { count - 1 - index } else { index })
}

/// Where all of `threads` have stopped, or how they diverge.
fn common_stop(threads: &[Thread]) -> Result<Stop, String> {
    let place = |thread: &Thread| {
        (
            thread.stop,
            if thread.stop == Stop::Barrier {
                thread.line
            } else {
                0
            },
        )
    };
    let first = &threads[0];
    match threads.iter().find(|thread| place(thread) != place(first)) {
        None => Ok(first.stop),
        Some(other) => Err(format!(
            "threads diverge: {} is at {:?} and {} at {:?}",
            first.index,
            place(first),
            other.index,
            place(other)
        )),
    }
}
