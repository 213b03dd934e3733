//! A strict model of a GPU, behind the entry points of CUDA, HIP, NVRTC and hipRTC.
//!
//! It takes every liberty that the vendors' documentation allows, so that code which only works by
//! luck fails here:
//!
//! - Queued work runs only when something waits for it.
//! - The host cannot touch device memory, nor a kernel ordinary host memory or another device's.
//! - New memory and shared memory hold rubbish.
//! - A warp runs ahead as far as its barriers allow, and HIP runs threads and blocks backwards.
//! - A divergent barrier or shuffle, a misaligned access and C++'s undefined arithmetic are errors.
//!
//! It says nothing about a GPU's memory ordering or speed.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod block;
mod compiler;
mod device;
mod exports;
mod fiber;
mod kernel;
mod memory;
mod os;
mod streams;

/// A `CUresult` or `hipError_t` other than success.
#[derive(Clone, Copy, Debug)]
enum Failure {
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    InvalidHandle = 400,
    NotFound = 500,
    NotReady = 600,
    LaunchFailed = 719,
}

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Fails with a reason, which a status code could not carry.
fn refuse<T>(failure: Failure, why: impl std::fmt::Display) -> Result<T> {
    eprintln!("stand-in driver: {why}");
    Err(failure)
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("a panic aborts")
}
