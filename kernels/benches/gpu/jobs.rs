//! The streaming kernels and the cost of a launch.

use std::ffi::c_int;
use std::time::Instant;

use alpaka_bench::{Against, Result, Suite, Target, median};
use alpaka_kernels::prelude::*;

use crate::headline::triad;
use crate::peers::{Peers, Stream};

const SCALE: f32 = 3.0;

pub struct Jobs<'a> {
    pub suite: &'a mut Suite,
    pub queue: &'a Queue,
    pub peers: &'a Peers,
}

/// Queues `work` several times and then waits, so that a cell does not mostly time the wait.
pub fn batch<S>(queue: &Queue, mut work: impl FnMut(&mut S)) -> impl FnMut(&mut S) {
    move |state| {
        (0..8).for_each(|_| work(state));
        queue.wait().unwrap();
    }
}

/// Small whole numbers, so that every order of summation gives nearly the same result.
pub fn input(len: usize, period: usize) -> Vec<f32> {
    (0..len).map(|i| (i % period) as f32).collect()
}

pub fn is_near(got: f32, exact: f64) -> bool {
    (f64::from(got) - exact).abs() <= 1e-2 * exact.abs()
}

pub fn at_least(ratio: f64) -> Target {
    Target::AtLeast(Against::Fastest, ratio)
}

type Triad =
    unsafe extern "C" fn(Stream, c_int, *mut f32, *const f32, *const f32, f32, usize) -> c_int;

pub fn cuda_triad(jobs: &mut Jobs, group: &str) -> Result<()> {
    triads(jobs, group, "CUDA", [16 << 20, 256 << 20], 0.97)
}

pub fn sycl_triad(jobs: &mut Jobs, group: &str) -> Result<()> {
    triads(jobs, group, "SYCL", [64 << 10, 16 << 20], 0.9)
}

fn triads(
    jobs: &mut Jobs,
    group: &str,
    peer: &str,
    [least, most]: [usize; 2],
    ratio: f64,
) -> Result<()> {
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: both libraries of peers define it so.
    let theirs: Triad = unsafe { jobs.peers.function("triad") }?;
    for n in jobs.suite.sizes(least, most) {
        let (b, c) = (queue.upload(&input(n, 3))?, queue.upload(&input(n, 2))?);
        let (b, c) = (b.span(), c.span());
        let variant = |variant| {
            batch(queue, move |a: &mut Buffer<f32>| {
                // SAFETY: each buffer has `n` elements, and all work on them is on this stream.
                let status = unsafe {
                    theirs(
                        stream,
                        variant,
                        a.span_mut().as_mut_ptr(),
                        b.as_ptr(),
                        c.as_ptr(),
                        SCALE,
                        n,
                    )
                };
                assert_eq!(status, 0);
            })
        };
        jobs.suite
            .cell(group, n, &mut queue.zeros::<f32>(n)?)
            .ours(batch(queue, |a: &mut Buffer<f32>| {
                queue.launch(triad(a, b, c, SCALE)).unwrap()
            }))
            .peer(peer, variant(0))
            .peer(peer, variant(1))
            .target(at_least(ratio))
            .reset(|a| queue.fill(a, -1.0).unwrap())
            .run(|a| {
                let expected = (0..n).map(|i| (i % 3) as f32 + SCALE * (i % 2) as f32);
                expected.eq(queue.download(&*a).unwrap())
            })?;
    }
    Ok(())
}

pub fn sum(jobs: &mut Jobs, group: &str) -> Result<()> {
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cu defines it so.
    let cub: unsafe extern "C" fn(Stream, *mut f32, *const f32, usize) -> c_int =
        unsafe { jobs.peers.function("sum") }?;
    let sizes = [
        jobs.suite.sizes(1 << 10, 1 << 20),
        jobs.suite.sizes(16 << 20, 256 << 20),
    ];
    for (n, ratio) in sizes
        .into_iter()
        .zip([1.5, 0.97])
        .flat_map(|(sizes, ratio)| sizes.into_iter().map(move |n| (n, ratio)))
    {
        let x = queue.upload(&input(n, 2))?;
        jobs.suite
            .cell(group, n, &mut DeviceScalar::<f32>::zero(queue)?)
            .ours(batch(queue, |total: &mut DeviceScalar<f32>| {
                reduce_into(queue, &x, Sum, total).unwrap()
            }))
            .peer(
                "CUB",
                batch(queue, |total: &mut DeviceScalar<f32>| {
                    // SAFETY: `x` has `n` elements, and all work on both is on this stream.
                    let status =
                        unsafe { cub(stream, total.span_mut().as_mut_ptr(), x.span().as_ptr(), n) };
                    assert_eq!(status, 0);
                }),
            )
            .target(at_least(ratio))
            .reset(|total| total.set(queue, -1.0).unwrap())
            .run(|total| is_near(total.get(queue).unwrap(), (n / 2) as f64))?;
    }
    Ok(())
}

pub fn dot(jobs: &mut Jobs, group: &str) -> Result<()> {
    type Dot =
        unsafe extern "C" fn(Stream, c_int, *mut f32, *const f32, *const f32, usize) -> c_int;
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cpp defines it so.
    let theirs: Dot = unsafe { jobs.peers.function("dot") }?;
    for n in jobs.suite.sizes(64 << 10, 16 << 20) {
        let (x, y) = (queue.upload(&input(n, 3))?, queue.upload(&input(n, 2))?);
        let (x, y) = (x.span(), y.span());
        let exact = (0..n).map(|i| (i % 3 * (i % 2)) as f64).sum();
        let variant = |variant| {
            batch(queue, move |total: &mut DeviceScalar<f32>| {
                // SAFETY: both inputs have `n` elements, and all work on them is on this stream.
                let status = unsafe {
                    theirs(
                        stream,
                        variant,
                        total.span_mut().as_mut_ptr(),
                        x.as_ptr(),
                        y.as_ptr(),
                        n,
                    )
                };
                assert_eq!(status, 0);
            })
        };
        jobs.suite
            .cell(group, n, &mut DeviceScalar::<f32>::zero(queue)?)
            .ours(batch(queue, |total: &mut DeviceScalar<f32>| {
                dot_into(queue, x, y, total).unwrap()
            }))
            .peer("SYCL", variant(0))
            .peer("SYCL", variant(1))
            .target(at_least(0.9))
            .reset(|total| total.set(queue, -1.0).unwrap())
            .run(|total| is_near(total.get(queue).unwrap(), exact))?;
    }
    Ok(())
}

/// The host's time to queue one small triad, in bursts that do not fill the driver's queue.
pub fn launch(jobs: &mut Jobs, group: &str) -> Result<()> {
    const LEN: usize = 256;
    const BURST: u32 = 200;
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cu defines it so.
    let raw: Triad = unsafe { jobs.peers.function("raw_launch") }?;
    let (mut a, b) = (queue.zeros::<f32>(LEN)?, queue.upload(&[1.0f32; LEN])?);
    let mut seconds = [Vec::new(), Vec::new()];
    for turn in 0..102 {
        queue.fill(&mut a, 0.0)?;
        queue.wait()?;
        let (to, from, start) = (a.span_mut().as_mut_ptr(), b.span().as_ptr(), Instant::now());
        for _ in 0..BURST {
            match turn % 2 {
                0 => queue.launch(triad(&mut a, &b, &b, SCALE))?,
                // SAFETY: both buffers have `LEN` elements, and all work on them is on this stream.
                _ => assert_eq!(unsafe { raw(stream, 0, to, from, from, SCALE, LEN) }, 0),
            }
        }
        seconds[turn % 2].push((start.elapsed() / BURST).as_secs_f64());
        assert_eq!(queue.download(&a)?, [1.0 + SCALE; LEN]);
    }
    let [ours, raw] = seconds.map(|seconds| 1e6 * median(seconds));
    let outcome = (
        ours <= raw + 1.0,
        format!("{ours:.2} µs against {raw:.2} µs"),
    );
    jobs.suite
        .verdict(group, "within 1 µs of cuLaunchKernel", Some(outcome));
    Ok(())
}
