//! Scan, histogram and sort beside CUB's.

use std::ffi::c_int;

use alpaka::prelude::*;
use alpaka_bench::Result;

use crate::jobs::{Jobs, at_least, batch, input, is_near};
use crate::peers::Stream;

const SMALLEST: usize = 1 << 20;
const LARGEST: usize = 64 << 20;

/// Calls one of CUB's algorithms with its output and its input.
type Cub<O, I> = dyn Fn(&mut Buffer<O>, &Buffer<I>);

fn cub<O: Element, I: Element>(jobs: &Jobs, name: &str) -> Result<Box<Cub<O, I>>> {
    // SAFETY: each function below names the element types that peers.cu has for it.
    let call: unsafe extern "C" fn(Stream, *mut O, *const I, usize) -> c_int =
        unsafe { jobs.peers.function(name) }?;
    let stream = jobs.peers.stream;
    Ok(Box::new(move |output, input| {
        // SAFETY: the output has the size that the algorithm writes, and all work is on this stream.
        let status = unsafe {
            call(
                stream,
                output.span_mut().as_mut_ptr(),
                input.span().as_ptr(),
                input.len(),
            )
        };
        assert_eq!(status, 0);
    }))
}

pub fn scan(jobs: &mut Jobs, group: &str) -> Result<()> {
    let (queue, cub) = (jobs.queue, cub::<f32, f32>(jobs, "scan")?);
    for n in jobs.suite.sizes(SMALLEST, LARGEST) {
        let x = queue.upload(&input(n, 2))?;
        jobs.suite
            .cell(group, n, &mut queue.zeros::<f32>(n)?)
            .ours(batch(queue, |sums: &mut Buffer<f32>| {
                alpaka_kernels::inclusive_scan(queue, &x, sums, Sum).unwrap()
            }))
            .peer("CUB", batch(queue, |sums| cub(sums, &x)))
            .target(at_least(0.9))
            .reset(|sums| queue.fill(sums, -1.0).unwrap())
            .run(|sums| {
                let mut sums = queue.download(&*sums).unwrap().into_iter().enumerate();
                sums.all(|(i, sum)| is_near(sum, i.div_ceil(2) as f64))
            })?;
    }
    Ok(())
}

pub fn histogram(jobs: &mut Jobs, group: &str) -> Result<()> {
    const BINS: usize = 256;
    /// Our counts and CUB's narrower ones. A contestant leaves the other's at zero.
    type Counts = (Buffer<u64>, Buffer<u32>);
    let (queue, cub) = (jobs.queue, cub::<u32, f32>(jobs, "histogram")?);
    for n in jobs.suite.sizes(SMALLEST, LARGEST) {
        let mut expected = [0; BINS];
        let bins = (0..n)
            .map(|_| jobs.suite.rng().usize(..BINS))
            .inspect(|&bin| expected[bin] += 1);
        let x = queue.upload(&Vec::from_iter(
            bins.map(|bin| (bin as f32 + 0.5) / BINS as f32),
        ))?;
        let mut counts: Counts = (queue.zeros(BINS)?, queue.zeros(BINS)?);
        jobs.suite
            .cell(group, n, &mut counts)
            .ours(batch(queue, |counts: &mut Counts| {
                alpaka_kernels::histogram(queue, &x, 0.0..1.0, &mut counts.0).unwrap()
            }))
            .peer(
                "CUB",
                batch(queue, |counts: &mut Counts| cub(&mut counts.1, &x)),
            )
            .target(at_least(0.9))
            .reset(|(wide, narrow)| queue.fill(wide, 0).and(queue.fill(narrow, 0)).unwrap())
            .run(|(wide, narrow)| {
                let both = queue
                    .download(&*wide)
                    .unwrap()
                    .into_iter()
                    .zip(queue.download(&*narrow).unwrap());
                both.map(|(wide, narrow)| wide + u64::from(narrow))
                    .eq(expected)
            })?;
    }
    Ok(())
}

pub fn sort(jobs: &mut Jobs, group: &str) -> Result<()> {
    let (queue, cub) = (jobs.queue, cub::<u32, u32>(jobs, "sort")?);
    for n in jobs.suite.sizes(SMALLEST, LARGEST) {
        let mut expected = Vec::from_iter((0..n).map(|_| jobs.suite.rng().u32(..)));
        let keys = queue.upload(&expected)?;
        expected.sort_unstable();
        // Ours sorts in place, so its input is put back before each call, off the clock.
        jobs.suite
            .cell(group, n, &mut queue.zeros::<u32>(n)?)
            .ours(|sorted| {
                alpaka_kernels::sort(queue, sorted)
                    .and_then(|()| queue.wait())
                    .unwrap()
            })
            .peer("CUB", |sorted| {
                cub(sorted, &keys);
                queue.wait().unwrap();
            })
            .target(at_least(0.9))
            .reset_every_call(|sorted| {
                queue
                    .copy(&keys, sorted)
                    .and_then(|()| queue.wait())
                    .unwrap()
            })
            .run(|sorted| queue.download(&*sorted).unwrap() == expected)?;
    }
    Ok(())
}
