//! Times alpaka-rs beside its peers, checks every result, and holds each cell to its targets.
//!
//! A suite is a `harness = false` bench in the crate that it shows; `cargo xtask bench` finds it.
//!
//! ```no_run
//! use alpaka_bench::{Against, Result, Suite, Target};
//!
//! fn main() -> Result<()> {
//!     let mut suite = Suite::new("example")?;
//!     for n in suite.sizes(2 << 10, 32 << 20) {
//!         let values = vec![1u32; n];
//!         suite
//!             .cell("sum", n, &mut 0u32)
//!             .ours(|total| *total = values.iter().sum())
//!             .peer("fold", |total| *total = values.iter().fold(0, |a, b| a + b))
//!             .traffic(4 * n, 0)
//!             .target(Target::CpuKernel)
//!             .reset(|total| *total = 0)
//!             .run(|total| *total as usize == n)?;
//!     }
//!     suite.mean_target("sum", Against::Peer("fold"), 1.0);
//!     suite.finish()
//! }
//! ```

mod cell;
mod limits;
mod native;
mod options;
mod programs;
mod report;
mod suite;
mod target;
mod timing;

pub use alpaka_toolchain::{self as toolchain, Mpi};
pub use anyhow::{Context, Result, ensure};
pub use cell::Cell;
pub use fastrand::Rng;
pub use limits::describe_machine;
pub use native::Native;
pub use programs::{KEEP_MEMORY, Program, Timings};
pub use report::{Label, Record, Report, Time, Verdict, human_seconds};
pub use suite::Suite;
pub use target::{Against, Target};
pub use timing::median;
