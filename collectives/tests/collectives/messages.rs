//! Tagged send and receive.

use alpaka::ErrorKind::{InvalidInput, Mismatch};
use alpaka::Result;
use alpaka_collectives::prelude::*;
use alpaka_testkit::assert_error;

use crate::support::{on, on_three};

pub fn check_messages(world: &Communicator) -> Result<()> {
    let (me, size) = (world.rank(), world.size());
    let (next, previous) = ((me + 1) % size, (me + size - 1) % size);
    let message = |rank: usize, len| {
        (0..len)
            .map(|index| (index * 7 + rank) as u32)
            .collect::<Vec<_>>()
    };
    for len in [0, 1, 9, 5000, 100_000] {
        let mut space = vec![0; len + 2];
        assert_eq!(
            world.send_receive(&message(me, len), next, &mut space, previous, 1)?,
            len
        );
        assert!(space[..len] == message(previous, len) && space[len..] == [0, 0]);
    }

    // More than a ring holds, sent before a barrier and received after it, by tag.
    (0..60u32).try_for_each(|index| world.send(&[index], next, index % 2))?;
    world.barrier()?;
    for index in (1..60).step_by(2).chain((0..60).step_by(2)) {
        let mut got = [0];
        world.receive(&mut got, previous, index % 2)?;
        assert_eq!(got, [index]);
    }

    // Two ranks that both send first, at length.
    if me < 2 {
        let mut space = vec![0; 200_000];
        world.send(&message(me, 200_000), 1 - me, 2)?;
        world.receive(&mut space, 1 - me, 2)?;
        assert!(space == message(1 - me, 200_000));
    }
    Ok(())
}

#[test]
fn arrive_by_tag_and_in_order() {
    on_three(|world| check_messages(&world));
}

#[test]
fn one_that_does_not_fit_stays_to_be_received() {
    on_three(|world| {
        world.send(&[1u16, 2, 3], (world.rank() + 1) % 3, 9)?;
        let (from, mut space) = ((world.rank() + 2) % 3, [0u16; 3]);
        assert_error(
            world.receive(&mut space[..2], from, 9),
            Mismatch,
            &["tag 9", "has 3 u16", "holds 2"],
        );
        assert_error(
            world.receive(&mut [false; 6], from, 9),
            Mismatch,
            &["not of bool"],
        );
        assert_error(world.send(&[0], 3, 0), InvalidInput, &["no rank 3"]);
        assert_eq!((world.receive(&mut space, from, 9)?, space), (3, [1, 2, 3]));
        Ok(())
    });
}

fn between_devices(queue: &Queue) {
    on(&[0, 0], |world| {
        let (queue, other) = (queue.device().queue()?, 1 - world.rank());
        let (data, mut space) = (queue.upload(&[world.rank(); 3])?, queue.upload(&[7; 4])?);
        world.send_receive(&data, other, &mut space, other, 0)?;
        assert_eq!(queue.download(&space)?, [other, other, other, 7]);
        Ok(())
    });
}

fn check_long_device_messages(world: &Communicator, queue: &Queue) -> Result<()> {
    let (me, size) = (world.rank(), world.size());
    let message =
        |rank: usize, len: usize| Vec::from_iter((0..len).map(|at| (at * 7 + rank) as u32));
    // Round a ring, and then to itself.
    for (to, from) in [((me + 1) % size, (me + size - 1) % size), (me, me)] {
        for len in [0, 65_524, 65_536, 300_001] {
            let (data, mut space) = (queue.upload(&message(me, len))?, queue.zeros(len + 1)?);
            assert_eq!(world.send_receive(&data, to, &mut space, from, 3)?, len);
            assert!(queue.download(&space)? == [message(from, len), vec![0]].concat());
        }
    }
    Ok(())
}

fn long_ones_pass_through_stages(queue: &Queue) {
    on_three(|world| check_long_device_messages(&world, &queue.device().queue()?));
}

alpaka_testkit::conformance!(between_devices, long_ones_pass_through_stages);
