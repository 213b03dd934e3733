//! What all jobs share: an input, outputs that are checked, and the C peers.

use std::collections::BTreeSet;

use alpaka::prelude::*;
use alpaka_bench::{Native, Result, Suite, Target};

pub struct Bench {
    pub suite: Suite,
    pub queue: Queue,
    pub c: Native,
    /// The names of the jobs that have run.
    pub jobs: BTreeSet<String>,
}

/// One way to fill the outputs.
pub type Way<'a> = &'a dyn Fn(&mut [f32]);

pub struct Job<'a> {
    pub name: &'a str,
    /// The function in `peers.c`.
    pub in_c: &'a str,
    pub x: &'a [f32],
    pub columns: usize,
    pub offsets: &'a [usize],
    pub out_len: usize,
}

/// `Job` in `peers.c`.
#[repr(C)]
struct Arguments(*const f32, usize, usize, *const usize, *mut f32, usize);

impl<'a> Job<'a> {
    pub fn new(name: &'a str, in_c: &'a str, x: &'a [f32], out_len: usize) -> Self {
        Self {
            name,
            in_c,
            x,
            columns: 0,
            offsets: &[],
            out_len,
        }
    }
}

impl Bench {
    /// Small whole numbers, so few of them not zero that even a running `f32` sum of squares is exact.
    pub fn input(&mut self, len: usize) -> Result<Buffer<f32>> {
        let rng = self.suite.rng();
        let mut values = vec![0.0; len];
        for _ in 0..len.min(1 << 20) {
            values[rng.usize(1..len)] = rng.i32(-3..=3) as f32;
        }
        values[rng.usize(1..len)] = -4.0;
        Ok(self.queue.upload(&values)?)
    }

    /// Times `ours` beside the C functions and `peers`, the first of which says what is right.
    pub fn run(
        &mut self,
        job: Job,
        ours: impl Fn(&Queue, &mut [f32]) -> alpaka::Result<()>,
        peers: &[(&str, Way)],
    ) -> Result<()> {
        if !self.suite.wants(job.name) {
            return Ok(());
        }
        self.jobs.insert(job.name.to_owned());
        // SAFETY: every function in the file has this type.
        let c: unsafe extern "C" fn(&Arguments, bool) = unsafe { self.c.function(job.in_c)? };
        let in_c = |out: &mut [f32], parallel| {
            let (x, offsets) = (job.x, job.offsets.as_ptr());
            let arguments = Arguments(
                x.as_ptr(),
                x.len(),
                job.columns,
                offsets,
                out.as_mut_ptr(),
                out.len(),
            );
            // SAFETY: the job describes its slices.
            unsafe { c(&arguments, parallel) }
        };
        let mut expected = vec![0.0; job.out_len];
        peers[0].1(&mut expected);
        let mut buffer = self.queue.zeros(job.out_len)?;
        let (mut out, queue) = (buffer.as_mut_slice()?, &self.queue);
        let mut cell = (self.suite.cell(job.name, job.x.len(), &mut out))
            .ours(|out| ours(queue, out).expect("the shapes agree"))
            .peer("C OpenMP", |out| in_c(out, true))
            .peer("C, 1 thread", |out| in_c(out, false));
        for (name, way) in peers {
            cell = cell.peer(name, move |out| way(out));
        }
        let close = |(found, expected): (&f32, &f32)| {
            (found - expected).abs() <= 1e-2 * expected.abs().max(1e-2)
        };
        let written = if job.out_len > 3 { 4 * job.out_len } else { 0 };
        cell.traffic(size_of_val(job.x) + size_of_val(job.offsets), written)
            .target(Target::CpuKernel)
            .reset(|out| out.fill(f32::NAN))
            .run(|out| out.iter().zip(&expected).all(close))?;
        Ok(())
    }
}
