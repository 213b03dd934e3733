//! Reductions and maps of `f32`, from 2 Ki to 32 Mi elements, each cell held to the target of a CPU kernel.
//!
//! | jobs | peers |
//! | --- | --- |
//! | sum, map, map-reduce, arg-min, min-max-sum, mean and variance | rayon, `std`, `ndarray`, C with and without OpenMP |
//! | sums of rows of 4, of 50, and of 3 long rows; of 3 columns and of a square's columns | the same |
//! | sums of segments up to 16 long, and of a few long ones | the same, but for `ndarray` |
//! | types and operators at memory size | half the bytes per second of an `f32` sum |
//! | the closure form, slices and a run-time device | within 10% of a kernel on buffers of the typed API |

mod cliffs;
mod job;
mod lines;
mod whole;

use alpaka::Queue;
use alpaka_bench::{Native, Result, Suite};

use crate::job::Bench;

fn main() -> Result<()> {
    let mut bench = Bench {
        suite: Suite::new("reductions")?,
        queue: Queue::cpu()?,
        jobs: Default::default(),
        c: Native::new("reductions.c", include_str!("peers.c"))
            .openmp()
            .fast_math(),
    };
    let sizes = match bench.suite.quick() {
        true => vec![200_001],
        false => bench.suite.sizes(2 << 10, 32 << 20),
    };
    for len in sizes {
        let x = bench.input(len)?;
        whole::sums(&mut bench, x.as_slice()?)?;
        whole::statistics(&mut bench, x.as_slice()?)?;
        lines::axes(&mut bench, x.as_slice()?)?;
        lines::segments(&mut bench, x.as_slice()?)?;
    }
    for job in &bench.jobs {
        bench.suite.algorithm_target(job);
    }
    cliffs::interfaces(&mut bench)?;
    if !bench.suite.quick() {
        cliffs::types(&mut bench)?;
    }
    bench.suite.finish()
}
