//! The algorithms that pass over their input once or twice.

use alpaka_bench::{Result, Rng};
use alpaka_kernels::prelude::*;
use rayon::prelude::*;

use crate::openmp::{OpenMp, ScanFn};
use crate::{Bench, FLOOR};

/// As in `peers.c`.
const BINS: usize = 256;

pub fn run(bench: &mut Bench) -> Result<()> {
    bench.group("scan f32", |bench, group, len| {
        scan(bench, group, len, |c| c.scan_f32)
    })?;
    bench.group("compact", |bench, group, len| {
        select::<false>(bench, group, len, 0.5)
    })?;
    bench.group("histogram", |bench, group, len| bin(bench, group, len, 0.0))?;
    if bench.suite.quick() {
        return Ok(());
    }
    bench.group("scan u32", |bench, group, len| {
        scan(bench, group, len, |c| c.scan_u32)
    })?;
    bench.group("compact, 1% kept", |bench, group, len| {
        select::<false>(bench, group, len, 0.01)
    })?;
    bench.group("partition", |bench, group, len| {
        select::<true>(bench, group, len, 0.5)
    })?;
    bench.group("histogram, 90% in one bin", |bench, group, len| {
        bin(bench, group, len, 0.9)
    })?;
    bench.group("histogram, all in one bin", |bench, group, len| {
        bin(bench, group, len, 1.0)
    })?;
    bench.group("iota", count_up)?;
    bench.group("gather", permute)
}

fn random<T>(bench: &mut Bench, len: usize, value: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..len).map(|_| value(bench.suite.rng())).collect()
}

/// Elements per rayon task: a few tasks for each thread.
fn task_len(len: usize) -> usize {
    len.div_ceil(4 * rayon::current_num_threads())
}

fn count_up(bench: &mut Bench, group: &str, len: usize) -> Result<()> {
    let fill = |first: usize, out: &mut [u32]| {
        for (at, value) in out.iter_mut().enumerate() {
            *value = (first + at) as u32;
        }
    };
    let each = task_len(len);
    // SAFETY: the output has `len` elements.
    let openmp = (bench.openmp.as_ref())
        .map(|c| |out: &mut Vec<u32>| unsafe { (c.iota)(out.as_mut_ptr(), len) });
    (bench.suite.cell(group, len, &mut vec![0u32; len]))
        .ours(|out| iota(&bench.queue, out, 0).unwrap())
        .peer("std", |out| fill(0, out))
        .peer("rayon", |out| {
            out.par_chunks_mut(each)
                .enumerate()
                .for_each(|(at, out)| fill(at * each, out))
        })
        .peer_if("OpenMP", openmp)
        .traffic(0, 4 * len)
        .target(FLOOR)
        .reset(|out| out.fill(7))
        .run(|out| out.iter().copied().eq(0..len as u32))?;
    Ok(())
}

fn permute(bench: &mut Bench, group: &str, len: usize) -> Result<()> {
    let (input, mut order) = (random(bench, len, Rng::f32), Vec::from_iter(0..len as u32));
    bench.suite.rng().shuffle(&mut order);
    let pick = |(out, at): (&mut f32, &u32)| *out = input[*at as usize];
    let openmp = bench.openmp.as_ref().map(|c| {
        // SAFETY: all three have `len` elements, and the order is a permutation.
        |out: &mut Vec<f32>| unsafe {
            (c.gather)(input.as_ptr(), order.as_ptr(), out.as_mut_ptr(), len)
        }
    });
    (bench.suite.cell(group, len, &mut vec![0f32; len]))
        .ours(|out| gather(&bench.queue, &input, &order, out).unwrap())
        .peer("std", |out| out.iter_mut().zip(&order).for_each(pick))
        .peer("rayon", |out| out.par_iter_mut().zip(&order).for_each(pick))
        .peer_if("OpenMP", openmp)
        .traffic(8 * len, 4 * len)
        .target(FLOOR)
        .reset(|out| out.fill(-1.0))
        .run(|out| {
            out.iter()
                .zip(&order)
                .all(|(out, at)| *out == input[*at as usize])
        })?;
    Ok(())
}

fn scan<T: Scalar<Accumulator = T>>(
    bench: &mut Bench,
    group: &str,
    len: usize,
    in_c: fn(&OpenMp) -> [ScanFn<T>; 2],
) -> Result<()> {
    // Small whole numbers, so that every order gives the same sums.
    let input = random(bench, len, |rng| T::of(rng.i32(-3..=3)));
    let scan_from = |mut sum: T, input: &[T], out: &mut [T]| {
        for (out, value) in out.iter_mut().zip(input) {
            sum = sum.plus(*value);
            *out = sum;
        }
    };
    let mut expected = vec![T::ZERO; len];
    scan_from(T::ZERO, &input, &mut expected);
    let (each, source) = (task_len(len), &input);
    let [simd, parallel] = [0, 1].map(|which| {
        let scan = bench.openmp.as_ref().map(|c| in_c(c)[which]);
        scan.map(|scan| {
            // SAFETY: both have `len` elements.
            move |out: &mut Vec<T>| unsafe { scan(source.as_ptr(), out.as_mut_ptr(), len) }
        })
    });
    let total = |values: &[T]| values.iter().fold(T::ZERO, |sum, value| sum.plus(*value));
    (bench.suite.cell(group, len, &mut vec![T::ZERO; len]))
        .ours(|out| inclusive_scan(&bench.queue, &input, out, Sum).unwrap())
        .peer("std", |out| scan_from(T::ZERO, &input, out))
        .peer("ndarray", |out| {
            out.copy_from_slice(&input);
            let mut array = ndarray::ArrayViewMut1::from(&mut out[..]);
            array.accumulate_axis_inplace(ndarray::Axis(0), |sum, value| *value = sum.plus(*value));
        })
        .peer("rayon", |out| {
            let totals: Vec<T> = input.par_chunks(each).map(total).collect();
            let chunks = out
                .par_chunks_mut(each)
                .zip(input.par_chunks(each))
                .enumerate();
            chunks.for_each(|(at, (out, input))| scan_from(total(&totals[..at]), input, out));
        })
        .peer_if("OpenMP", simd)
        .peer_if("OpenMP", parallel)
        .traffic(size_of::<T>() * len, size_of::<T>() * len)
        .target(FLOOR)
        .reset(|out| out.fill(T::ONE))
        .run(|out| *out == expected)?;
    Ok(())
}

fn select<const PARTITION: bool>(
    bench: &mut Bench,
    group: &str,
    len: usize,
    limit: f32,
) -> Result<()> {
    type State = (Vec<f32>, usize);
    let input = random(bench, len, Rng::f32);
    let keep = |value: &f32| *value < limit;
    let (mut expected, others): (Vec<f32>, Vec<f32>) = input.iter().partition(|value| keep(value));
    let kept = expected.len();
    if PARTITION {
        expected.extend(others);
    }
    let openmp = bench.openmp.as_ref().map(|c| {
        // SAFETY: both have `len` elements.
        |(out, count): &mut State| unsafe {
            *count = (c.select_below)(input.as_ptr(), out.as_mut_ptr(), len, limit, PARTITION)
        }
    });
    // Rayon can only collect into a vector, and not into a slice.
    let mut collected = Vec::new();
    let below = closure!(|value: f32| value < limit);
    (bench.suite.cell(group, len, &mut (vec![0f32; len], 0)))
        .ours(|(out, count)| {
            *count = match PARTITION {
                true => partition(&bench.queue, &input, out, below).unwrap(),
                false => compact(&bench.queue, &input, out, below).unwrap(),
            }
        })
        .peer("std", |(out, count)| {
            let mut places = [
                if PARTITION {
                    input.iter().filter(|value| keep(value)).count()
                } else {
                    0
                },
                0,
            ];
            for value in &input {
                let kept = keep(value);
                out[std::hint::select_unpredictable(kept | !PARTITION, places[1], places[0])] =
                    *value;
                places = [
                    places[0] + usize::from(!kept),
                    places[1] + usize::from(kept),
                ];
            }
            *count = places[1];
        })
        .peer("rayon", |(out, count)| {
            collected.clear();
            collected.par_extend(input.par_iter().copied().filter(keep));
            *count = collected.len();
            if PARTITION {
                collected.par_extend(input.par_iter().copied().filter(|value| !keep(value)));
                std::mem::swap(out, &mut collected);
            } else {
                out[..*count].copy_from_slice(&collected);
            }
        })
        .peer_if("OpenMP", openmp)
        .traffic(4 * len, 4 * expected.len())
        .target(FLOOR)
        .reset(|(out, _)| out.fill(-1.0))
        .run(|(out, count)| *count == kept && out.starts_with(&expected))?;
    Ok(())
}

/// A histogram of values of which the share `hot` is in one bin.
fn bin(bench: &mut Bench, group: &str, len: usize, hot: f32) -> Result<()> {
    let input = random(
        bench,
        len,
        |rng| if rng.f32() < hot { 0.3 } else { rng.f32() },
    );
    let count = |values: &[f32]| {
        let mut counts = [0u64; BINS];
        for value in values.iter().filter(|value| (0.0..1.0).contains(*value)) {
            counts[(value * BINS as f32) as i32 as usize] += 1;
        }
        counts
    };
    let expected = count(&input);
    let openmp = bench.openmp.as_ref().map(|c| {
        // SAFETY: the input has `len` elements, and there are `BINS` counts.
        |counts: &mut [u64; BINS]| unsafe {
            (c.histogram)(input.as_ptr(), counts.as_mut_ptr(), len)
        }
    });
    (bench.suite.cell(group, len, &mut [0; BINS]))
        .ours(|counts| histogram(&bench.queue, &input, 0.0..1.0, counts).unwrap())
        .peer("std", |counts| *counts = count(&input))
        .peer("rayon", |counts| {
            let parts = input.par_chunks(task_len(len)).map(count);
            *counts = parts.reduce(
                || [0; BINS],
                |a, b| std::array::from_fn(|bin| a[bin] + b[bin]),
            );
        })
        .peer_if("OpenMP", openmp)
        .traffic(4 * len, 0)
        .target(FLOOR)
        .reset(|counts| counts.fill(1))
        .run(|counts| *counts == expected)?;
    Ok(())
}
