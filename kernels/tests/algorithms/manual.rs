//! The code that the manual quotes.

use alpaka_kernels::prelude::*;

#[test]
fn the_first_example_holds() -> alpaka::Result<()> {
    let queue = Device::from_env()?.queue()?;
    let input = queue.upload(&[3u32, 1, 4, 1, 5])?;
    let (mut output, mut counts) = (queue.zeros(5)?, queue.zeros(2)?);

    exclusive_scan(&queue, &input, &mut output, Sum)?;
    assert_eq!(queue.download(&output)?, [0, 3, 4, 8, 9]);

    histogram(&queue, &input, 0..6, &mut counts)?;
    assert_eq!(queue.download(&counts)?, [2, 3]);

    let limit = 2u32;
    let large = partition(&queue, &input, &mut output, closure!(|x: u32| x > limit))?;
    assert_eq!((large, queue.download(&output)?), (3, vec![3, 4, 5, 1, 1]));

    sort(&queue, &mut output)?;
    assert_eq!(queue.download(&output)?, [1, 1, 3, 4, 5]);
    Ok(())
}
