//! The dot product of a vector that is spread over the ranks, three ways, against its closed form.
//!
//! `cargo xtask run -n 4 dot_product`

mod support;

use alpaka::Result;
use alpaka_collectives::prelude::*;

const PER_RANK: usize = 1000;

#[kernel]
fn count_from(acc: &Acc, first: usize, x: ViewMut<u64>) {
    acc.for_each(x, |i, x| *x = (first + i) as u64);
}

fn run(world: Communicator) -> Result<()> {
    let queue = Device::from_env()?.queue()?;
    let mut x = queue.zeros(PER_RANK)?;
    queue.launch(count_from(world.rank() * PER_RANK, &mut x))?;
    let local = dot(&queue, &x, &x)?;

    let on_root = world.reduce_scalar(local, Sum, 0)?;
    let two_steps = world.broadcast_scalar(on_root.unwrap_or(0), 0)?;
    let one_step = world.allreduce_scalar(local, Sum)?;
    let one_call = world.dot(&queue, &x, &x)?;

    let n = (world.size() * PER_RANK) as u128;
    let closed_form = ((n - 1) * n * (2 * n - 1) / 6) as u64;
    if world.rank() == 0 {
        println!("the sum of the squares below {n} is {closed_form}");
        println!(
            "reduce, then broadcast: {two_steps}\nallreduce:              {one_step}\nin one call:            {one_call}"
        );
    }
    support::conclude(&world, [two_steps, one_step, one_call] == [closed_form; 3])
}

fn main() -> Result<()> {
    Communicator::run_anywhere(2, run)
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 2, 5], &[3], run)
}
