//! Write a kernel once in safe Rust and run it on a CPU or on an NVIDIA, AMD or Intel GPU.
//!
//! ```
//! use alpaka::prelude::*;
//!
//! #[device]
//! fn blend<T: Float>(a: T, b: T) -> T {
//!     (a + b) * T::of(0.5)
//! }
//!
//! #[kernel]
//! fn average<T: Float>(acc: &Acc, x: View<T>, y: ViewMut<T>) {
//!     acc.for_each(y, |i, y| *y = blend(*y, x[i]));
//! }
//!
//! let queue = Device::from_env()?.queue()?;
//! let (x, mut y) = (queue.upload(&[1.0f32, 2.0])?, queue.upload(&[3.0, 8.0])?);
//! queue.launch(average(&x, &mut y))?;
//! assert_eq!(queue.download(&y)?, [2.0, 5.0]);
//! # Ok::<(), alpaka::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | pick a device | [`Device`], [`Api`] |
//! | hold and move data | [`Queue`], [`Buffer`], [`Span`] |
//! | write a kernel | [`macro@kernel`], [`macro@device`], [`Acc`], [`View`], [`ViewMut`] |
//! | make it generic | [`Scalar`], [`Int`], [`Float`], [`trait@Element`], [`Operator`] |
//! | use threads, barriers and warps | [`raw`] |
//!
//! The features `cuda`, `hip` and `oneapi` add back ends, whose runtimes load when first used.

// The macros name this crate as its users do.
extern crate self as alpaka;

#[doc(hidden)]
#[path = "face/mod.rs"]
pub mod __private;
mod api;
pub mod cpu;
mod device;
pub mod driver;
mod element;
mod error;
mod event;
mod interop;
mod lang;
mod launch;
pub mod log;
mod maths;
mod memory;
mod number;
pub mod ops;
pub mod prelude;
mod queue;
mod random;
pub mod raw;
pub mod settings;
mod sync;

#[doc(hidden)]
pub use alpaka_ir as ir;
pub use alpaka_macros::{Buffers, Element, closure, device, kernel};
pub use api::{AnyApi, Api, Cpu, Cuda, DeviceKind, HardwareTraits, Hip, IndexMapping, OneApi};
pub use device::Device;
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub use half::{bf16, f16};
pub use interop::RawQueue;
pub use lang::function::Function;
#[doc(hidden)]
pub use lang::team::Cut;
pub use lang::team::{Local, Parts, PerTile, PieceMut, Row, Rows, Segments, Shared};
pub use lang::team::{SharedArray, Tile, Tile1, Tile2, Tile3, TileSize, per_tile, rows, segments};
pub use lang::window::{Window, Windows};
pub use lang::{Acc, Coordinates, Dim, Domain, IndexOf, Rank, ScalarView, View, ViewMut, Zip};
pub use lang::{AtomicShared, AtomicView, Atomics, Scatter, ScatterView};
#[doc(hidden)]
pub use launch::Accesses;
pub use launch::{Arg, Kernel, Param};
pub use memory::{Access, Buffer, DeviceScalar, MemoryKind, Placement, Region, Shape};
pub use memory::{Buffers, Span, SpanMut};
pub use num_complex::Complex;
pub use number::{Float, Int, Number, Scalar};
pub use ops::{Loc, Operator};
pub use queue::{Queue, Scratch};
pub use random::Philox;
pub use raw::Atomic;
