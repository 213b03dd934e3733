//! Write a kernel once in safe Rust and run it on a CPU or on an NVIDIA, AMD or Intel GPU.

pub mod cpu;
pub mod driver;
mod element;
mod error;
pub mod settings;

pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use num_complex::Complex;
