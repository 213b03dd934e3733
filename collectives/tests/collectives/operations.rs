//! Every operation, over ranks, placements, lengths, types, operators and kinds of memory.

use alpaka::Result;
use alpaka_collectives::prelude::*;
use proptest::prelude::{Just, ProptestConfig, Strategy, any, prop_oneof, proptest};
use proptest::test_runner::RngSeed;

use crate::reference::{Case, Chain, check_on_host, matrix, reduced, spiky};
use crate::support::{on, on_three, random};

/// A node for each rank: one node, a node each, blocks, round-robin, or uneven and unordered.
fn placements() -> impl Strategy<Value = Vec<usize>> {
    (
        prop_oneof![8 => 1..10usize, 1 => 10..=64usize],
        0..5,
        1..6usize,
        any::<u64>(),
    )
        .prop_map(|(ranks, style, n, seed)| {
            let node = |rank: usize| {
                [
                    0,
                    rank,
                    rank / n,
                    rank % n,
                    random(seed, rank) as usize % (n + 1),
                ][style as usize]
            };
            (0..ranks).map(node).collect()
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 50, ..ProptestConfig::default() })]

    #[test]
    fn match_a_sequential_reference(
        nodes in placements(),
        len in prop_oneof![Just(0), 1..20usize, 20..1500usize, 1500..9000usize],
        part in 0..Case::PARTS,
        seed in any::<u64>(),
    ) {
        on(&nodes, |world| Case { world: &world, queue: &Queue::cpu()?, memory: MemoryKind::Host, seed, len }.part(part));
    }
}

#[test]
fn sixty_four_ranks() {
    for ranks_per_node in [64, 5] {
        let nodes: Vec<usize> = (0..64).map(|rank| rank / ranks_per_node).collect();
        on(&nodes, |world| check_on_host(&world, 0..2, &[4200]));
    }
}

#[test]
fn messages_longer_than_any_stage() {
    for nodes in [
        &[0, 0][..],
        &[0, 1],
        &[0, 0, 0],
        &[0, 1, 2, 3, 4],
        &[0, 1, 0, 2],
    ] {
        on(nodes, |world| check_on_host(&world, 0..4, &[140_001]));
    }
    on(&[0, 1], |world| check_on_host(&world, 1..2, &[600_001]));
}

#[test]
fn payloads_that_ride_with_the_header_in_several_pieces() {
    // With the header, the first fills one piece exactly.
    on(&[0, 1], |world| {
        check_on_host(&world, 0..1, &[16_120, 40_000])
    });
}

#[test]
fn nothing_happens_at_length_zero() {
    on_three(|world| check_on_host(&world, 0..Case::PARTS, &[0]));
}

fn memory_may_differ_between_ranks(queue: &Queue) {
    use MemoryKind::{Device, Host, Pinned, Unified};
    let pairings = [
        ([Device, Device], 0),
        ([Host, Device], 0),
        ([Device, Unified], 1),
        ([Pinned, Host], 1),
    ];
    for (kinds, second_node) in pairings {
        on(&[0, second_node, 0], |world| {
            let (queue, memory) = (queue.device().queue()?, kinds[world.rank() % 2]);
            let case = |len| Case {
                world: &world,
                queue: &queue,
                memory,
                seed: 5,
                len,
            };
            (0..4).try_for_each(|part| case(99).part(part))?;
            // One back end is enough for the pipeline, which is the same on all.
            if kinds.contains(&Device) && queue.device().api() == AnyApi::Cuda {
                (0..3).try_for_each(|part| case(140_001).part(part))?;
            }
            Ok(())
        });
    }
}

alpaka_testkit::conformance!(devices: memory_may_differ_between_ranks);

#[test]
fn scalar_forms() {
    on_three(|world| {
        let me = world.rank();
        assert_eq!(world.allreduce_scalar(me + 1, Product)?, 6);
        assert_eq!(
            world.reduce_scalar(me as f64, Mean, 2)?,
            (me == 2).then_some(1.0)
        );
        assert_eq!(
            world.inclusive_scan_scalar(2.0 * me as f32, Mean)?,
            me as f32
        );
        assert_eq!(world.exclusive_scan_scalar(10, Sum)?, 10 * me);
        assert_eq!(world.broadcast_scalar((me, true), 1)?, (1, true));
        assert_eq!(world.allgather_scalar(me as u8)?, [0, 1, 2]);
        Ok(())
    });
}

#[test]
fn elements_larger_than_a_tile_or_of_no_size() {
    #[derive(Clone, Copy, Element)]
    struct Later;

    #[device]
    impl<T: Element> Operator<T> for Later {
        fn identity(self) -> T {
            unreachable!()
        }

        fn combine(self, _: T, right: T) -> T {
            right
        }
    }

    on_three(|world| {
        let mut large = vec![[world.rank() as u64; 700]; 9];
        world.allreduce_in_place(&mut large, Later)?;
        assert_eq!(large, [[2; 700]; 9]);
        world.allreduce_in_place(&mut [[0u8; 0]; 5], Later)
    });
}

#[test]
fn fused_buffers_get_the_bits_of_separate_calls() {
    on_three(|world| {
        let lengths = [3, 0, 1000, 40_000, 7, 20_000, 20_000, 1];
        let value = |rank: usize, buffer: usize, index: usize| {
            spiky(random((rank * 8 + buffer) as u64, index % 50))
        };
        let filled = |(buffer, len)| {
            (0..len)
                .map(|index| value(world.rank(), buffer, index))
                .collect()
        };
        let mut fused: Vec<Vec<f32>> = lengths.into_iter().enumerate().map(filled).collect();
        let mut apart = fused.clone();
        world.allreduce_many(
            &mut fused.iter_mut().map(SpanMut::from).collect::<Vec<_>>(),
            Sum,
        )?;
        apart
            .iter_mut()
            .try_for_each(|buffer| world.allreduce_in_place(buffer, Sum))?;
        assert!(fused == apart);
        world.allreduce_many::<f32, _>(&mut [], Sum)
    });
}

/// Reduces parts of allocated buffers, also where some rank passes other memory.
pub fn check_allocated_buffers(world: &Communicator) -> Result<()> {
    const LEN: usize = 20_011;
    let (me, value) = (world.rank(), |rank: usize, index| {
        spiky(random(rank as u64, index % 61))
    });
    let period: Vec<f32> = (0..61)
        .map(|index| reduced(world.nodes(), Mean, |rank| value(rank, index)))
        .collect();
    let wanted: Vec<f32> = period.into_iter().cycle().take(LEN).collect();
    let mine: Vec<f32> = (0..LEN).map(|index| value(me, index)).collect();
    let (mut send, mut receive) = (
        world.allocate::<f32>(LEN + me)?,
        world.allocate::<f32>(LEN)?,
    );
    assert!(send.iter().all(|&zero| zero == 0.0));
    send[me..].copy_from_slice(&mine);

    world.allreduce(&send[me..], &mut receive, Mean)?;
    assert!(receive[..] == wanted && send[me..] == mine);
    receive.fill(0.0);
    world.allreduce(
        if me == 1 { &mine } else { &send[me..] },
        &mut receive,
        Mean,
    )?;
    assert!(receive[..] == wanted);
    receive.copy_from_slice(&mine);
    let data = if me == 0 {
        &mut receive[..]
    } else {
        &mut send[me..]
    };
    world.allreduce_in_place(&mut *data, Mean)?;
    assert!(data == wanted);
    receive.copy_from_slice(&mine);
    assert!(world.start_allreduce(receive, Mean).wait()?[..] == wanted);

    send[me..].copy_from_slice(&mine);
    let (mut out, len) = (vec![0.0; LEN], LEN / world.size());
    world.reduce(&send[me..], &mut out, Mean, 0)?;
    assert!(me != 0 || out == wanted);
    world.reduce_scatter_in_place(&mut send[me..][..len * world.size()], Mean)?;
    assert!(send[me..][me * len..][..len] == wanted[me * len..][..len]);

    let mut matrices = world.allocate(2000)?;
    matrices.fill(matrix(random(7, me)));
    world.allreduce_in_place(&mut matrices, Chain)?;
    assert!(matrices[..] == [reduced(world.nodes(), Chain, |rank| matrix(random(7, rank))); 2000]);
    Ok(())
}

#[test]
fn allocated_buffers_get_the_same_bits() {
    for nodes in [
        &[0][..],
        &[0, 0],
        &[0; 5],
        &[0, 0, 1, 1, 1, 2],
        &[0, 1, 0, 1],
    ] {
        on(nodes, |world| check_allocated_buffers(&world));
    }
}

pub fn check_split(world: &Communicator) -> Result<()> {
    let me = world.rank();
    let part = world.split((me != 1).then_some(me as u64 % 2), -(me as i64))?;
    let members: Vec<usize> = (0..world.size())
        .rev()
        .filter(|&rank| rank != 1 && rank % 2 == me % 2)
        .collect();
    assert_eq!(part.is_some(), me != 1);
    if let Some(part) = part {
        assert_eq!(part.allgather_scalar(me)?, members);
        assert_eq!(members[part.rank()], me);
        check_on_host(&part, 0..2, &[50])?;
    }
    let copy = world.duplicate()?;
    assert_eq!((copy.rank(), copy.nodes()), (me, world.nodes()));
    copy.send(&[1], me, 0)?;
    world.send(&[2], me, 0)?;
    let mut got = [0];
    world.receive(&mut got, me, 0)?;
    assert_eq!(copy.allreduce_scalar(got[0], Sum)?, 2 * world.size() as i32);
    Ok(())
}

#[test]
fn split_and_duplicate() {
    on(&[0, 0, 0, 1, 1, 2, 0], |world| check_split(&world));
}

fn distributed_reductions(queue: &Queue) {
    on(&[0, 0, 1], |world| {
        // The numbers 0 to 99, of which rank 0 has none.
        let queue = queue.device().queue()?;
        let part = [0..0, 0..30, 30..100]
            .into_iter()
            .nth(world.rank())
            .unwrap();
        let x = queue.upload(&part.map(f64::from).collect::<Vec<_>>())?;
        assert_eq!(
            (world.dot(&queue, &x, &x)?, world.norm(&queue, &x)?),
            (328_350.0, 328_350f64.sqrt())
        );
        assert_eq!(
            world.map_reduce(&queue, (&x, &x), closure!(|x, y| x + y), Mean)?,
            99.0
        );
        let mut scalar = DeviceScalar::zero(&queue)?;
        world.dot_into(&queue, &x, &x, &mut scalar)?;
        assert_eq!(scalar.get(&queue)?, 328_350.0);

        // The sum of squares is beyond f16, and its root is not.
        let halves = queue.upload(&[f16::from_f32(100.0); 12])?;
        assert_eq!(world.norm(&queue, &halves)?.to_f32(), 600.0);
        let unequal = world.dot(&queue, &x, x.slice(usize::from(world.rank() == 2)..)?);
        assert!(unequal.is_err_and(|error| error.to_string().contains("on rank 2")));
        world.barrier()
    });
}

alpaka_testkit::conformance!(distributed_reductions);
