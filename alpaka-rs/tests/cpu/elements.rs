//! The host's element loop, where it aligns its stores and where it streams them.

use alpaka::prelude::*;
use alpaka::{ErrorKind, Result, cpu};
use alpaka_testkit::assert_error;

/// Large, so that few fill the cache and a debug build is quick; and aligned to less than its size.
type Wide = [u64; 8];

#[kernel]
fn number(acc: &Acc, out: ViewMut<u32>) {
    acc.for_each(out, |i, out| *out += i as u32);
}

#[kernel]
fn label(acc: &Acc, out: ViewMut<Wide, 2>, bad_row: usize) {
    let shape = out.shape();
    acc.for_each((out, shape), |[row, column], (out, _)| {
        assert!(row != bad_row, "a bad row");
        *out = [(row << 32 | column) as u64; 8];
    });
}

#[test]
fn a_long_row_is_visited_once_at_any_alignment() -> Result<()> {
    let queue = Queue::cpu()?;
    for start in 0..17 {
        let mut values = vec![7; 3100];
        queue.launch(number(&mut values[start..start + 3001]))?;
        let expected = |at: usize| {
            at.checked_sub(start)
                .filter(|&i| i < 3001)
                .map_or(7, |i| 7 + i as u32)
        };
        assert!(
            values
                .iter()
                .enumerate()
                .all(|(at, &value)| value == expected(at))
        );
    }
    Ok(())
}

#[test]
fn a_streamed_output_gets_every_element_and_keeps_its_border() -> Result<()> {
    let queue = Queue::cpu()?;
    let columns = 1003;
    let rows = cpu::streaming_threshold().max(2 << 20) / 2 / size_of::<Wide>() / (columns - 2) + 3;
    let mut grid = vec![[u64::MAX; 8]; rows * columns];
    let mut launch = |bad_row| {
        let whole = SpanMut::from(&mut grid).reshape([rows, columns])?;
        queue.launch(label(whole.slice([1..rows - 1, 1..columns - 1])?, bad_row))
    };
    assert_error(launch(rows / 2), ErrorKind::Kernel, &["label", "a bad row"]);
    launch(usize::MAX)?;
    for (at, element) in grid.iter().enumerate() {
        let (row, column) = (at / columns, at % columns);
        let inside = (1..rows - 1).contains(&row) && (1..columns - 1).contains(&column);
        let expected = if inside {
            ((row - 1) << 32 | (column - 1)) as u64
        } else {
            u64::MAX
        };
        assert_eq!(*element, [expected; 8], "at {row}, {column}");
    }
    Ok(())
}
