//! The main job: a kernel of our own, a reduction, and an allreduce, on the device that is asked for.
//!
//! `cargo xtask run -n 2 allreduce -- [gpu|cpu|host|default]`

mod support;

use alpaka::Result;
use alpaka_collectives::prelude::*;

const LEN: usize = 1 << 20;

/// Fills `y` with a sawtooth, raised by `offset`.
#[kernel]
fn sawtooth<T: Scalar>(acc: &Acc, offset: T, y: ViewMut<T>) {
    acc.for_each(y, |i, y| *y = T::of(i % 4) + offset);
}

fn run(world: Communicator, wanted: &str) -> Result<()> {
    let device = Device::request(wanted)?;
    let (queue, ranks) = (device.queue()?, world.size());
    if world.rank() == 0 {
        println!("Provided device type: {wanted}");
        println!("Running on {}", device.name());
        println!("{ranks} rank(s), over {}", world.transport());
    }

    let (mut mine, mut sum) = (queue.zeros::<i64>(LEN)?, queue.zeros::<i64>(LEN)?);
    queue.launch(sawtooth(world.rank() as i64, &mut mine))?;
    let total = world.allreduce_scalar(reduce(&queue, &mine, Sum)?, Sum)?;
    world.allreduce(&mine, &mut sum, Sum)?;

    let expected = |i: usize| (ranks * (i % 4) + ranks * (ranks - 1) / 2) as i64;
    let right = queue.download(&sum)?.into_iter().eq((0..LEN).map(expected));
    support::conclude(&world, right && total == (0..LEN).map(expected).sum())
}

fn main() -> Result<()> {
    let wanted = std::env::args()
        .nth(1)
        .or(std::env::var("ALPAKA_DEVICE").ok());
    let wanted = wanted.filter(|wanted| !wanted.trim().is_empty());
    Communicator::run_anywhere(2, |world| {
        run(world, wanted.as_deref().unwrap_or("default"))
    })
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 3], &[2], |world| run(world, "host"))
}

#[test]
fn a_gpu_is_used_or_its_absence_is_an_error() {
    let ran = Communicator::run_in_process(2, |world| run(world, "gpu"));
    assert_eq!(
        ran.err().map(|error| error.kind()),
        Device::request("gpu")
            .err()
            .map(|_| alpaka::ErrorKind::NoDevice)
    );
}
