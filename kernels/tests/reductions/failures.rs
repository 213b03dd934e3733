//! Bad input is an error that names the numbers, and leaves the queue usable.

use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::assert_error;

/// Adds, and fails past a limit.
#[derive(Clone, Copy, Element)]
struct Capped(u32);

#[device]
impl Operator<u32> for Capped {
    const COMMUTATIVE: bool = true;

    fn identity(self) -> u32 {
        0
    }

    fn combine(self, left: u32, right: u32) -> u32 {
        let (total, limit) = (left + right, self.0);
        assert!(total <= limit, "the total passed {limit}");
        total
    }
}

fn a_failure_at_any_level_is_an_error(queue: &Queue) -> Result<()> {
    const LEN: u32 = 100_000;
    let indices = queue.upload(&(0..LEN).collect::<Vec<u32>>())?;
    let count = |bad: u32, limit: u32| {
        let one = closure!(|index: u32| {
            assert!(index != bad, "element {bad} is bad");
            1u32
        });
        map_reduce(queue, &indices, one, Capped(limit))
    };
    for bad in [0, 77_777, LEN - 1] {
        assert_error(
            count(bad, LEN),
            ErrorKind::Kernel,
            &[&format!("element {bad} is bad"), "failures.rs"],
        );
    }
    // In a lane, in the halving tree, between tiles, and between blocks.
    for limit in [5, 100, 5000, LEN - 1] {
        assert_error(
            count(LEN, limit),
            ErrorKind::Kernel,
            &[&format!("passed {limit}")],
        );
        assert_eq!(count(LEN, LEN)?, LEN);
    }
    Ok(())
}

fn lengths_must_fit(queue: &Queue) -> Result<()> {
    let (short, long) = (queue.zeros::<f32>(70)?, queue.zeros::<f32>(71)?);
    assert_error(dot(queue, &short, &long), ErrorKind::Kernel, &["70", "71"]);
    for len in [0, 2] {
        let mut out = queue.zeros::<f32>(len)?;
        let outcome = reduce_into(queue, &short, Sum, &mut out).and_then(|()| queue.wait());
        assert_error(
            outcome,
            ErrorKind::Kernel,
            &["1 result", &format!("{len} elements")],
        );
    }
    Ok(())
}

fn axes_and_outputs_must_fit(queue: &Queue) -> Result<()> {
    let (x, mut out) = (queue.zeros::<f32>(12)?, queue.zeros::<f32>(3)?);
    let x = x.span().reshape([3, 4])?;
    let mut along = |axis| reduce_axis(queue, x, axis, Sum, &mut out);
    assert_error(
        along(2),
        ErrorKind::InvalidInput,
        &["axis 2", "2 dimensions"],
    );
    assert_error(
        along(0),
        ErrorKind::InvalidInput,
        &["[3, 4]", "axis 0", "[4]", "[3]"],
    );
    Ok(())
}

fn offsets_must_rise_and_fit(queue: &Queue) -> Result<()> {
    let (x, mut out) = (queue.upload(&vec![1.0f32; 90_000])?, queue.zeros::<f32>(3)?);
    let mut with = |offsets: &[i32]| {
        reduce_segments(queue, &x, &queue.upload(offsets)?, Sum, &mut out)?;
        queue.download(&out)
    };
    assert_error(
        with(&[0, 1, 2]),
        ErrorKind::InvalidInput,
        &["3 outputs", "4 offsets"],
    );
    assert_error(
        with(&[0, 80_000, 7, 90_000]),
        ErrorKind::Kernel,
        &["decrease", "80000", "7"],
    );
    assert_error(
        with(&[0, 1, 2, 90_001]),
        ErrorKind::Kernel,
        &["90001", "90000"],
    );
    assert_error(with(&[-4, 1, 2, 3]), ErrorKind::Kernel, &["-4"]);
    assert_eq!(with(&[0, 1, 1, 90_000])?, [1.0, 0.0, 89_999.0]);
    Ok(())
}

alpaka_testkit::conformance!(
    a_failure_at_any_level_is_an_error,
    lengths_must_fit,
    axes_and_outputs_must_fit,
    offsets_must_rise_and_fit,
);
