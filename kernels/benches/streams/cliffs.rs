//! The cells in which we are compared with ourselves.

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite, Target};

use alpaka_kernels::map;

use crate::jobs::{Arrays, input, is_triad};
use crate::{SCALE, triad};

const TYPED: &str = "typed API";

type Interface<'a> = &'a dyn Fn(&mut [Buffer<f32>; 3]) -> alpaka::Result<()>;

/// The same triad on the same memory, reached in each way.
pub fn interfaces(suite: &mut Suite) -> Result<()> {
    let typed = Cpu.device(0)?.queue()?;
    let run_time = Device::request("host")?.queue()?;
    let on =
        |queue: &Queue, [a, b, c]: &mut [Buffer<f32>; 3]| queue.launch(triad(a, &*b, &*c, SCALE));
    let interfaces: [(&str, Interface); 3] = [
        ("triad, closure form", &|[a, b, c]| {
            map(&typed, (&*b, &*c), closure!(|b, c| b + SCALE * c), a)
        }),
        ("triad, run-time device", &|buffers| on(&run_time, buffers)),
        ("triad, slices", &|[a, b, c]| {
            typed.launch(triad(
                a.as_mut_slice()?,
                b.as_slice()?,
                c.as_slice()?,
                SCALE,
            ))
        }),
    ];
    let reference: Interface = &|buffers| on(&typed, buffers);
    let slices = |buffers: &[Buffer<f32>; 3]| {
        buffers
            .each_ref()
            .map(|buffer| buffer.to_vec().expect("host memory"))
    };
    for len in [256, 20_001, 1_000_001, 20_000_001]
        .into_iter()
        .take(if suite.quick() { 1 } else { 4 })
    {
        let [a, b, c] = [1, 3, 2].map(|period| typed.upload(&input(len, period)));
        let mut buffers = [a?, b?, c?];
        for (job, interface) in interfaces {
            suite
                .cell(job, len, &mut buffers)
                .ours(|buffers| interface(buffers).expect("the lengths agree"))
                .reference(TYPED, |buffers| {
                    reference(buffers).expect("the lengths agree")
                })
                .target(Target::AtLeast(Against::Peer(TYPED), 1.0 / 1.1))
                .reset(|[a, ..]| typed.fill(a, -1.0).expect("host memory"))
                .run(|buffers| matches!(slices(buffers), [a, b, c] if is_triad(&a, &b, &c)))?;
        }
    }
    Ok(())
}

/// Ten times the input, where a tenth is already several times the last-level cache.
pub fn scaling(suite: &mut Suite, queue: &Queue) -> Result<()> {
    const JOB: &str = "triad, ten times the input";
    const TENTH: &str = "a tenth";
    if !suite.wants(JOB) {
        return Ok(());
    }
    let tenth = alpaka::cpu::streaming_threshold().min(64 << 20) / 2;
    let mut arrays = Arrays::new(queue, 10 * tenth)?;
    let (mut a, b, c) = arrays.aligned()?;
    let run = |a: &mut [f32], len| {
        queue
            .launch(triad(&mut a[..len], &b[..len], &c[..len], SCALE))
            .expect("the lengths agree")
    };
    suite
        .cell(JOB, 10 * tenth, &mut a)
        .ours(|a| run(a, 10 * tenth))
        .reference(TENTH, |a| run(a, tenth))
        .target(Target::AtLeast(Against::Peer(TENTH), 1.0 / 11.0))
        .reset(|a| a.fill(-1.0))
        .run(|a| is_triad(&a[..tenth], b, c) && (a[tenth] == -1.0 || is_triad(a, b, c)))?;
    Ok(())
}
