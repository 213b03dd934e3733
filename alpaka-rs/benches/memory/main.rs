//! Copy and fill on the CPU, beside `std` and rayon.

use alpaka::prelude::*;
use alpaka_bench::{Result, Suite, Target};
use rayon::prelude::*;

fn main() -> Result<()> {
    let mut suite = Suite::new("memory")?;
    let queue = Queue::cpu()?;
    for n in suite.sizes(2 << 10, 32 << 20) {
        let source = queue.upload(&(0..n as u32).collect::<Vec<_>>())?;
        let mut target = queue.zeros::<u32>(n)?;
        let (source, mut target) = (source.as_slice()?, target.as_mut_slice()?);
        let share = n.div_ceil(rayon::current_num_threads());
        suite
            .cell("copy", n, &mut target)
            .ours(|target| queue.copy(source, &mut **target).expect("equal lengths"))
            .peer("std", |target| target.copy_from_slice(source))
            .peer("rayon", |target| {
                let pairs = target.par_chunks_mut(share).zip(source.par_chunks(share));
                pairs.for_each(|(to, from)| to.copy_from_slice(from));
            })
            .traffic(4 * n, 4 * n)
            .target(Target::CpuKernel)
            .reset(|target| target.fill(1))
            .run(|target| *target == source)?;
        suite
            .cell("fill", n, &mut target)
            .ours(|target| queue.fill(&mut **target, 7).expect("host memory"))
            .peer("std", |target| target.fill(7))
            .peer("rayon", |target| {
                target.par_chunks_mut(share).for_each(|part| part.fill(7))
            })
            .traffic(0, 4 * n)
            .target(Target::CpuKernel)
            .reset(|target| target.fill(1))
            .run(|target| target.iter().all(|&value| value == 7))?;
    }
    suite.finish()
}
