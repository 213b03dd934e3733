//! Copies and fills, against index arithmetic.

use std::ops::Range;

use alpaka::prelude::*;
use alpaka::{ErrorKind::InvalidInput, Placement, Result};
use alpaka_testkit::{allocations_in, assert_error, conformance};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::counting;

fn copies_between_every_pair_of_memories(queue: &Queue) -> Result<()> {
    let values = counting(1001);
    for from in MemoryKind::ALL {
        for to in MemoryKind::ALL {
            let source = Buffer::copy_of(queue, &values, from)?;
            let mut target = Buffer::zeros_in(queue, 1003, to)?;
            queue.copy(&source, target.slice_mut(1..1002)?)?;
            assert_eq!(queue.download(&target)?, [&[0], &values[..], &[0]].concat());
        }
    }
    Ok(())
}

fn large_transfers_reach_every_element(queue: &Queue) -> Result<()> {
    let values = counting(700_001);
    let mut buffer = queue.upload(&values)?;
    assert!(buffer.to_vec()? == values);
    queue.fill(buffer.slice_mut(3..)?, 0x0102_0304)?;
    let filled = buffer.to_vec()?;
    assert!(filled[..3] == [0, 1, 2] && filled[3..] == vec![0x0102_0304; 699_998]);
    Ok(())
}

#[test]
fn transfers_beyond_the_cache_reach_every_element() -> Result<()> {
    let (queue, width) = (Queue::cpu()?, 5003);
    let rows = alpaka::cpu::streaming_threshold() / width + 2;
    let row: Vec<u8> = (0..width).map(|at| (at % 251) as u8).collect();
    let (source, mut target) = (row.repeat(rows), vec![0u8; rows * width]);
    queue.copy(&source[1..], &mut target[1..])?;
    assert!(target == source);
    queue.fill(
        SpanMut::from(&mut target)
            .reshape([rows, width])?
            .slice((.., 2..))?,
        9,
    )?;
    assert!(target == [&[0, 1], &vec![9; width - 2][..]].concat().repeat(rows));
    Ok(())
}

#[test]
fn lengths_and_offsets_pass_two_to_the_31() -> Result<()> {
    const LEN: usize = (1 << 31) + 5;
    let queue = Queue::cpu()?;
    let mut buffer = queue.zeros::<u8>(LEN)?;
    queue.fill(buffer.slice_mut(1..LEN - 1)?, 7)?;
    assert_eq!(buffer.slice(..2)?.as_slice()?, [0, 7]);
    assert_eq!(buffer.split_off(1 << 31)?.to_vec()?, [7, 7, 7, 7, 0]);
    Ok(())
}

fn nothing_happens_at_length_zero(queue: &Queue) -> Result<()> {
    let mut empty = queue.upload(&[0u32; 0])?;
    let mut full = queue.upload(&[1u32, 2])?;
    queue.fill(&mut empty, 7)?;
    queue.fill(full.slice_mut(2..)?, 7)?;
    queue.copy(&empty, full.slice_mut(1..1)?)?;
    assert_eq!(
        (queue.download(&empty)?, queue.download(&full)?),
        (vec![], vec![1, 2])
    );
    let mut flat = Buffer::<u32, 3>::pitched(queue, [4, 0, 5])?;
    queue.fill(&mut flat, 7)?;
    assert_eq!(queue.upload(&flat)?.shape(), [4, 0, 5]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded {
    flag: u8,
    value: u64,
}

fn fills_with_elements_of_any_size(queue: &Queue) -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(queue: &Queue, value: T) -> Result<()> {
        let mut buffer = queue.zeros::<T>(1500)?;
        let mut expected = queue.download(&buffer)?;
        queue.fill(buffer.slice_mut(1..1499)?, value)?;
        expected[1..1499].fill(value);
        assert_eq!(queue.download(&buffer)?, expected);
        Ok(())
    }
    check(queue, true)?;
    check(queue, [1u8, 2, 3])?;
    check(queue, [0u8; 0])?;
    check(
        queue,
        Padded {
            flag: 9,
            value: u64::MAX - 1,
        },
    )
}

/// One axis of a box that lies at `from` in one array and at `to` in another.
#[derive(Clone, Debug)]
struct Axis {
    from: Range<usize>,
    to: Range<usize>,
    extents: [usize; 2],
}

fn axis() -> impl Strategy<Value = Axis> {
    // Margins are often 0, which is when axes merge.
    let margin = prop_oneof![3 => Just(0usize), 1 => 1usize..3];
    (1usize..6, proptest::array::uniform4(margin)).prop_map(|(len, [a, b, c, d])| Axis {
        from: a..a + len,
        to: c..c + len,
        extents: [a + len + b, c + len + d],
    })
}

/// The row-major offsets of a box's elements in a dense array.
fn offsets(shape: &[usize], region: &[Range<usize>]) -> Vec<usize> {
    std::iter::zip(shape, region).fold(vec![0], |outer, (extent, range)| {
        (outer
            .iter()
            .flat_map(|base| range.clone().map(move |at| base * extent + at)))
        .collect()
    })
}

fn check_boxes<const D: usize>(
    queue: &Queue,
    axes: &[Axis],
    placements: [Placement; 2],
) -> Result<()> {
    let shapes = [0, 1].map(|side| std::array::from_fn::<_, D, _>(|at| axes[at].extents[side]));
    let from: [_; D] = std::array::from_fn(|at| axes[at].from.clone());
    let to: [_; D] = std::array::from_fn(|at| axes[at].to.clone());
    let values = counting(shapes[0].iter().product());
    let source = Buffer::copy_of(
        queue,
        Span::from(&values).reshape(shapes[0])?,
        placements[0],
    )?;
    let mut target = Buffer::zeros_in(queue, shapes[1], placements[1])?;
    let mut expected = vec![0; target.len()];

    queue.copy(source.slice(from.clone())?, target.slice_mut(to.clone())?)?;
    for (to, from) in offsets(&shapes[1], &to)
        .into_iter()
        .zip(offsets(&shapes[0], &from))
    {
        expected[to] = values[from];
    }
    assert_eq!(queue.download(&target)?, expected);

    queue.fill(target.slice_mut(to.clone())?, u32::MAX)?;
    for at in offsets(&shapes[1], &to) {
        expected[at] = u32::MAX;
    }
    assert_eq!(queue.download(&target)?, expected);
    Ok(())
}

fn strided_copies_and_fills_touch_their_box_alone(queue: &Queue) {
    let placement = |kinds: &'static [MemoryKind]| {
        (proptest::sample::select(kinds), any::<bool>()).prop_map(|(kind, pitched)| match pitched {
            true => Placement::new(kind).pitched(),
            false => kind.into(),
        })
    };
    let placements = (
        placement(&MemoryKind::ALL),
        placement(&MemoryKind::ALL[1..]),
    );
    let config = Config {
        cases: 128,
        failure_persistence: None,
        ..Config::default()
    };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let cases = (proptest::collection::vec(axis(), 1..=4), placements);
    let outcome = TestRunner::new_with_rng(config, rng).run(&cases, |(axes, (from, to))| {
        let check = [
            check_boxes::<1>,
            check_boxes::<2>,
            check_boxes::<3>,
            check_boxes::<4>,
        ];
        Ok(check[axes.len() - 1](queue, &axes, [from, to])?)
    });
    outcome.expect("every box agrees");
}

/// Large enough that threads divide it, and do so within rows.
fn a_large_strided_copy_is_divided_correctly(queue: &Queue) -> Result<()> {
    let axes = [(5, 7), (40, 41), (1001, 1003)].map(|(len, extent)| Axis {
        from: 1..len + 1,
        to: 0..len,
        extents: [extent, extent + 2],
    });
    check_boxes::<3>(queue, &axes, [MemoryKind::Device.into(); 2])
}

fn unequal_shapes_are_refused(queue: &Queue) -> Result<()> {
    let mut target = queue.upload(&[5u32; 6])?;
    assert_error(
        queue.copy(&counting(7), &mut target),
        InvalidInput,
        &["[7]", "[6]"],
    );
    let (wide, tall) = (
        Buffer::zeros(queue, [2, 3])?,
        target.span_mut().reshape([3, 2])?,
    );
    assert_error(queue.copy(&wide, tall), InvalidInput, &["[2, 3]", "[3, 2]"]);
    assert_eq!(target.to_vec()?, [5; 6]);
    Ok(())
}

#[test]
fn the_cpu_allocates_nothing_in_a_steady_state() -> Result<()> {
    let (queue, values) = (Queue::cpu()?, counting(100));
    let mut buffer = queue.zeros(100)?;
    let mut step = || -> Result<()> {
        let mut scratch = queue.scratch(100)?;
        queue.fill(&mut scratch, 1u32)?;
        queue.copy(&values, &mut buffer)?;
        queue.record()?.wait()
    };
    step()?;
    assert_eq!(allocations_in(|| step().expect("a step")), 0);
    Ok(())
}

conformance!(
    copies_between_every_pair_of_memories,
    large_transfers_reach_every_element,
    nothing_happens_at_length_zero,
    fills_with_elements_of_any_size,
    strided_copies_and_fills_touch_their_box_alone,
    a_large_strided_copy_is_divided_correctly,
    unequal_shapes_are_refused,
);
