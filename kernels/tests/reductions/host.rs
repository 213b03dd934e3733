//! The host's settings change no bit, and a warm reduction allocates nothing.

use alpaka::{Result, cpu};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{allocations_in, in_child};

use crate::order::check;
use crate::reference::{Fingerprint, rough, words};

#[test]
fn any_threads_and_simd_level_give_the_same_bits() {
    in_child(&[], || {
        let queue = &Queue::cpu().unwrap();
        let (floats, words) = (rough::<f32>(150_000, 1), words(150_000, 2));
        let levels = cpu::SimdLevel::supported()
            .collect::<Vec<_>>()
            .into_iter()
            .cycle();
        for (threads, level) in [7, 3, 2, 1].into_iter().zip(levels) {
            cpu::set_threads(threads).unwrap();
            cpu::set_simd_level(level).unwrap();
            let lengths = [149_999, 65_536, 45_057];
            check(queue, &floats, Sum, &lengths).unwrap();
            check(queue, &words, Fingerprint::<true>, &lengths).unwrap();
            check(queue, &words, Fingerprint::<false>, &lengths).unwrap();
            assert_eq!(
                arg_max(queue, &[1.0f32; 100_000])
                    .unwrap()
                    .map(|found| found.index),
                Some(0)
            );
        }
    });
}

#[test]
fn a_warm_reduction_allocates_nothing() -> Result<()> {
    let queue = &Queue::cpu()?;
    let (x, mut out) = (rough::<f32>(140_000, 3), [0.0; 2]);
    let mut all = || -> Result<()> {
        for x in [&x[..100], &x] {
            reduce(queue, x, Sum)?;
            dot(queue, x, x)?;
            arg_min(queue, x)?;
            reduce_segments(queue, x, &[0, 9, x.len() as i32], Sum, &mut out)?;
            reduce_axis(
                queue,
                Span::from(x).reshape([2, x.len() / 2])?,
                1,
                Sum,
                &mut out,
            )?;
            reduce_axis(
                queue,
                Span::from(x).reshape([x.len() / 2, 2])?,
                0,
                Sum,
                &mut out,
            )?;
        }
        Ok(())
    };
    all()?;
    all()?;
    assert_eq!(allocations_in(|| all().unwrap()), 0);
    Ok(())
}
