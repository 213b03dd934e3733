//! Jobs on rows, columns and segments.

use alpaka_bench::Result;
use alpaka_kernels::prelude::*;
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::job::{Bench, Job};

pub fn axes(bench: &mut Bench, x: &[f32]) -> Result<()> {
    let shapes = [
        ("rows of 4", 1, 4),
        ("rows of 50", 1, 50),
        ("3 long rows", 1, x.len() / 3),
        ("3 columns", 0, 3),
        ("columns of a square", 0, x.len().isqrt()),
    ];
    for (name, axis, columns) in shapes {
        let shape = [x.len() / columns, columns];
        let x = &x[..shape[0] * columns];
        let (span, array) = (
            Span::from(x).reshape(shape)?,
            ArrayView2::from_shape(shape, x).expect("the shape fits"),
        );
        let add =
            |sums: &mut [f32], row: &[f32]| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
        let added = |mut sums: Vec<f32>, row: &[f32]| {
            add(&mut sums, row);
            sums
        };
        let with_std = |out: &mut [f32]| {
            if axis == 1 {
                return (out.iter_mut().zip(x.chunks_exact(columns)))
                    .for_each(|(out, row)| *out = row.iter().sum());
            }
            out.fill(0.0);
            x.chunks_exact(columns).for_each(|row| add(out, row));
        };
        let with_rayon = |out: &mut [f32]| {
            let (rows, zeros) = (x.par_chunks_exact(columns), || vec![0.0; columns]);
            if axis == 1 {
                return out
                    .par_iter_mut()
                    .zip(rows)
                    .for_each(|(out, row)| *out = row.iter().sum());
            }
            out.copy_from_slice(&rows.fold(zeros, added).reduce(zeros, |a, b| added(a, &b)));
        };
        let with_ndarray = |out: &mut [f32]| array.sum_axis(Axis(axis)).assign_to(out);
        bench.run(
            Job {
                columns,
                ..Job::new(name, ["columns", "rows"][axis], x, shape[1 - axis])
            },
            |queue, out| reduce_axis(queue, span, axis, Sum, out),
            &[
                ("std", &with_std),
                ("rayon", &with_rayon),
                ("ndarray", &with_ndarray),
            ],
        )?;
    }
    Ok(())
}

pub fn segments(bench: &mut Bench, x: &[f32]) -> Result<()> {
    for (name, longest) in [("short segments", 16), ("long segments", x.len() / 2)] {
        let rng = bench.suite.rng();
        let next =
            |start: &usize| (*start < x.len()).then(|| x.len().min(start + rng.usize(..=longest)));
        let offsets: &[usize] = &std::iter::successors(Some(0), next).collect::<Vec<_>>();
        let sum = |(out, ends): (&mut f32, &[usize])| *out = x[ends[0]..ends[1]].iter().sum();
        bench.run(
            Job {
                offsets,
                ..Job::new(name, "segments", x, offsets.len() - 1)
            },
            |queue, out| reduce_segments(queue, x, offsets, Sum, out),
            &[
                ("std", &|out| {
                    out.iter_mut().zip(offsets.windows(2)).for_each(sum)
                }),
                ("rayon", &|out| {
                    out.par_iter_mut().zip(offsets.par_windows(2)).for_each(sum)
                }),
            ],
        )?;
    }
    Ok(())
}
