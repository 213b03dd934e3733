use alpaka::Result;
use alpaka_kernels::prelude::*;
use alpaka_testkit::{CountingAllocator, allocations_in};

use crate::support::{LONG, Random, under_every_setting};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_repeated_call_allocates_nothing() -> Result<()> {
    let (queue, input) = (Queue::cpu()?, Random::new(9).any_bits::<u32>(LONG));
    let (mut output, mut counts) = (vec![0; LONG], [0; 256]);
    let mut run_all = || {
        inclusive_scan(&queue, &input, &mut output, Sum)?;
        sort(&queue, &mut output)?;
        partition(&queue, &input, &mut output, closure!(|x: u32| x < 1 << 31))?;
        histogram(&queue, &input, .., &mut counts)
    };
    under_every_setting(&queue, || {
        run_all()?;
        assert_eq!(allocations_in(|| run_all().unwrap()), 0);
        Ok(())
    })
}
