//! The unsafe tier: threads, blocks, barriers and warps.
//!
//! On `Cpu` a block has one thread and a warp one lane. Code here may race, and may give results that
//! depend on the device; nothing checks it.
//!
//! In a function marked `#[device(unsafe)]` or `#[kernel(unsafe)]`,
//! `if on_host!() { … } else { … }` runs its first arm, which may be any Rust, on `Cpu`, and its second
//! on every other device. The borrow checker does not see the second arm.
//!
//! # Safety
//!
//! Every unsafe function here is called from a kernel. All threads of a block reach the same
//! [`barrier`]s, and all lanes of a warp the same warp operations. A failed check leaves the innermost
//! [`guard`], or else the kernel, so code that can fail in some threads only goes inside a guard that holds no
//! barrier or warp operation.
#![allow(clippy::missing_safety_doc, reason = "stated once, above")]

mod atomic;
mod grid;
mod loops;
mod memory;
mod shape;
mod warp;
mod words;

pub use atomic::*;
pub use grid::*;
pub use loops::*;
pub use memory::*;
pub use shape::*;
pub use warp::*;
pub use words::*;

pub use crate::lang::reduce::serial::fold_alone;
pub use crate::lang::reduce::{Order, fold_block, fold_short, fold_warp, is_short};
