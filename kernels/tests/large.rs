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
