//! Conjugate gradients for Poisson's equation on a square, with a band of grid lines on each rank.

use std::ops::Range;

use alpaka::Result;
use alpaka_collectives::prelude::*;
use alpaka_collectives::{NeighbourExchange, Pattern};

/// `q = A p` for a CSR matrix.
#[kernel]
fn multiply(
    acc: &Acc,
    starts: View<u32>,
    columns: View<u32>,
    values: View<f64>,
    p: View<f64>,
    q: ViewMut<f64>,
) {
    acc.for_each_row(
        (segments(starts, (columns, values)), q),
        |row, _, (entries, q)| {
            *q = row.reduce(entries, Sum, |_, (column, value)| {
                *value * p[*column as usize]
            });
        },
    );
}

/// `x += αp` and `r -= αq`, and the new `r·r`.
#[kernel]
fn step(
    acc: &Acc,
    rr: ScalarView<f64>,
    pq: ScalarView<f64>,
    p: View<f64>,
    q: View<f64>,
    x: ViewMut<f64>,
    r: ViewMut<f64>,
    next: ViewMut<f64>,
) {
    let alpha = ratio(rr.get(), pq.get());
    acc.reduce((x, r, p, q), Sum, next, |_, (x, r, p, q)| {
        *x += alpha * *p;
        *r -= alpha * *q;
        *r * *r
    });
}

/// `p = r + βp`.
#[kernel]
fn turn(acc: &Acc, next: ScalarView<f64>, rr: ScalarView<f64>, r: View<f64>, p: ViewMut<f64>) {
    let beta = ratio(next.get(), rr.get());
    acc.for_each((p, r), |_, (p, r)| *p = *r + beta * *p);
}

/// The quotient, or 0 once the residual has vanished between two tests of convergence.
#[device]
fn ratio(above: f64, below: f64) -> f64 {
    if below == 0.0 { 0.0 } else { above / below }
}

/// The lines of an `n` by `n` grid that `rank` holds. With more ranks than lines, the last have none.
pub fn band(n: usize, rank: usize, ranks: usize) -> Range<usize> {
    let start = |rank: usize| rank * (n / ranks) + rank.min(n % ranks);
    start(rank)..start(rank + 1)
}

pub struct Solver<'a> {
    world: &'a Communicator,
    queue: &'a Queue,
    halo: NeighbourExchange<'a, f64>,
    starts: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
    /// The part of `p` between its two ghost lines.
    own: Range<usize>,
    pub x: Buffer<f64>,
    r: Buffer<f64>,
    p: Buffer<f64>,
    q: Buffer<f64>,
    /// `r·r`, the next `r·r`, and `p·q`. They never leave the device.
    scalars: [DeviceScalar<f64>; 3],
}

impl<'a> Solver<'a> {
    /// Starts from zero, for the five-point Laplacian and this rank's part `b` of the right-hand side.
    pub fn new(world: &'a Communicator, queue: &'a Queue, n: usize, b: &[f64]) -> Result<Self> {
        let (me, lines) = (world.rank(), band(n, world.rank(), world.size()));
        let own = n..n + b.len();
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for at in own.clone() {
            let (line, column) = (lines.start + at / n - 1, at % n);
            let stencil = [
                (line > 0, at - n, -1.0),
                (column > 0, at - 1, -1.0),
                (true, at, 4.0),
                (column + 1 < n, at + 1, -1.0),
                (line + 1 < n, at + n, -1.0),
            ];
            for (_, at, value) in stencil.into_iter().filter(|(inside, ..)| *inside) {
                columns.push(at as u32);
                values.push(value);
            }
            starts.push(columns.len() as u32);
        }

        let mut pattern = Pattern::new(own.end + n);
        if !lines.is_empty() && lines.start > 0 {
            pattern.send(me - 1, n..2 * n).receive(me - 1, ..n);
        }
        if lines.end < n {
            pattern
                .send(me + 1, own.end - n..own.end)
                .receive(me + 1, own.end..);
        }

        let (r, mut p) = (queue.upload(b)?, queue.zeros(own.end + n)?);
        queue.copy(&r, p.slice_mut(own.clone())?)?;
        let mut scalars = [
            DeviceScalar::zero(queue)?,
            DeviceScalar::zero(queue)?,
            DeviceScalar::zero(queue)?,
        ];
        world.dot_into(queue, &r, &r, &mut scalars[0])?;
        let (starts, columns, values) = (
            queue.upload(&starts)?,
            queue.upload(&columns)?,
            queue.upload(&values)?,
        );
        let (halo, x, q) = (
            world.neighbour_exchange(&pattern)?,
            queue.zeros(b.len())?,
            queue.zeros(b.len())?,
        );
        Ok(Self {
            world,
            queue,
            halo,
            starts,
            columns,
            values,
            own,
            x,
            r,
            p,
            q,
            scalars,
        })
    }

    /// Queues one iteration.
    pub fn iterate(&mut self) -> Result<()> {
        let Self {
            world,
            queue,
            halo,
            starts,
            columns,
            values,
            own,
            x,
            r,
            p,
            q,
            scalars: [rr, next, pq],
        } = self;
        halo.start(queue, &*p)?;
        halo.finish(queue, &mut *p)?;
        queue.launch(multiply(&*starts, &*columns, &*values, &*p, &mut *q))?;
        world.dot_into(queue, p.slice(own.clone())?, &*q, &mut *pq)?;
        queue.launch(step(
            &*rr,
            &*pq,
            p.slice(own.clone())?,
            &*q,
            x,
            &mut *r,
            &mut *next,
        ))?;
        world.allreduce_on(queue, &mut *next, Sum)?;
        queue.launch(turn(&*next, &*rr, &*r, p.slice_mut(own.clone())?))?;
        std::mem::swap(rr, next);
        Ok(())
    }

    /// The norm of the residual, for which the host waits.
    pub fn residual(&self) -> Result<f64> {
        Ok(self.scalars[0].get(self.queue)?.sqrt())
    }
}
