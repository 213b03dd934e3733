//! `ndarray` views in both directions.

use alpaka::prelude::*;
use alpaka::{ErrorKind::InvalidInput, Result};
use alpaka_testkit::{assert_error, conformance};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, arr1, arr2, s};

fn grid() -> Array2<u32> {
    Array2::from_shape_fn((4, 5), |(row, column)| (10 * row + column) as u32)
}

fn strided_views_travel_without_a_copy(queue: &Queue) -> Result<()> {
    let (source, mut target) = (grid(), Array2::<u32>::zeros((2, 4)));
    let view = source.slice(s![..;2, 1..4]);
    let span = Span::try_from(view)?;
    assert_eq!((span.as_ptr(), span.strides()), (view.as_ptr(), [10, 1]));
    queue.copy(
        &queue.upload(span)?,
        SpanMut::try_from(target.slice_mut(s![.., 1..]))?,
    )?;
    assert_eq!(target, arr2(&[[0, 1, 2, 3], [0, 21, 22, 23]]));

    let row = arr1(&[1u32, 2]);
    let repeated = Span::try_from(row.broadcast((3, 2)).expect("a row broadcasts"))?;
    assert_eq!(queue.upload(repeated)?.to_vec()?, [1, 2, 1, 2, 1, 2]);
    Ok(())
}

fn a_view_of_a_buffer_waits_for_its_work(queue: &Queue) -> Result<()> {
    let placement = alpaka::Placement::new(MemoryKind::Unified).pitched();
    let mut buffer = Buffer::<u32, 2>::zeros_in(queue, [2, 2], placement)?;
    queue.fill(&mut buffer, 1)?;
    ArrayViewMut2::try_from(buffer.span_mut())?[[1, 0]] += 1;
    queue.fill(buffer.slice_mut((..1, 1..))?, 3)?;
    assert_eq!(
        ArrayView2::try_from(buffer.span())?,
        arr2(&[[1, 3], [2, 1]])
    );
    assert!(ArrayView2::try_from(buffer.slice((.., 2..))?)?.is_empty());
    Ok(())
}

conformance!(
    strided_views_travel_without_a_copy,
    a_view_of_a_buffer_waits_for_its_work
);

#[test]
fn views_that_no_span_describes_are_refused() {
    let grid = grid();
    assert_error(
        Span::try_from(grid.t()),
        InvalidInput,
        &["[1, 5]", "innermost"],
    );
    assert_error(
        Span::try_from(grid.slice(s![..;-1, ..])),
        InvalidInput,
        &["[-5, 1]"],
    );
}
