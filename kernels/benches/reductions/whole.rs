//! Jobs on a whole list.

use alpaka_bench::Result;
use alpaka_kernels::prelude::*;
use ndarray::{Zip, aview1};
use rayon::prelude::*;

use crate::job::{Bench, Job};

pub fn sums(bench: &mut Bench, x: &[f32]) -> Result<()> {
    let a = std::hint::black_box(3.0f32);
    bench.run(
        Job::new("sum", "sum", x, 1),
        |queue, out| reduce_into(queue, x, Sum, out),
        &[
            ("std", &|out| out[0] = x.iter().sum()),
            ("rayon", &|out| out[0] = x.par_iter().sum()),
            ("ndarray", &|out| out[0] = aview1(x).sum()),
        ],
    )?;
    bench.run(
        Job::new("map", "map", x, x.len()),
        |queue, out| map(queue, x, closure!(|x| a * x + 1.0), out),
        &[
            ("std", &|out| {
                out.iter_mut()
                    .zip(x)
                    .for_each(|(out, x)| *out = a * x + 1.0)
            }),
            ("rayon", &|out| {
                out.par_iter_mut()
                    .zip(x)
                    .for_each(|(out, x)| *out = a * x + 1.0)
            }),
            ("ndarray", &|out| {
                Zip::from(out).and(x).for_each(|out, x| *out = a * x + 1.0)
            }),
        ],
    )?;
    bench.run(
        Job::new("map-reduce", "map_reduce", x, 1),
        |queue, out| map_reduce_into(queue, x, closure!(|x| (a * x).abs()), Sum, out),
        &[
            ("std", &|out| out[0] = x.iter().map(|x| (a * x).abs()).sum()),
            ("rayon", &|out| {
                out[0] = x.par_iter().map(|x| (a * x).abs()).sum()
            }),
            ("ndarray", &|out| {
                out[0] = aview1(x).fold(0.0, |sum, x| sum + (a * x).abs())
            }),
        ],
    )
}

pub fn statistics(bench: &mut Bench, x: &[f32]) -> Result<()> {
    let order = |a: &(usize, &f32), b: &(usize, &f32)| a.1.total_cmp(b.1);
    let at = |found: Option<(usize, &f32)>| found.map_or(0.0, |(index, _)| x[index]);
    bench.run(
        Job::new("arg-min", "arg_min", x, 1),
        |queue, out| {
            arg_min(queue, x).map(|found| out[0] = found.map_or(0.0, |found| x[found.index]))
        },
        &[
            ("std", &|out| {
                out[0] = at(x.iter().enumerate().min_by(order))
            }),
            ("rayon", &|out| {
                out[0] = at(x.par_iter().enumerate().min_by(order))
            }),
        ],
    )?;

    let none = [f32::INFINITY, -f32::INFINITY, 0.0];
    let join = |a: [f32; 3], b: [f32; 3]| [a[0].min(b[0]), a[1].max(b[1]), a[2] + b[2]];
    bench.run(
        Job::new("min-max-sum", "min_max_sum", x, 3),
        |queue, out| {
            min_max_sum(queue, x).map(|found| out.copy_from_slice(&<[f32; 3]>::from(found)))
        },
        &[
            ("std", &|out| {
                out.copy_from_slice(&x.iter().map(|x| [*x; 3]).fold(none, join))
            }),
            ("rayon", &|out| {
                out.copy_from_slice(&x.par_iter().map(|x| [*x; 3]).reduce(|| none, join))
            }),
            ("ndarray", &|out| {
                out.copy_from_slice(&aview1(x).fold(none, |all, x| join(all, [*x; 3])))
            }),
        ],
    )?;

    let powers = |value: &f32| [value - x[0], (value - x[0]).powi(2)];
    let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
    let finish = |out: &mut [f32], sums: [f32; 2]| {
        let [offset, square] = sums.map(|sum| sum / x.len() as f32);
        out.copy_from_slice(&[x[0] + offset, square - offset * offset]);
    };
    bench.run(
        Job::new("mean-variance", "mean_variance", x, 2),
        |queue, out| {
            mean_variance(queue, x).map(|found| out.copy_from_slice(&[found.mean, found.variance]))
        },
        &[
            ("std", &|out| {
                finish(out, x.iter().map(powers).fold([0.0; 2], add))
            }),
            ("rayon", &|out| {
                finish(out, x.par_iter().map(powers).reduce(|| [0.0; 2], add))
            }),
        ],
    )
}
