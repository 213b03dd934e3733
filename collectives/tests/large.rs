//! Counts beyond 32 bits, which need an optimised build and some 5 GiB of memory.

use alpaka::Result;
use alpaka_collectives::prelude::*;
use alpaka_collectives::{Nodes, Options};

fn check(world: &Communicator) -> Result<()> {
    let me = world.rank();
    let mut numbers = vec![me as i32; (1 << 29) + 1];
    numbers[1 << 29] += 7;
    world.broadcast(&mut numbers, 1)?;
    assert_eq!(numbers.pop(), Some(8));
    assert!(numbers.chunks(1 << 10).all(|chunk| chunk == [1; 1 << 10]));
    drop(numbers);

    let mut bytes = vec![1 + me as u8; (1 << 31) + 5];
    bytes[(1 << 31) + 4] = 50;
    world.allreduce_in_place(&mut bytes, Sum)?;
    assert_eq!(bytes.split_off(1 << 31), [3, 3, 3, 3, 100]);
    assert!(bytes.chunks(1 << 12).all(|chunk| chunk == [3; 1 << 12]));
    Ok(())
}

#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "needs an optimised build: `cargo test --release --test large`"
)]
fn counts_beyond_two_to_the_thirty_first() -> Result<()> {
    let mut options = Options::default();
    if std::env::var_os("ALPAKA_TEST_JOB").is_some() {
        options.nodes = Nodes::Listed(vec![0, 1]);
        return check(&Communicator::world_with(options)?);
    }
    Communicator::run_in_process_with(2, options, |world| check(&world))?;
    #[cfg(feature = "mpi")]
    {
        let mut job = alpaka_toolchain::Mpi::of_build()
            .unwrap()
            .launch(2, std::env::current_exe().unwrap());
        let printed = alpaka_toolchain::output(job.env("ALPAKA_TEST_JOB", "large")).unwrap();
        assert_eq!(printed.matches("1 passed").count(), 2, "{printed}");
    }
    Ok(())
}
