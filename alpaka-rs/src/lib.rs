//! Write a kernel once in safe Rust and run it on a CPU or on an NVIDIA, AMD or Intel GPU.

// The macros name this crate as its users do.
extern crate self as alpaka;

pub mod cpu;
pub mod driver;
mod element;
mod error;
mod number;
pub mod ops;
pub mod settings;

#[doc(hidden)]
pub use alpaka_ir as ir;
pub use alpaka_macros::{Element, device};
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use number::{Float, Int, Number, Scalar};
pub use ops::{Loc, Operator};
