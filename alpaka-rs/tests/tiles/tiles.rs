//! Tiles, their locals and their shared arrays.

use alpaka::Result;
use alpaka::prelude::*;

use crate::reference::*;

#[kernel]
fn transpose(acc: &Acc, x: View<f32, 2>, y: ViewMut<f32, 2>) {
    let parts = (y, Shared::new([32, 33], 0.0));
    acc.for_each_tile(Tile2::<32, 32>, parts, |tile, (y, mut block)| {
        let ([top, left], [height, width]) = (tile.origin(), tile.shape());
        let source = x.slice([left, top], [width, height]);
        tile.for_each((source, &mut block), |_, (x, cell)| *cell = *x);
        tile.for_each(y, |[i, j], y| *y = block[[j, i]]);
    });
}

fn a_transpose_goes_through_shared_memory(queue: &Queue) -> Result<()> {
    for [height, width] in [[0, 4], [1, 1], [32, 64], [45, 71]] {
        let x = floats(height * width, 1);
        let mut y = Buffer::pitched(queue, [width, height])?;
        queue.launch(transpose(&pitched(queue, &x, [height, width])?, &mut y))?;
        let transposed = |at: usize| x[at % height * width + at / height];
        assert_eq!(
            y.to_vec()?,
            (0..x.len()).map(transposed).collect::<Vec<_>>()
        );
    }
    Ok(())
}

/// Passes the values of a tile round a ring, and adds up those that come by.
#[kernel]
fn pass_round(acc: &Acc, x: ViewMut<u32>) {
    acc.for_each_tile(
        Tile1::<300>,
        (x, Shared::new(300, 0)),
        |tile, (mut x, mut ring)| {
            let len = tile.shape();
            let (mut held, mut sum) = (tile.local(0u32), tile.local(1000u32));
            tile.for_each((&mut x, &mut held), |_, (x, held)| *held = *x);
            for _ in 0..5 {
                tile.for_each((&mut ring, &held), |_, (cell, held)| *cell = *held);
                tile.for_each((&mut held, &mut sum), |i, (held, sum)| {
                    *held = ring[(i + 77) % len];
                    *sum += *held;
                });
            }
            tile.for_each((x, &sum), |_, (x, sum)| *x = *sum);
        },
    );
}

fn locals_outlive_loops_and_overwrites_wait_for_readers(queue: &Queue) -> Result<()> {
    let x: Vec<u32> = (0..710).map(|at| at * at).collect();
    let mut data = queue.upload(&x)?;
    queue.launch(pass_round(&mut data))?;
    let sums = |tile: &[u32]| -> Vec<u32> {
        let sum = |i: usize| {
            (1..=5)
                .map(|step| tile[(i + 77 * step) % tile.len()])
                .sum::<u32>()
        };
        (0..tile.len()).map(|i| 1000 + sum(i)).collect()
    };
    assert_eq!(
        data.to_vec()?,
        x.chunks(300).flat_map(sums).collect::<Vec<_>>()
    );
    Ok(())
}

/// `y[i]` is the sum of `x[i..=i + 2 * radius]`, with 1 for each element past the end.
#[kernel]
pub fn box_filter(acc: &Acc, radius: usize, x: View<i64>, y: ViewMut<i64>) {
    let apron = Shared::new(64 + 2 * radius, 1);
    acc.for_each_tile(Tile1::<64>, (y, apron), |tile, (y, mut apron)| {
        let origin = tile.origin();
        tile.for_each(&mut apron, |i, cell| {
            if origin + i < x.len() {
                *cell = x[origin + i];
            }
        });
        tile.for_each(y, |i, y| {
            for step in 0..=2 * radius {
                *y += apron[i + step];
            }
        });
    });
}

fn a_launch_sized_array_starts_full_in_every_tile(queue: &Queue) -> Result<()> {
    let x: Vec<i64> = (0..333).map(|at| at * 17 % 101 - 50).collect();
    for radius in [0, 3, 150] {
        let mut y = queue.zeros(x.len())?;
        queue.launch(box_filter(radius, &queue.upload(&x)?, &mut y))?;
        let sum = |i: usize| (i..=i + 2 * radius).map(|at| x.get(at).unwrap_or(&1)).sum();
        assert_eq!(y.to_vec()?, (0..x.len()).map(sum).collect::<Vec<i64>>());
    }
    Ok(())
}

#[kernel]
pub fn add_tile_sums(acc: &Acc, x: View<f32, 2>, sums: ViewMut<[f32; 2], 2>) {
    acc.for_each_tile(Tile2::<20, 24>, (x, per_tile(sums)), |tile, (x, sums)| {
        sums[0] += tile.reduce(x, Sum, |_, x| *x);
        sums[1] += tile.reduce(x, PairedSum, |_, x| *x);
    });
}

fn tiles_reduce_in_the_fixed_order(queue: &Queue) -> Result<()> {
    let x = floats(45 * 50, 2);
    let mut sums = pitched(queue, &[[0.5; 2]; 9], [3, 3])?;
    queue.launch(add_tile_sums(&pitched(queue, &x, [45, 50])?, &mut sums))?;
    for (tile, sums) in sums.to_vec()?.into_iter().enumerate() {
        let rows = x.chunks(50).skip(tile / 3 * 20).take(20);
        let values = rows.flat_map(|row| row.iter().skip(tile % 3 * 24).take(24));
        let values: Vec<f32> = values.copied().collect();
        assert_eq!(sums, [0.5 + fixed_sum(&values), 0.5 + paired_sum(&values)]);
    }
    Ok(())
}

/// The two scans of each tile, and its total.
#[kernel]
fn scan_tiles<T: Element, R: Operator<T::Accumulator>>(
    acc: &Acc,
    op: R,
    x: View<T>,
    scans: ViewMut<[T; 2]>,
    totals: ViewMut<T>,
) {
    let parts = (x, scans, per_tile(totals));
    acc.for_each_tile(Tile1::<768>, parts, |tile, (x, scans, total)| {
        let (mut up_to, mut before) = (tile.local(x[0]), tile.local(x[0]));
        tile.for_each((x, &mut up_to, &mut before), |_, (x, a, b)| {
            *a = *x;
            *b = *x;
        });
        tile.scan(&mut up_to, op);
        *total = tile.exclusive_scan(&mut before, op);
        tile.for_each((scans, &up_to, &before), |_, (out, a, b)| *out = [*a, *b]);
    });
}

fn scans<T: Element>(
    queue: &Queue,
    op: impl Operator<T::Accumulator>,
    x: &[T],
) -> Result<(Vec<[T; 2]>, Vec<T>)> {
    let (mut scans, mut totals) = (queue.zeros(x.len())?, queue.zeros(x.len().div_ceil(768))?);
    queue.launch(scan_tiles::<T, _>(
        op,
        &queue.upload(x)?,
        &mut scans,
        &mut totals,
    ))?;
    Ok((scans.to_vec()?, totals.to_vec()?))
}

/// Checks both scans against one that goes left to right.
fn check_scans<T, R>(queue: &Queue, op: R, x: &[T]) -> Result<()>
where
    T: Element<Accumulator = T> + PartialEq + std::fmt::Debug,
    R: Operator<T>,
{
    let (mut expected, mut totals) = (Vec::new(), Vec::new());
    for tile in x.chunks(768) {
        totals.push(tile.iter().fold(op.identity(), |before, value| {
            expected.push([op.combine(before, *value), before]);
            op.combine(before, *value)
        }));
    }
    assert_eq!(scans(queue, op, x)?, (expected, totals));
    Ok(())
}

fn tiles_scan_left_to_right(queue: &Queue) -> Result<()> {
    for len in [1, 9, 10, 81, 729, 768 + 730] {
        let maps = affines(len);
        check_scans(queue, Compose, &maps)?;
        check_scans(
            queue,
            Sum,
            &maps.iter().map(|map| map.1).collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

fn a_float_scan_has_the_same_bits_everywhere(queue: &Queue) -> Result<()> {
    let x = floats(1000, 3);
    let found = scans(queue, Sum, &x)?;
    assert_eq!(found, scans(&Queue::cpu()?, Sum, &x)?);
    for (at, [up_to, _]) in found.0.into_iter().enumerate() {
        let exact: f64 = x[at / 768 * 768..=at].iter().copied().map(f64::from).sum();
        assert!((f64::from(up_to) - exact).abs() < 1e-3, "{up_to} at {at}");
    }
    Ok(())
}

#[kernel]
fn locate(acc: &Acc, places: ViewMut<[[usize; 3]; 2], 3>) {
    acc.for_each_tile(Tile3::<2, 3, 5>, places, |tile, places| {
        let index = tile.index();
        tile.for_each(places, |at, place| *place = [index, at]);
    });
}

fn tiles_cover_three_dimensions(queue: &Queue) -> Result<()> {
    let mut places = Buffer::pitched(queue, [3, 7, 11])?;
    queue.launch(locate(&mut places))?;
    for (at, place) in places.to_vec()?.into_iter().enumerate() {
        let [i, j, k] = [at / 77, at / 11 % 7, at % 11];
        assert_eq!(place, [[i / 2, j / 3, k / 5], [i % 2, j % 3, k % 5]]);
    }
    Ok(())
}

/// Halves each tile until its greatest element is below a bound, which is read from shared memory.
#[kernel]
fn halve_until_small(acc: &Acc, x: ViewMut<u32>, steps: ViewMut<u32>) {
    let parts = (x, per_tile(steps), Shared::new(1, 0));
    acc.for_each_tile(Tile1::<100>, parts, |tile, (mut x, steps, mut bound)| {
        let index = tile.index() as u32;
        tile.for_each(&mut bound, |_, bound| *bound = 10 << index);
        while tile.reduce(&mut x, Max, |_, x| *x) >= bound[0] {
            tile.for_each(&mut x, |_, x| *x /= 2);
            *steps += 1;
        }
    });
}

fn tiles_may_loop_for_different_times(queue: &Queue) -> Result<()> {
    let (mut x, mut steps) = (queue.upload(&Vec::from_iter(0..250))?, queue.zeros(3)?);
    queue.launch(halve_until_small(&mut x, &mut steps))?;
    assert_eq!(steps.to_vec()?, [4, 4, 3]);
    let expected = (0..250).map(|x| if x < 200 { x / 16 } else { x / 8 });
    assert_eq!(x.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

alpaka_testkit::conformance!(
    a_transpose_goes_through_shared_memory,
    locals_outlive_loops_and_overwrites_wait_for_readers,
    a_launch_sized_array_starts_full_in_every_tile,
    tiles_reduce_in_the_fixed_order,
    tiles_scan_left_to_right,
    a_float_scan_has_the_same_bits_everywhere,
    tiles_cover_three_dimensions,
    tiles_may_loop_for_different_times,
);
