//! The kernels of the examples heat2d, nbody and softmax, beside C with OpenMP and the rayon idiom.

use alpaka::prelude::*;
use alpaka_bench::{Against, Native, Result, Suite, Target};

use crate::nbody::{self, Body, SOFTENING};
use crate::{C, RAYON, heat2d, idiom, softmax};

const AS_FAST_AS_C: Target = Target::AtLeast(Against::Peer(C), 1.0);

fn peers() -> Native {
    Native::new("tiled.c", include_str!("tiled.c"))
        .openmp()
        .fast_math()
}

/// The first and the last of `cases` in a quick run, and else all.
fn pick<T: Copy>(suite: &Suite, cases: &[T]) -> Vec<T> {
    let step = if suite.quick() { cases.len() - 1 } else { 1 };
    cases.iter().copied().step_by(step).collect()
}

fn random(suite: &mut Suite, len: usize) -> Vec<f32> {
    (0..len).map(|_| suite.rng().f32()).collect()
}

fn heat(suite: &mut Suite, queue: &Queue) -> Result<()> {
    type Step = unsafe extern "C" fn(usize, f32, *const f32, *mut f32);
    // SAFETY: the type in the C file.
    let in_c: Step = unsafe { peers().function("heat_step")? };
    for n in pick(suite, &[250, 100, 1000, 4100]) {
        let u = random(suite, n * n);
        let from = Span::from(&u).reshape([n, n])?;
        let is_right = |next: &Vec<f32>, at: usize| {
            let mean = (u[at - n] + u[at - 1] + u[at] + u[at + 1] + u[at + n]) / 5.0;
            (next[at] - mean).abs() < 1e-6
        };
        suite
            .cell("heat2d", format!("{n} x {n}"), &mut vec![0.0; n * n])
            .ours(|next| {
                let to = SpanMut::from(next).reshape([n, n]).expect("a square");
                queue
                    .launch(heat2d::heat_step(0.2f32, from, to))
                    .expect("the shapes agree");
            })
            // SAFETY: both have `n * n` elements.
            .peer(C, |next| unsafe {
                in_c(n, 0.2, u.as_ptr(), next.as_mut_ptr())
            })
            .peer(RAYON, |next| idiom::heat_step(n, 0.2, &u, next))
            .traffic(4 * n * n, 4 * n * n)
            .target(AS_FAST_AS_C)
            .reset(|next| next.fill(-1.0))
            .run(|next| (1..n - 1).all(|i| (1..n - 1).all(|j| is_right(next, i * n + j))))?;
    }
    Ok(())
}

fn gravity(suite: &mut Suite, queue: &Queue) -> Result<()> {
    type Gravity = unsafe extern "C" fn(usize, *const Body, usize, *const Body, f32, *mut [f32; 3]);
    // SAFETY: the type in the C file.
    let in_c: [Gravity; 2] = unsafe {
        [
            peers().function("gravity_tiled")?,
            peers().function("gravity_plain")?,
        ]
    };
    // All pairs of a memory-sized set would take hours, so that case has few sources.
    for (n, m) in pick(suite, &[(1024, 1024), (5000, 5000), (2_000_000, 16)]) {
        let bodies = random(suite, 4 * n).as_chunks().0.to_vec();
        let sources = &bodies[..m];
        let call = |variant: usize, pulls: &mut Vec<[f32; 3]>| {
            let pulls = pulls.as_mut_ptr();
            // SAFETY: there are `n` bodies and pulls, and `m` sources.
            unsafe { in_c[variant](n, bodies.as_ptr(), m, sources.as_ptr(), SOFTENING, pulls) }
        };
        suite
            .cell("nbody", format!("{n} x {m}"), &mut vec![[0.0; 3]; n])
            .ours(|pulls| {
                queue
                    .launch(nbody::gravity(&bodies, sources, pulls))
                    .expect("the lengths agree");
            })
            .peer(C, |pulls| call(0, pulls))
            .peer(C, |pulls| call(1, pulls))
            .peer(RAYON, |pulls| idiom::gravity(&bodies, sources, pulls))
            .target(AS_FAST_AS_C)
            .reset(|pulls| pulls.fill([f32::NAN; 3]))
            .run(|pulls| {
                let mut samples = (0..n).rev().step_by(37);
                samples.all(|i| nbody::relative_error(bodies[i], sources, pulls[i]) < 1e-4)
            })?;
    }
    Ok(())
}

fn probabilities(suite: &mut Suite, queue: &Queue) -> Result<()> {
    type Softmax = unsafe extern "C" fn(usize, usize, *const f32, *mut f32);
    // SAFETY: the type in the C file.
    let in_c: Softmax = unsafe { peers().function("softmax")? };
    let shapes = [
        [64, 1000],
        [4000, 10],
        [1000, 50],
        [500, 128],
        [300, 50_257],
        [4096, 4096],
    ];
    for shape @ [rows, columns] in pick(suite, &shapes) {
        let x = Vec::from_iter(random(suite, rows * columns).iter().map(|x| 20.0 * x));
        let from = Span::from(&x).reshape(shape)?;
        suite
            .cell(
                "softmax",
                format!("{rows} x {columns}"),
                &mut vec![0.0; x.len()],
            )
            .ours(|y| {
                let to = SpanMut::from(y).reshape(shape).expect("a matrix");
                queue
                    .launch(softmax::softmax::<f32>(from, to))
                    .expect("the shapes agree");
            })
            // SAFETY: both have this shape.
            .peer(C, |y| unsafe {
                in_c(rows, columns, x.as_ptr(), y.as_mut_ptr())
            })
            .peer(RAYON, |y| idiom::softmax(columns, &x, y))
            .traffic(4 * x.len(), 4 * x.len())
            .target(AS_FAST_AS_C)
            .reset(|y| y.fill(-1.0))
            .run(|y| {
                let mut samples = x.chunks(columns).zip(y.chunks(columns)).rev().step_by(13);
                samples.all(|(x, y)| softmax::is_softmax(x, y))
            })?;
    }
    Ok(())
}

pub fn kernels(suite: &mut Suite) -> Result<()> {
    let queue = Queue::cpu()?;
    if suite.wants("heat2d") {
        heat(suite, &queue)?;
    }
    if suite.wants("nbody") {
        gravity(suite, &queue)?;
    }
    if suite.wants("softmax") {
        probabilities(suite, &queue)?;
    }
    Ok(())
}
