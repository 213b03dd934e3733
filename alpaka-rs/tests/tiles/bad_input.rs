//! Bad input is an error that names the numbers, no thread misses a barrier, and the queue stays usable.

use alpaka::prelude::*;
use alpaka::{ErrorKind, Result};
use alpaka_testkit::assert_error;

use crate::reference::{finish, offsets_of};
use crate::rows::{add_row_sums, column_peaks, csr_product, label_segments, reduce_segments};
use crate::stencils::{paint, staged_stencil};
use crate::tiles::{add_tile_sums, box_filter};

#[track_caller]
fn assert_fails(result: Result<()>, parts: &[&str]) {
    assert_error(result, ErrorKind::Kernel, parts);
}

fn bad_offsets_are_errors(queue: &Queue) -> Result<()> {
    let cases: [(&[i64], &str); 4] = [
        (&[0, 30, 20, 40], "decrease, from 30 to 20"),
        (&[0, 5, 41], "offset 41 is past the end of 40"),
        (&[0, 1 << 40], "offset 1099511627776 is past the end of 40"),
        (&[-3, 5], "offset -3 is negative"),
    ];
    for (offsets, message) in cases {
        let (mut x, mut sums) = (queue.zeros(40)?, queue.zeros(offsets.len() - 1)?);
        let offsets = queue.upload(offsets)?;
        let read = reduce_segments::<i64, u32, _>(&offsets, &x, Sum, &mut sums);
        assert_fails(finish(queue, read), &["reduce_segments", message]);
        assert_fails(finish(queue, label_segments(&offsets, &mut x)), &[message]);
    }
    Ok(())
}

#[kernel]
fn count_owners(acc: &Acc, offsets: View<u32>, owners: ViewMut<u32>) {
    acc.for_each_row(segments(offsets, owners), |row, _, owners| {
        row.for_each(owners, |_, owners| *owners += 1);
    });
}

fn no_element_ever_has_two_owners(queue: &Queue) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        // Two ascending runs over the same elements, in which every segment but one looks sound.
        let mut run = || offsets_of((0..rng.usize(1..300)).map(|_| rng.usize(1..20)));
        let offsets = [run(), run()].concat();
        let mut owners = queue.zeros(6000)?;
        let outcome = finish(queue, count_owners(&queue.upload(&offsets)?, &mut owners));
        assert_fails(outcome, &["segment offsets decrease"]);
        assert!(owners.to_vec()?.iter().all(|&owners| owners <= 1));
    }
    Ok(())
}

#[kernel]
fn copy_tiles(acc: &Acc, room: [usize; 2], x: View<u8, 2>, y: ViewMut<u8, 2>) {
    let parts = (x, y, Shared::new(room, 0));
    acc.for_each_tile(Tile2::<8, 8>, parts, |tile, (x, y, mut copy)| {
        tile.for_each((x, &mut copy), |_, (x, cell)| *cell = *x);
        tile.for_each((y, &copy), |_, (y, cell)| *y = *cell);
    });
}

fn mismatched_shapes_are_errors(queue: &Queue) -> Result<()> {
    let x = Buffer::zeros(queue, [45, 50])?;
    let outcome = finish(queue, add_row_sums(&x, &mut queue.zeros(44)?));
    assert_fails(outcome, &["unequal numbers of rows, 45 and 44"]);
    let outcome = finish(queue, add_tile_sums(&x, &mut Buffer::zeros(queue, [3, 2])?));
    assert_fails(outcome, &["3 tiles along an axis", "has 2 elements"]);

    let (offsets, columns, mut y) = (queue.upload(&[0, 2])?, queue.zeros(2)?, queue.zeros(1)?);
    let entries = queue.zeros(3)?;
    let product = csr_product(&offsets, &columns, &entries, &entries, &mut y);
    assert_fails(finish(queue, product), &["unequal lengths, 2 and 3"]);

    let (x, mut y) = (
        Buffer::zeros(queue, [9, 9])?,
        Buffer::zeros(queue, [9, 10])?,
    );
    let outcome = finish(queue, copy_tiles([8, 8], &x, &mut y));
    assert_fails(outcome, &["9 elements in one and 10 in another"]);
    let outcome = finish(queue, copy_tiles([8, 7], &x, y.slice_mut([0..9, 0..9])?));
    assert_fails(outcome, &["covers 8 elements", "shared array in it has 7"]);

    let (x, limits) = (Buffer::zeros(queue, [6, 1])?, queue.upload(&[7])?);
    let outcome = finish(queue, column_peaks(&x, &limits, &mut queue.zeros(1)?));
    assert_fails(outcome, &["over 7 elements", "has 6"]);
    Ok(())
}

fn sub_views_and_windows_stay_inside(queue: &Queue) -> Result<()> {
    let (x, mut out) = (Buffer::zeros(queue, [3, 4])?, Buffer::zeros(queue, [2, 5])?);
    for (split, row, message) in [
        (6, 0, "split at 6, along an axis of 5"),
        (2, 2, "row 2 is out of range for a view of 2 rows"),
        (1, 0, "ends at 5, along an axis of 4"),
    ] {
        assert_fails(finish(queue, paint(split, row, &x, &mut out)), &[message]);
    }
    let (u, mut out) = (queue.zeros(100)?, queue.zeros(100)?);
    let outcome = finish(queue, staged_stencil(3, &u, &mut out));
    assert_fails(outcome, &["offset of 3", "halo is 2"]);
    Ok(())
}

fn too_much_shared_memory_is_an_error(queue: &Queue) -> Result<()> {
    let (x, mut y) = (queue.zeros(10)?, queue.zeros(10)?);
    let error = finish(queue, box_filter(10_000_000 - 32, &x, &mut y)).unwrap_err();
    let message = error.to_string();
    assert!(
        message.contains("160000000") && message.contains("shared memory"),
        "{message}"
    );
    finish(queue, box_filter(1, &x, &mut y))?;
    assert_eq!(y.to_vec()?[7..], [0, 1, 2]);
    Ok(())
}

#[kernel]
fn visit_tiles(acc: &Acc, shape: [usize; 2]) {
    acc.for_each_tile(Tile2::<4, 4>, shape, |_, [height, width]| {
        assert!(height == 4, "a tile of {height} by {width}");
    });
}

fn extents_that_overflow_are_errors(queue: &Queue) -> Result<()> {
    assert_fails(
        finish(queue, visit_tiles([1 << 33, 1 << 33])),
        &["overflow"],
    );
    assert_fails(finish(queue, visit_tiles([7, 4])), &["a tile of 3 by 4"]);
    let (x, mut y) = (Buffer::zeros(queue, [2, 2])?, Buffer::zeros(queue, [2, 2])?);
    let outcome = finish(queue, copy_tiles([1 << 32, 1 << 32], &x, &mut y));
    assert!(outcome.is_err_and(|error| error.to_string().contains("overflow")));
    Ok(())
}

/// Each pass looks something up, and so may fail in one thread, with barriers still to come.
#[kernel]
fn look_up(acc: &Acc, keys: View<[usize; 4]>, table: View<u32>, out: ViewMut<u32>) {
    let parts = (keys, out, Shared::new(128, 0));
    acc.for_each_tile(Tile1::<128>, parts, |tile, (keys, out, mut found)| {
        let mut local = tile.local(0);
        tile.for_each((keys, &mut found), |_, (keys, found)| {
            *found = table[keys[0]]
        });
        let sum = tile.reduce(keys, Sum, |_, keys| table[keys[1]]);
        tile.for_each((keys, &mut local), |_, (keys, local)| {
            *local = found[keys[2]]
        });
        let uniform = table[keys[5][3]];
        tile.scan(&mut local, Sum);
        tile.for_each((out, &local), |_, (out, local)| {
            *out = *local + sum + uniform
        });
    });
}

fn a_failure_in_one_thread_of_a_tile_strands_no_other(queue: &Queue) -> Result<()> {
    let (table, mut out) = (queue.upload(&[1])?, queue.zeros(200)?);
    for pass in 0..4 {
        let mut keys = [[0; 4]; 200];
        keys[133][pass] = 500 + pass;
        let outcome = finish(queue, look_up(&queue.upload(&keys)?, &table, &mut out));
        assert_fails(outcome, &["look_up", &format!("index {}", 500 + pass)]);
    }
    finish(queue, look_up(&queue.zeros(200)?, &table, &mut out))?;
    assert_eq!(out.to_vec()?[127..129], [257, 74]);
    Ok(())
}

fn a_failure_in_one_thread_of_a_row_strands_no_other(queue: &Queue) -> Result<()> {
    for len in [3, 100, 50_000] {
        let offsets = offsets_of([len, len]);
        let mut columns = vec![0; 2 * len];
        columns[len + 2] = 9;
        let (offsets, columns) = (queue.upload(&offsets)?, queue.upload(&columns)?);
        let (entries, x, mut y) = (queue.zeros(2 * len)?, queue.zeros(4)?, queue.zeros(2)?);
        let outcome = finish(queue, csr_product(&offsets, &columns, &entries, &x, &mut y));
        assert_fails(outcome, &["index 9", "4 elements"]);
    }
    Ok(())
}

alpaka_testkit::conformance!(
    bad_offsets_are_errors,
    no_element_ever_has_two_owners,
    mismatched_shapes_are_errors,
    sub_views_and_windows_stay_inside,
    too_much_shared_memory_is_an_error,
    extents_that_overflow_are_errors,
    a_failure_in_one_thread_of_a_tile_strands_no_other,
    a_failure_in_one_thread_of_a_row_strands_no_other,
);
