//! Triad, axpy and dot in `f32`, from 2 Ki to 32 Mi elements: the smallest and the largest, and odd
//! sizes drawn from the seed between them.
//!
//! | job | peers | targets |
//! | --- | --- | --- |
//! | triad, dot | rayon, C with and without OpenMP; OpenBLAS for dot | each cell as a CPU kernel, and 0.95x C OpenMP; in the mean 4x rayon |
//! | axpy | the same, with OpenBLAS | each cell as a CPU kernel |
//! | triad and dot, misaligned | the same, on slices that start at odd addresses | each cell as a CPU kernel |
//! | triad, then a read | the same, followed by a dot of the result | 0.95x the fastest peer |
//! | interfaces | buffers on the typed API | within 10%, from 1 KiB up |
//! | scaling | a tenth of the input | at most 11 times as long, at memory size |

mod cliffs;
mod jobs;
mod peers;

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite};

use crate::jobs::{Arrays, Jobs};

#[kernel]
fn triad<T: Float>(acc: &Acc, a: ViewMut<T>, b: View<T>, c: View<T>, scale: T) {
    acc.for_each(a, |i, a| *a = b[i] + scale * c[i]);
}

#[kernel]
fn axpy<T: Float>(acc: &Acc, scale: T, x: View<T>, y: ViewMut<T>) {
    acc.for_each(y, |i, y| *y += scale * x[i]);
}

const SCALE: f32 = 3.0;

fn main() -> Result<()> {
    let mut suite = Suite::new("streams")?;
    let jobs = Jobs {
        queue: Queue::cpu()?,
        peers: peers::Peers::load(&mut suite)?,
    };
    for len in suite.sizes(2 << 10, 32 << 20) {
        let mut arrays = Arrays::new(&jobs.queue, len)?;
        jobs.triad(&mut suite, "triad", arrays.aligned()?)?;
        jobs.dot(&mut suite, "dot", arrays.aligned()?)?;
        if !suite.quick() {
            jobs.axpy(&mut suite, arrays.aligned()?)?;
            jobs.triad(&mut suite, "triad, misaligned", arrays.misaligned()?)?;
            jobs.dot(&mut suite, "dot, misaligned", arrays.misaligned()?)?;
            jobs.triad_then_read(&mut suite, arrays.aligned()?)?;
        }
    }
    for job in ["triad", "dot"] {
        suite.mean_target(job, Against::Peer("rayon"), 4.0);
    }
    cliffs::interfaces(&mut suite)?;
    if !suite.quick() {
        cliffs::scaling(&mut suite, &jobs.queue)?;
    }
    suite.finish()
}
