//! Iota, gather, scan, compaction, partition, histogram and sort, from 2 Ki to 32 Mi elements, beside the
//! best of `std`, rayon, ndarray and OpenMP.
//!
//! Each group must reach, in the geometric mean, twice the fastest peer or 90% of the machine's limit, and no
//! cell may fall below 0.95 of that peer.

mod linear;
mod openmp;
mod sorting;

use alpaka::Queue;
use alpaka_bench::{Against, Result, Suite, Target};

use crate::openmp::OpenMp;

/// What each cell must reach.
const FLOOR: Target = Target::AtLeast(Against::Fastest, 0.95);

/// What every job needs.
struct Bench {
    suite: Suite,
    queue: Queue,
    openmp: Option<OpenMp>,
}

impl Bench {
    /// Runs `job` at each size and judges the group, unless the command line leaves it out.
    fn group(
        &mut self,
        name: &str,
        job: impl Fn(&mut Self, &str, usize) -> Result<()>,
    ) -> Result<()> {
        if !self.suite.wants(name) {
            return Ok(());
        }
        let largest = if self.suite.quick() {
            256 << 10
        } else {
            32 << 20
        };
        for len in self.suite.sizes(2 << 10, largest) {
            job(self, name, len)?;
        }
        self.suite.algorithm_target(name);
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut suite = Suite::new("algorithms")?;
    let mut bench = Bench {
        queue: Queue::cpu()?,
        openmp: OpenMp::load(&mut suite),
        suite,
    };
    linear::run(&mut bench)?;
    sorting::run(&mut bench)?;
    bench.suite.finish()
}
