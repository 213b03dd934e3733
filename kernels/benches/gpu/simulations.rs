//! The examples' kernels beside hand-written CUDA.

use std::ffi::c_int;

use alpaka::prelude::*;
use alpaka_bench::Result;

use crate::headline::{heat2d, nbody, softmax};
use crate::jobs::{Jobs, at_least, batch, input};
use crate::peers::Stream;

/// A peer that takes an output, an input, one more argument and a size.
type Peer<O, I, A> = unsafe extern "C" fn(Stream, *mut O, *const I, A, usize) -> c_int;

pub fn heat2d(jobs: &mut Jobs, group: &str) -> Result<()> {
    // With this rate and whole numbers, every form of the sum is exact.
    const RATE: f32 = 0.125;
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cu defines it so.
    let theirs: Peer<f32, f32, f32> = unsafe { jobs.peers.function("heat2d") }?;
    for side in [1024, 3001, 8192] {
        let host = input(side * side, 7);
        let u = queue.upload(&host)?;
        jobs.suite
            .cell(
                group,
                side * side,
                &mut Buffer::<f32, 2>::zeros(queue, [side, side])?,
            )
            .ours(batch(queue, |next: &mut Buffer<f32, 2>| {
                let u = u.span().reshape([side, side]).unwrap();
                queue.launch(heat2d::heat_step(RATE, u, next)).unwrap();
            }))
            .peer(
                "CUDA",
                batch(queue, |next: &mut Buffer<f32, 2>| {
                    // SAFETY: both grids have this side, and all work on them is on this stream.
                    let status = unsafe {
                        theirs(
                            stream,
                            next.span_mut().as_mut_ptr(),
                            u.span().as_ptr(),
                            RATE,
                            side,
                        )
                    };
                    assert_eq!(status, 0);
                }),
            )
            .target(at_least(0.9))
            .reset(|next| queue.fill(next, -1.0).unwrap())
            .run(|next| {
                let next = queue.download(&*next).unwrap();
                let mut interior = (1..side - 1).flat_map(|y| y * side + 1..(y + 1) * side - 1);
                let around = |i: usize| host[i - side] + host[i + side] + host[i - 1] + host[i + 1];
                interior.all(|i| next[i] == 0.5 * host[i] + RATE * around(i))
            })?;
    }
    Ok(())
}

pub fn nbody(jobs: &mut Jobs, group: &str) -> Result<()> {
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cu defines it so.
    let theirs: Peer<[f32; 3], nbody::Body, f32> = unsafe { jobs.peers.function("nbody") }?;
    for n in [16 << 10, 70_001, 128 << 10] {
        let host = Vec::from_iter((0..n).map(|_| [(); 4].map(|()| jobs.suite.rng().f32())));
        let bodies = queue.upload(&host)?;
        jobs.suite
            .cell(group, n, &mut queue.zeros::<[f32; 3]>(n)?)
            .ours(batch(queue, |pulls: &mut Buffer<[f32; 3]>| {
                queue
                    .launch(nbody::gravity(&bodies, &bodies, pulls))
                    .unwrap()
            }))
            .peer(
                "CUDA",
                batch(queue, |pulls: &mut Buffer<[f32; 3]>| {
                    let (pulls, bodies) = (pulls.span_mut().as_mut_ptr(), bodies.span().as_ptr());
                    // SAFETY: both buffers have `n` elements, and all work on them is on this stream.
                    let status = unsafe { theirs(stream, pulls, bodies, nbody::SOFTENING, n) };
                    assert_eq!(status, 0);
                }),
            )
            .target(at_least(0.9))
            .reset(|pulls| queue.fill(pulls, [0.0; 3]).unwrap())
            .run(|pulls| {
                let mut sample = host
                    .iter()
                    .zip(queue.download(&*pulls).unwrap())
                    .step_by(n / 64 - 1);
                sample.all(|(&body, pull)| nbody::relative_error(body, &host, pull) < 1e-3)
            })?;
    }
    Ok(())
}

pub fn softmax(jobs: &mut Jobs, group: &str) -> Result<()> {
    let (queue, stream) = (jobs.queue, jobs.peers.stream);
    // SAFETY: peers.cu defines it so.
    let theirs: Peer<f32, f32, usize> = unsafe { jobs.peers.function("softmax") }?;
    for [rows, columns] in [
        [1 << 10, 1024],
        [64 << 10, 1024],
        [200_001, 200],
        [9001, 5000],
    ] {
        let host = input(rows * columns, 7);
        let x = queue.upload(&host)?;
        jobs.suite
            .cell(
                group,
                format!("{rows} x {columns}"),
                &mut Buffer::<f32, 2>::zeros(queue, [rows, columns])?,
            )
            .ours(batch(queue, |y: &mut Buffer<f32, 2>| {
                let x = x.span().reshape([rows, columns]).unwrap();
                queue.launch(softmax::softmax::<f32>(x, y)).unwrap();
            }))
            .peer(
                "CUDA",
                batch(queue, |y: &mut Buffer<f32, 2>| {
                    // SAFETY: both have this shape, and all work on them is on this stream.
                    let status = unsafe {
                        theirs(
                            stream,
                            y.span_mut().as_mut_ptr(),
                            x.span().as_ptr(),
                            rows,
                            columns,
                        )
                    };
                    assert_eq!(status, 0);
                }),
            )
            .target(at_least(0.9))
            .reset(|y| queue.fill(y, -1.0).unwrap())
            .run(|y| {
                let y = queue.download(&*y).unwrap();
                host.chunks(columns)
                    .zip(y.chunks(columns))
                    .all(|(x, y)| softmax::is_softmax(x, y))
            })?;
    }
    Ok(())
}
