//! Inputs of more than 2^31 elements, which only an optimised build gets through in good time.

use alpaka::Result;
use alpaka_kernels::prelude::*;

const LEN: usize = (1 << 31) + 5;

#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "needs an optimised build: `cargo test --release --test large`"
)]
fn lengths_and_indices_are_64_bit() -> Result<()> {
    let queue = Device::from_env()?.queue()?;
    let mut ones = queue.zeros::<u8>(LEN)?;
    queue.fill(&mut ones, 1)?;
    assert_eq!(
        map_reduce(&queue, &ones, closure!(|one| one as u64), Sum)?,
        2_147_483_653
    );

    queue.fill(ones.span_mut().slice(LEN - 2..)?, 9)?;
    assert_eq!(
        arg_max(&queue, &ones)?,
        Some(Loc {
            value: 9,
            index: LEN - 2
        })
    );
    Ok(())
}

#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "needs an optimised build: `cargo test --release --test large`"
)]
fn scans_bins_and_selections_count_in_64_bits() -> Result<()> {
    let queue = Device::from_env()?.queue()?;
    let (mut bytes, mut counts) = (queue.zeros::<u8>(LEN)?, queue.zeros(2)?);
    queue.fill(bytes.slice_mut(LEN - 3..)?, 100)?;
    Scan::inclusive(Sum).in_place(&queue, &mut bytes)?;
    histogram(&queue, &bytes, .., &mut counts)?;
    assert_eq!(queue.download(&counts)?, [LEN as u64 - 1, 1]);
    let mut last = queue.zeros(3)?;
    assert_eq!(
        compact(&queue, &bytes, &mut last, closure!(|x: u8| x > 0))?,
        3
    );
    assert_eq!(queue.download(&last)?, [100, 200, 44]);
    Ok(())
}

/// The scan streams its output, and the sort splits its buckets again.
#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "needs an optimised build: `cargo test --release --test large`"
)]
fn a_scan_and_a_sort_larger_than_the_caches() -> Result<()> {
    let queue = Queue::cpu()?;
    let len = alpaka::cpu::streaming_threshold().min(256 << 20) / 4 + 77;
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u32> = (0..len)
        .map(|_| random.u32(..) >> random.u32(..32))
        .collect();
    let mut output = vec![0; len + 1];
    for start in [0, 1] {
        exclusive_scan(&queue, &input, &mut output[start..], Sum)?;
        let steps = output[start..][..len]
            .windows(2)
            .map(|sums| sums[1].wrapping_sub(sums[0]));
        assert!(output[start] == 0 && steps.eq(input[..len - 1].iter().copied()));
    }
    let (mut sorted, mut expected) = (input.clone(), input);
    sort(&queue, &mut sorted)?;
    expected.sort_unstable();
    assert!(sorted == expected);
    Ok(())
}
