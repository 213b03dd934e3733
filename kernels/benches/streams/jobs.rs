//! The cells that have peers.

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite, Target};
use alpaka_kernels::dot;
use rayon::prelude::*;

use crate::peers::{OPENMP, Peers};
use crate::{SCALE, axpy, triad};

/// An output and two inputs, on which every contestant works.
pub struct Arrays {
    buffers: [Buffer<f32>; 3],
    len: usize,
}

pub type Slices<'a> = (&'a mut [f32], &'a [f32], &'a [f32]);

/// Small whole numbers, so that element-wise results are exact with or without fused multiply-adds.
pub fn input(len: usize, period: usize) -> Vec<f32> {
    (0..len).map(|i| (i % period) as f32).collect()
}

pub fn is_triad(a: &[f32], b: &[f32], c: &[f32]) -> bool {
    a.iter()
        .zip(b)
        .zip(c)
        .all(|((&a, b), c)| a == b + SCALE * c)
}

/// Returns a test of a dot product. The bound is for the peers, whose running sums lose digits.
pub fn is_dot(x: &[f32], y: &[f32]) -> impl Fn(f32) -> bool + use<> {
    let exact: f64 = x.iter().zip(y).map(|(&x, &y)| f64::from(x * y)).sum();
    let tolerance = if exact < 2f64.powi(24) {
        0.0
    } else {
        0.05 * exact
    };
    move |got| (f64::from(got) - exact).abs() <= tolerance
}

impl Arrays {
    pub fn new(queue: &Queue, len: usize) -> Result<Self> {
        let [a, b, c] = [1, 3, 2].map(|period| queue.upload(&input(len + 8, period)));
        Ok(Self {
            buffers: [a?, b?, c?],
            len,
        })
    }

    pub fn aligned(&mut self) -> Result<Slices<'_>> {
        self.from([0; 3])
    }

    pub fn misaligned(&mut self) -> Result<Slices<'_>> {
        self.from([1, 2, 7])
    }

    fn from(&mut self, starts: [usize; 3]) -> Result<Slices<'_>> {
        let [a, b, c] = &mut self.buffers;
        let [i, j, k] = starts.map(|start| start..start + self.len);
        Ok((
            &mut a.as_mut_slice()?[i],
            &b.as_slice()?[j],
            &c.as_slice()?[k],
        ))
    }
}

pub struct Jobs {
    pub queue: Queue,
    pub peers: Peers,
}

fn rayon_triad(a: &mut [f32], b: &[f32], c: &[f32]) {
    a.par_iter_mut()
        .zip(b)
        .zip(c)
        .for_each(|((a, b), c)| *a = b + SCALE * c);
}

fn rayon_dot(x: &[f32], y: &[f32]) -> f32 {
    x.par_iter().zip(y).map(|(x, y)| x * y).sum()
}

const NEVER_BEHIND_OPENMP: Target = Target::AtLeast(Against::Peer(OPENMP), 0.95);

impl Jobs {
    fn our_triad(&self, a: &mut [f32], b: &[f32], c: &[f32]) {
        self.queue
            .launch(triad(a, b, c, SCALE))
            .expect("the lengths agree");
    }

    fn our_dot(&self, x: &[f32], y: &[f32]) -> f32 {
        dot(&self.queue, x, y).expect("the lengths agree")
    }

    pub fn triad(&self, suite: &mut Suite, job: &str, (mut a, b, c): Slices) -> Result<()> {
        let mut cell = suite
            .cell(job, b.len(), &mut a)
            .ours(|a| self.our_triad(a, b, c))
            .peer("rayon", |a| rayon_triad(a, b, c));
        for &(name, peer) in &self.peers.triads {
            cell = cell.peer(name, move |a| peer.call(a, b, c, SCALE));
        }
        cell.traffic(8 * b.len(), 4 * b.len())
            .target(Target::CpuKernel)
            .target(NEVER_BEHIND_OPENMP)
            .reset(|a| a.fill(-1.0))
            .run(|a| is_triad(a, b, c))?;
        Ok(())
    }

    pub fn axpy(&self, suite: &mut Suite, (mut y, start, x): Slices) -> Result<()> {
        let mut cell = suite
            .cell("axpy", x.len(), &mut y)
            .ours(|y| {
                self.queue
                    .launch(axpy(SCALE, x, &mut **y))
                    .expect("the lengths agree")
            })
            .peer("rayon", |y| {
                y.par_iter_mut().zip(x).for_each(|(y, x)| *y += SCALE * x)
            });
        for &(name, peer) in &self.peers.axpys {
            cell = cell.peer(name, move |y| peer.call(SCALE, x, y));
        }
        cell.traffic_in_place(8 * x.len(), 4 * x.len())
            .target(Target::CpuKernel)
            .reset(|y| y.copy_from_slice(start))
            .run(|y| is_triad(y, start, x))?;
        Ok(())
    }

    pub fn dot(&self, suite: &mut Suite, job: &str, (_, x, y): Slices) -> Result<()> {
        let (mut total, is_right) = (0.0, is_dot(x, y));
        let mut cell = suite
            .cell(job, x.len(), &mut total)
            .ours(|total| *total = self.our_dot(x, y))
            .peer("rayon", |total| *total = rayon_dot(x, y));
        for &(name, peer) in &self.peers.dots {
            cell = cell.peer(name, move |total| *total = peer.call(x, y));
        }
        cell.traffic(8 * x.len(), 0)
            .target(Target::CpuKernel)
            .target(NEVER_BEHIND_OPENMP)
            .reset(|total| *total = -1.0)
            .run(|total| is_right(*total))?;
        Ok(())
    }

    /// Counts the consumer's time, so that a store past the caches cannot just move its cost.
    pub fn triad_then_read(&self, suite: &mut Suite, (a, b, c): Slices) -> Result<()> {
        rayon_triad(a, b, c);
        let is_right = is_dot(a, c);
        let mut state = (a, 0.0);
        let mut cell = suite
            .cell("triad, then a read", b.len(), &mut state)
            .ours(|(a, total)| {
                self.our_triad(a, b, c);
                *total = self.our_dot(a, c);
            });
        for (&(name, triad), &(_, dot)) in self.peers.triads.iter().zip(&self.peers.dots) {
            cell = cell.peer(name, move |(a, total)| {
                triad.call(a, b, c, SCALE);
                *total = dot.call(a, c);
            });
        }
        cell.target(Target::AtLeast(Against::Fastest, 0.95))
            .reset(|(a, _)| a.fill(-1.0))
            .run(|(a, total)| is_triad(a, b, c) && is_right(*total))?;
        Ok(())
    }
}
