//! Atomic views, over global and block-shared memory, and scatter views.

use alpaka::{ErrorKind, Result, cpu, prelude::*};
use alpaka_testkit::{assert_error, conformance, in_child};

use crate::output;

conformance!(
    arithmetic_loses_no_update,
    bitwise_operations_lose_no_update,
    a_nan_loses_to_a_number,
    a_block_counts_in_shared_memory,
    scattered_sums_match_a_serial_loop,
    an_index_outside_is_an_error,
);

/// Enough to contend, and few enough that an `f32` holds their sums.
const COUNT: usize = 1500;

/// Updates each cell in its own way, and keeps what `add` and `exchange` found.
#[kernel]
fn arithmetic<T: Atomic>(acc: &Acc, x: View<T>, found: ViewMut<[T; 2]>, cells: AtomicView<T>) {
    acc.for_each((found, &cells), |i, (found, cells)| {
        *found = [cells.add(0, T::ONE), cells.exchange(1, x[i])];
        cells.sub(2, x[i]);
        cells.min(3, x[i]);
        cells.max(4, x[i]);
        cells.store(5, T::of(7));
        let mut expected = cells.load(6);
        loop {
            let seen = cells.compare_exchange(6, expected, expected.plus(x[i]));
            if seen == expected {
                break;
            }
            expected = seen;
        }
    });
}

fn sorted<T: Scalar>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<T> = values.collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values
}

fn check_arithmetic<T: Atomic>(queue: &Queue, least: i64) -> Result<()> {
    let numbers = (0..COUNT as i64).map(|i| least + i * 7 % COUNT as i64);
    let xs: Vec<T> = numbers.clone().map(T::of).collect();
    let (x, start) = (queue.upload(&xs)?, T::of(least + 9));
    let mut cells = queue.upload(&[T::ZERO, start, T::ZERO, start, start, T::ZERO, T::ZERO])?;
    let found = output(queue, COUNT, |found| {
        queue.launch(arithmetic(&x, found, &mut cells))
    })?;
    let (cells, sum) = (queue.download(&cells)?, numbers.sum::<i64>());
    let expected = [-sum, least, least + COUNT as i64 - 1, 7, sum].map(T::of);
    assert_eq!((cells[0], &cells[2..]), (T::of(COUNT), &expected[..]));
    // Each ticket is given once, and each value that goes in comes out once.
    assert_eq!(
        sorted(found.iter().map(|old| old[0])),
        sorted((0..COUNT).map(T::of))
    );
    let came_out = found.iter().map(|old| old[1]).chain([cells[1]]);
    assert_eq!(sorted(came_out), sorted(xs.into_iter().chain([start])));
    Ok(())
}

fn arithmetic_loses_no_update(queue: &Queue) -> Result<()> {
    // Each range crosses the point where a comparison of the wrong signedness or width would fail.
    check_arithmetic::<i32>(queue, -700)?;
    check_arithmetic::<u32>(queue, (1 << 31) - 700)?;
    check_arithmetic::<i64>(queue, -700)?;
    check_arithmetic::<usize>(queue, (1 << 32) - 700)?;
    check_arithmetic::<f32>(queue, -700)?;
    check_arithmetic::<f64>(queue, (1 << 32) - 700)
}

#[kernel]
fn bitwise<T: Atomic + Int>(acc: &Acc, count: usize, cells: AtomicView<T>) {
    acc.for_each((count, &cells), |i, ((), cells)| {
        let bit = T::ONE << (i % (T::BITS as usize - 1) + 1);
        cells.and(0, !bit);
        cells.or(1, bit);
        cells.xor(2, T::of(i * i));
    });
}

fn bitwise_operations_lose_no_update(queue: &Queue) -> Result<()> {
    fn check<T: Atomic + Int>(queue: &Queue) -> Result<()> {
        let mut cells = queue.upload(&[!T::ZERO, T::ZERO, T::ZERO])?;
        queue.launch(bitwise(COUNT, &mut cells))?;
        let parity = (0..COUNT).fold(0, |bits, i| bits ^ (i * i));
        assert_eq!(queue.download(&cells)?, [T::ONE, !T::ONE, T::of(parity)]);
        Ok(())
    }
    check::<u32>(queue)?;
    check::<i64>(queue)
}

fn a_nan_loses_to_a_number(queue: &Queue) -> Result<()> {
    let mut cells = queue.upload(&[0.0, 0.0, 0.0, f32::NAN, f32::NAN, 0.0, 0.0])?;
    let x = queue.upload(&[2.0])?;
    queue.launch(arithmetic(&x, &mut queue.zeros(1)?, &mut cells))?;
    assert_eq!(queue.download(&cells)?[3..5], [2.0, 2.0]);
    Ok(())
}

/// Gathers each tile's counts and its greatest key in shared memory, and then adds them to the totals.
#[kernel]
fn tiled_histogram(acc: &Acc, keys: View<u32>, totals: AtomicView<u32>, copy: ScatterView<u32>) {
    let bins = totals.len();
    let parts = (keys, Shared::new(bins + 1, 0u32));
    acc.for_each_tile(Tile1::<64>, parts, |tile, (keys, mut counts)| {
        tile.for_each((keys, counts.atomic()), |_, (key, counts)| {
            counts.add(*key as usize, 3);
            counts.sub(*key as usize, 2);
            counts.max(bins, *key);
        });
        let used = counts[bins] as usize + 1;
        tile.for_each((used, &totals, &copy), |bin, ((), totals, copy)| {
            totals.add(bin, counts[bin]);
            copy.add(bin, counts[bin]);
        });
    });
}

fn a_block_counts_in_shared_memory(queue: &Queue) -> Result<()> {
    let keys: Vec<u32> = (0..COUNT as u32).map(|i| i * i % 23).collect();
    let (mut totals, mut copy) = (queue.zeros(23)?, queue.zeros(23)?);
    queue.launch(tiled_histogram(
        &queue.upload(&keys)?,
        &mut totals,
        &mut copy,
    ))?;
    let count = |bin| keys.iter().filter(|key| **key == bin).count() as u32;
    let expected: Vec<u32> = (0..23).map(count).collect();
    assert_eq!(queue.download(&totals)?, expected);
    assert_eq!(queue.download(&copy)?, expected);
    Ok(())
}

#[kernel]
fn deposit(acc: &Acc, at: View<[usize; 2]>, grid: ScatterView<f64, 2>, hits: ScatterView<i32>) {
    acc.for_each((at, &grid, &hits), |i, (at, grid, hits)| {
        grid.add_run(*at, [i as f64, 0.5, -1.0]);
        hits.add(at[0], -1);
    });
}

fn check_deposit(queue: &Queue, count: usize) -> Result<()> {
    let at: Vec<[usize; 2]> = (0..count).map(|i| [i % 5, i * i % 7]).collect();
    // The target is the inside of a padded grid, and starts with something in it.
    let (mut grid, mut hits) = (Buffer::pitched(queue, [7, 11])?, queue.zeros(5)?);
    queue.fill(&mut grid, 2.0)?;
    let inside = grid.slice_mut((1..6, 1..10))?;
    queue.launch(deposit(&queue.upload(&at)?, inside, &mut hits))?;
    let (mut expected, mut expected_hits) = ([[2.0; 11]; 7], [0; 5]);
    for (i, [row, column]) in at.into_iter().enumerate() {
        for (step, value) in [i as f64, 0.5, -1.0].into_iter().enumerate() {
            expected[row + 1][column + 1 + step] += value;
        }
        expected_hits[row] -= 1;
    }
    assert_eq!(queue.download(&grid)?, expected.concat());
    assert_eq!(queue.download(&hits)?, expected_hits);
    Ok(())
}

fn scattered_sums_match_a_serial_loop(queue: &Queue) -> Result<()> {
    [0, 1, COUNT]
        .into_iter()
        .try_for_each(|count| check_deposit(queue, count))
}

#[test]
fn private_copies_add_up_on_any_number_of_threads() {
    in_child(&[], || {
        for threads in [1, 2, 5] {
            cpu::set_threads(threads).unwrap();
            check_deposit(&Queue::cpu().unwrap(), 30_000).unwrap();
        }
    });
}

fn an_index_outside_is_an_error(queue: &Queue) -> Result<()> {
    let (mut grid, mut hits) = (Buffer::zeros(queue, [5, 9])?, queue.zeros(9)?);
    for (at, parts) in [
        ([5, 0], ["index 5", "5 elements"]),
        ([0, 7], ["index 9", "9 elements"]),
        (
            [0, usize::MAX],
            ["index 18446744073709551615", "9 elements"],
        ),
    ] {
        let launched = queue.launch(deposit(&queue.upload(&[at])?, &mut grid, &mut hits));
        assert_error(
            launched.and_then(|()| queue.wait()),
            ErrorKind::Kernel,
            &parts,
        );
    }
    assert_eq!(queue.download(&grid)?, [0.0; 45]);
    let launched = queue.launch(bitwise::<u32>(4, &mut queue.zeros(2)?));
    let parts = ["`bitwise`", "atomics.rs", "index 2", "2 elements"];
    assert_error(
        launched.and_then(|()| queue.wait()),
        ErrorKind::Kernel,
        &parts,
    );
    check_deposit(queue, 10)
}
