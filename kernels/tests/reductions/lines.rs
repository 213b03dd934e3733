//! Each line along an axis, and each segment, reduces as it would alone.

use std::fmt::Debug;

use alpaka::Result;
use alpaka_kernels::prelude::*;
use fastrand::Rng;

use crate::reference::{Fingerprint, assert_same, reduced, rough, words};

/// Reduces the corner `shape` of an array that is `margin` larger along each axis.
fn check_axis<T: Element + Debug, O: Operator<T::Accumulator>>(
    queue: &Queue,
    values: &[T],
    (shape, margin): ([usize; 3], usize),
    axis: usize,
    op: O,
) -> Result<()> {
    let whole = shape.map(|extent| extent + margin);
    let buffer = queue.upload(&values[..whole.iter().product()])?;
    let input = buffer
        .span()
        .reshape(whole)?
        .slice(shape.map(|extent| 0..extent))?;
    let [a, b] = [[1, 2], [0, 2], [0, 1]][axis];
    let mut out = queue.zeros::<T>(shape[a] * (shape[b] + margin))?;
    let padded = out.span_mut().reshape([shape[a], shape[b] + margin])?;
    reduce_axis(
        queue,
        input,
        axis,
        op,
        padded.slice([0..shape[a], 0..shape[b]])?,
    )?;

    let (found, strides) = (queue.download(&out)?, [whole[1] * whole[2], whole[2], 1]);
    for (i, j) in (0..shape[a]).flat_map(|i| (0..shape[b]).map(move |j| (i, j))) {
        let at = |k: usize| values[i * strides[a] + j * strides[b] + k * strides[axis]];
        let line: Vec<T> = (0..shape[axis]).map(at).collect();
        let found = found[i * (shape[b] + margin) + j];
        assert_same(found, reduced(&line, op), (shape, margin, axis, i, j));
    }
    Ok(())
}

fn any_axis_keeps_the_order(queue: &Queue) -> Result<()> {
    let values = words(400_000, 1);
    let small = [
        [3, 4, 5],
        [2, 0, 3],
        [1, 1, 1],
        [17, 2, 9],
        [1, 131, 1],
        [2, 300, 33],
    ];
    let small = small
        .into_iter()
        .flat_map(|shape| [0, 1, 2].map(|axis| (shape, axis)));
    let short = [2, 3, 4, 7, 8, 16, 31, 32, 33, 64, 65, 127, 128, 129].map(|len| ([1, 5, len], 2));
    let long = [
        ([1, 2, 70_001], 2),
        ([1, 41_000, 3], 1),
        ([4100, 1, 20], 0),
        ([9, 1, 1100], 0),
    ];
    for (shape, axis) in small.chain(short).chain(long) {
        for margin in 0..1 + usize::from(shape[axis] < 10_000) {
            check_axis(queue, &values, (shape, margin), axis, Fingerprint::<true>)?;
            check_axis(queue, &values, (shape, margin), axis, Fingerprint::<false>)?;
        }
    }
    Ok(())
}

fn axes_finish_and_round_once(queue: &Queue) -> Result<()> {
    let (halves, words) = (rough::<f16>(130_000, 2), words(130_000, 3));
    for (shape, axis) in [
        ([3, 4, 5], 1),
        ([2, 0, 3], 1),
        ([1, 3, 40_000], 2),
        ([1, 40_000, 3], 1),
    ] {
        check_axis(queue, &halves, (shape, 0), axis, Mean)?;
        check_axis(queue, &words, (shape, 0), axis, Max)?;
    }
    Ok(())
}

fn the_output_may_keep_the_axis(queue: &Queue) -> Result<()> {
    let (x, mut out) = (
        queue.upload(&(0..24).collect::<Vec<u32>>())?,
        queue.zeros::<u32>(8)?,
    );
    let kept = out.span_mut().reshape([2, 1, 2, 2])?;
    reduce_axis(queue, x.span().reshape([2, 3, 2, 2])?, 1, Max, kept)?;
    assert_eq!(queue.download(&out)?, [8, 9, 10, 11, 20, 21, 22, 23]);
    Ok(())
}

fn check_segments<O: Operator<u32>>(queue: &Queue, offsets: &[usize], op: O) -> Result<()> {
    let values = words(offsets[offsets.len() - 1] + offsets[0], 4);
    let mut out = queue.zeros(offsets.len() - 1)?;
    reduce_segments(
        queue,
        &queue.upload(&values)?,
        &queue.upload(offsets)?,
        op,
        &mut out,
    )?;
    for (found, ends) in queue.download(&out)?.into_iter().zip(offsets.windows(2)) {
        assert_eq!(
            found,
            reduced(&values[ends[0]..ends[1]], op),
            "segment {ends:?}"
        );
    }
    Ok(())
}

fn segments_of_any_lengths_keep_the_order(queue: &Queue) -> Result<()> {
    let mut rng = Rng::with_seed(5);
    let mut lists = vec![
        vec![],
        vec![0, 0],
        (0..140).collect(),
        vec![4096, 4097, 32_768, 32_769, 0, 65_536],
    ];
    lists.push((0..300).map(|_| rng.usize(..20)).collect());
    for _ in 0..3 {
        let len = |_| {
            let power = rng.u32(..17);
            rng.usize(..=1 << power)
        };
        lists.push((0..20).map(len).collect());
    }
    for (case, lengths) in lists.into_iter().enumerate() {
        let mut offsets = vec![case % 3];
        for len in lengths {
            offsets.push(offsets[offsets.len() - 1] + len);
        }
        check_segments(queue, &offsets, Fingerprint::<true>)?;
        check_segments(queue, &offsets, Fingerprint::<false>)?;
    }
    Ok(())
}

alpaka_testkit::conformance!(
    any_axis_keeps_the_order,
    axes_finish_and_round_once,
    the_output_may_keep_the_axis,
    segments_of_any_lengths_keep_the_order,
);
