//! Sub-views and their errors, which are the same for every device.

use alpaka::prelude::*;
use alpaka::{ErrorKind::InvalidInput, Result};
use alpaka_testkit::assert_error;

use crate::counting;

#[test]
fn host_containers_are_borrowed_in_place() -> Result<()> {
    let (mut vec, mut array) = (counting(5), [1u32; 3]);
    assert_eq!(Span::from(&vec).as_ptr(), vec.as_ptr());
    assert_eq!(Span::from(&vec[2..]).as_slice()?, [2, 3, 4]);
    assert_eq!(SpanMut::from(&mut vec).memory(), MemoryKind::Host);
    assert_eq!(Span::from(&array).device(), Device::cpu()?);
    SpanMut::from(&mut array).slice(1..=1)?.into_slice()?[0] = 7;
    assert_eq!(array, [1, 7, 1]);
    Ok(())
}

#[test]
fn a_region_outside_the_shape_names_both() -> Result<()> {
    let values = counting(12);
    let (line, grid) = (Span::from(&values), Span::from(&values).reshape([3, 4])?);
    let (five, most) = (5, usize::MAX);
    assert_error(line.slice(4..13), InvalidInput, &["4..13", "[12]"]);
    assert_error(line.slice(five..2), InvalidInput, &["5..2"]);
    assert_error(line.slice(..=most), InvalidInput, &["[12]"]);
    assert_error(line.split_at(13), InvalidInput, &["13", "[12]"]);
    assert_error(grid.slice((.., 2..5)), InvalidInput, &["2..5", "[3, 4]"]);
    assert_error(grid.split_axis(2, 0), InvalidInput, &["axis 2", "[3, 4]"]);
    assert_eq!(grid.slice((3.., 4..))?.as_slice()?, [0u32; 0]);
    Ok(())
}

#[test]
fn reshaping_needs_equal_sizes_and_no_gaps() -> Result<()> {
    let values = counting(24);
    let cube = Span::from(&values).reshape([2, 3, 4])?;
    assert_eq!(cube.strides(), [12, 4, 1]);
    assert_eq!(
        cube.slice((1.., 1.., ..))?.reshape([4, 2])?.as_slice()?,
        &values[16..]
    );
    assert_error(cube.reshape([5, 5]), InvalidInput, &["24", "25"]);
    assert_error(cube.reshape([usize::MAX, 2]), InvalidInput, &["overflow"]);
    let gappy = cube.slice((.., .., 1..))?;
    assert_error(gappy.flatten(), InvalidInput, &["[2, 3, 3]", "[12, 4, 1]"]);
    assert_error(gappy.as_slice(), InvalidInput, &["not contiguous"]);
    Ok(())
}

#[test]
fn outputs_may_touch_but_not_overlap() -> Result<()> {
    let (queue, mut values) = (Queue::cpu()?, [0; 6]);
    let mut grid = SpanMut::from(&mut values).reshape([2, 3])?;
    let overlapping = grid.reborrow().disjoint([[0..2, 0..2], [1..2, 1..3]]);
    assert_error(
        overlapping,
        InvalidInput,
        &["[0..2, 0..2]", "[1..2, 1..3]", "overlap"],
    );
    let parts = grid.disjoint([[0..2, 0..1], [1..2, 1..3], [1..1, 0..3]])?;
    for (part, value) in parts.into_iter().zip(1..) {
        queue.fill(part, value)?;
    }
    assert_eq!(values, [1, 0, 0, 1, 2, 2]);
    Ok(())
}
