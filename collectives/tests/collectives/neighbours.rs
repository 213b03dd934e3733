//! Halo exchanges, migrations, and communication as work in a queue.

use alpaka::ErrorKind::{InvalidInput, Mismatch};
use alpaka::Result;
use alpaka_collectives::Pattern;
use alpaka_collectives::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{on, on_three, random};

fn ring(world: &Communicator) -> [usize; 2] {
    [world.size() - 1, 1].map(|step| (world.rank() + step) % world.size())
}

/// A periodic grid, cut into strips of columns with a ghost column on either side.
pub fn check_halo(world: &Communicator, queue: &Queue, rows: usize) -> Result<()> {
    let ([left, right], me) = (ring(world), world.rank());
    let mut pattern = Pattern::new([rows, 5]);
    pattern
        .send(left, (.., 1..2))
        .receive(right, (.., 4..))
        .send(right, (.., 3..=3))
        .receive(left, (.., ..1));
    let mut halo = world.neighbour_exchange(&pattern)?;
    for (step, mut field) in [
        Buffer::pitched(queue, [rows, 5])?,
        Buffer::zeros(queue, [rows, 5])?,
    ]
    .into_iter()
    .enumerate()
    {
        let cell = |rank: usize, at: usize| random((rank + 10 * step) as u64, at);
        let cells: Vec<u64> = (0..5 * rows).map(|at| cell(me, at)).collect();
        queue.copy(Span::from(&cells).reshape([rows, 5])?, &mut field)?;
        halo.start(queue, &field)?;
        // Rank 0 goes on to a collective before it finishes, and the others after.
        let early = (me == 0).then(|| world.barrier());
        halo.finish(queue, &mut field)?;
        early.unwrap_or_else(|| world.barrier())?;
        let wanted = |at: usize| {
            [
                cell(left, at + 3),
                cells[at],
                cells[at],
                cells[at],
                cell(right, at.saturating_sub(3)),
            ][at % 5]
        };
        assert!(queue.download(&field)? == (0..5 * rows).map(wanted).collect::<Vec<_>>());
    }
    Ok(())
}

fn sub_views_overwrite(queue: &Queue) {
    for nodes in [&[0][..], &[0, 0], &[0, 0, 1]] {
        on(nodes, |world| {
            check_halo(&world, &queue.device().queue()?, 7)
        });
    }
}

fn index_lists_add(queue: &Queue) {
    on(&[0, 1, 0], |world| {
        let (queue, [left, right], me) = (queue.device().queue()?, ring(&world), world.rank());
        let mut pattern = Pattern::new(4);
        pattern
            .send_indices(left, &[3, 3])
            .receive_indices(right, &[2, 0]);
        pattern
            .send_indices(right, &[1])
            .receive_indices(left, &[0])
            .send(me, ..0)
            .receive(me, 4..);
        let mut exchange = world.neighbour_exchange(&pattern)?;
        let mut field = queue.upload(&[1, 10 * me, 2, 100 * me])?;
        exchange.start(&queue, &field)?;
        exchange.finish_with(&queue, &mut field, Sum)?;
        assert_eq!(
            queue.download(&field)?,
            [
                1 + 100 * right + 10 * left,
                10 * me,
                2 + 100 * right,
                100 * me
            ]
        );
        Ok(())
    });
}

pub fn check_migration(world: &Communicator, queue: &Queue) -> Result<()> {
    let ([left, right], me) = (ring(world), world.rank());
    let mut migration = world.migration(&[left, right])?;
    for step in 0..5 {
        let leaving = |from: usize, to: usize| {
            vec![(from as u8, to as f64); [0, 1, 20_000][(step + from + 2 * to) % 3]]
        };
        migration.start([
            &queue.upload(&leaving(me, left))?,
            &queue.upload(&leaving(me, right))?,
        ])?;
        let mut particles = queue.zeros(0)?;
        migration.finish(|place, arrived| {
            assert_eq!(arrived.len(), leaving([left, right][place], me).len());
            particles.extend(queue, arrived)
        })?;
        assert!(queue.download(&particles)? == [leaving(left, me), leaving(right, me)].concat());
    }
    Ok(())
}

fn particles_migrate(queue: &Queue) {
    on(&[0, 0, 1], |world| {
        check_migration(&world, &queue.device().queue()?)
    });
}

conformance!(sub_views_overwrite, index_lists_add, particles_migrate);

#[test]
fn a_halo_longer_than_any_pipe() {
    on_three(|world| check_halo(&world, &Queue::cpu()?, 40_000));
}

#[test]
fn a_pattern_that_does_not_fit_is_an_error_on_all_ranks() {
    on_three(|world| {
        let on_rank_one = |adjust: &dyn Fn(&mut Pattern) -> &mut Pattern, parts: &[&str]| {
            let mut pattern = Pattern::new(4);
            if world.rank() == 1 {
                adjust(&mut pattern);
            }
            assert_error(
                world.neighbour_exchange::<u8, 1>(&pattern),
                InvalidInput,
                parts,
            );
        };
        on_rank_one(
            &|pattern| pattern.send(2, ..3),
            &["on rank 2", "rank 1 sends 1 message(s) of 3"],
        );
        on_rank_one(&|pattern| pattern.send(3, ..3), &["no rank 3"]);
        on_rank_one(&|pattern| pattern.send(1, ..5), &["0..5", "[4]"]);
        on_rank_one(
            &|pattern| pattern.send_indices(1, &[4]),
            &["index 4", "4 elements"],
        );
        on_rank_one(
            &|pattern| pattern.receive_indices(1, &[2, 2]),
            &["index 2 is twice"],
        );
        let other_type = if world.rank() == 0 {
            world.migration::<bool>(&[]).map(drop)
        } else {
            world.migration::<u8>(&[]).map(drop)
        };
        assert_error(other_type, Mismatch, &["different types"]);
        Ok(())
    });
}

#[test]
fn an_exchange_survives_misuse_and_being_abandoned() {
    on_three(|world| {
        let (queue, [left, right]) = (Queue::cpu()?, ring(&world));
        let mut field = vec![world.rank(); 50_000];
        let mut halo =
            world.neighbour_exchange(Pattern::new(50_000).send(left, ..).receive(right, ..))?;
        assert_error(
            halo.finish(&queue, &mut field),
            InvalidInput,
            &["not been started"],
        );
        halo.start(&queue, &field)?;
        assert_error(
            halo.start(&queue, &field),
            InvalidInput,
            &["finish it first"],
        );
        assert_error(
            halo.finish(&queue, &mut field[1..]),
            InvalidInput,
            &["[49999]", "[50000]"],
        );
        match world.rank() {
            0 => drop(halo),
            1 => std::mem::forget(halo),
            _ => halo
                .finish(&queue, &mut field)
                .map(|()| assert!(field == [0; 50_000]))?,
        }

        let mut migration = world.migration::<usize>(&[left, right])?;
        assert_error(
            migration.start([&field]),
            InvalidInput,
            &["1 lists", "2 neighbours"],
        );
        migration.start([&[1], &[1]])?;
        assert_error(
            migration.finish(|_, _| Err(alpaka::Error::invalid_input("full"))),
            InvalidInput,
            &["full"],
        );
        migration.start([&[2], &[2]])?;
        migration.finish(|_, arrived| {
            assert_eq!(arrived, [2]);
            Ok(())
        })?;
        world.barrier()
    });
}
