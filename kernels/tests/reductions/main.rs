//! Reductions and maps, on every back end.

use alpaka::Result;
use alpaka_kernels::prelude::*;

fn closures_capture_scalars(queue: &Queue) -> Result<()> {
    let (a, limit) = (2.0f32, 3.0f32);
    let x = queue.upload(&[1.0f32, 4.0, 9.0])?;
    let mut y = queue.zeros::<f32>(3)?;
    map(queue, &x, closure!(|x| x.sqrt() * a), &mut y)?;
    assert_eq!(queue.download(&y)?, [2.0, 4.0, 6.0]);
    let count = map_reduce(
        queue,
        (&x, &y),
        closure!(|x, y| (x.max(y) > limit) as u64),
        Sum,
    )?;
    assert_eq!(count, 2);
    assert_eq!(dot(queue, &x, &y)?, 72.0);
    assert_eq!(reduce(queue, &vec![1u32; 1_000_003], Sum)?, 1_000_003);
    assert_eq!(reduce(queue, &vec![1f32; 1_000_003], Sum)?, 1_000_003.0);
    Ok(())
}

alpaka_testkit::conformance!(closures_capture_scalars);
