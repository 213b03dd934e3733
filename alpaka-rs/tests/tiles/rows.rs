//! Rows and ragged segments.

use alpaka::prelude::*;
use alpaka::{Result, ops::MaxLoc};

use crate::reference::*;

/// Shapes for which a GPU gives a row to a thread, a warp and a block, and those at the limits between.
const SHAPES: [[usize; 2]; 12] = [
    [0, 5],
    [3, 0],
    [300, 1],
    [70, 5],
    [9, 8],
    [9, 13],
    [9, 16],
    [19, 17],
    [5, 130],
    [3, 4099],
    [2, 13_001],
    [2, 40_003],
];

/// Mostly short, with every length up to a few warps, empty runs, and some long ones among them.
fn ragged_offsets() -> Vec<u32> {
    let short = (0..1500).map(|row| row % 7);
    offsets_of(
        [0, 0, 9000]
            .into_iter()
            .chain(0..140)
            .chain(short)
            .chain([700, 0]),
    )
}

fn pieces<'a, T>(offsets: &'a [u32], values: &'a [T]) -> impl Iterator<Item = &'a [T]> {
    offsets
        .windows(2)
        .map(|ends| &values[ends[0] as usize..ends[1] as usize])
}

#[kernel]
pub fn add_row_sums(acc: &Acc, x: View<f32, 2>, sums: ViewMut<f32>) {
    acc.for_each_row((x.rows(), sums), |row, _, (x, sum)| {
        *sum += row.reduce(x, Sum, |_, x| *x);
    });
}

fn rows_sum_in_the_fixed_order(queue: &Queue) -> Result<()> {
    for [rows, len] in SHAPES {
        let x = floats(rows * len, 1);
        let mut sums = queue.upload(&vec![0.5; rows])?;
        queue.launch(add_row_sums(&pitched(queue, &x, [rows, len])?, &mut sums))?;
        let expected: Vec<f32> = (0..rows)
            .map(|row| 0.5 + fixed_sum(&x[row * len..][..len]))
            .collect();
        assert_eq!(bits(&sums.to_vec()?), bits(&expected), "{rows} x {len}");
    }
    Ok(())
}

#[kernel]
fn layer_norm(acc: &Acc, x: ViewMut<f32, 2>, gain: View<f32>, moments: ViewMut<[f32; 2]>) {
    acc.for_each_row((x.rows(), moments), |row, _, (mut x, moments)| {
        let mean = row.reduce(&mut x, Mean, |_, x| *x);
        let variance = row.reduce(&mut x, Mean, |_, x| {
            *x -= mean;
            *x * *x
        });
        let scale = 1.0 / (variance + 1e-5).sqrt();
        row.for_each((x, gain), |_, (x, gain)| *x *= scale * *gain);
        *moments = [mean, variance];
    });
}

fn each_pass_sees_what_the_last_one_wrote(queue: &Queue) -> Result<()> {
    for [rows, len] in SHAPES.into_iter().filter(|[_, len]| *len > 0) {
        let (mut x, gain) = (floats(rows * len, 2), floats(len, 3));
        let (mut data, mut moments) = (pitched(queue, &x, [rows, len])?, queue.zeros(rows)?);
        queue.launch(layer_norm(&mut data, &queue.upload(&gain)?, &mut moments))?;
        for (row, moments) in x.chunks_mut(len).zip(moments.to_vec()?) {
            let mean = fixed_sum(row) / len as f32;
            let squares: Vec<f32> = row.iter().map(|x| (x - mean) * (x - mean)).collect();
            let variance = fixed_sum(&squares) / len as f32;
            assert_eq!(moments, [mean, variance], "{rows} x {len}");
            for (x, gain) in row.iter_mut().zip(&gain) {
                *x = (*x - mean) * (1.0 / (variance + 1e-5).sqrt() * gain);
            }
        }
        assert_eq!(bits(&data.to_vec()?), bits(&x), "{rows} x {len}");
    }
    Ok(())
}

#[kernel]
pub fn reduce_segments<I: Int, T: Element, R: Operator<T::Accumulator>>(
    acc: &Acc,
    offsets: View<I>,
    x: View<T>,
    op: R,
    totals: ViewMut<T>,
) {
    acc.for_each_row((segments(offsets, x), totals), |row, _, (x, total)| {
        *total = row.reduce(x, op, |_, x| *x);
    });
}

fn totals<T: Element>(
    queue: &Queue,
    offsets: &[u32],
    x: &[T],
    op: impl Operator<T::Accumulator>,
) -> Result<Vec<T>> {
    let mut totals = queue.zeros(offsets.len() - 1)?;
    let (offsets, x) = (queue.upload(offsets)?, queue.upload(x)?);
    queue.launch(reduce_segments::<u32, T, _>(&offsets, &x, op, &mut totals))?;
    totals.to_vec()
}

fn segments_reduce_in_the_fixed_order(queue: &Queue) -> Result<()> {
    for offsets in [ragged_offsets(), offsets_of([3, 60_000, 0])] {
        let len = offsets[offsets.len() - 1] as usize;
        let x = floats(len, 4);
        let expected: Vec<f32> = pieces(&offsets, &x).map(fixed_sum).collect();
        assert_eq!(bits(&totals(queue, &offsets, &x, Sum)?), bits(&expected));
        let expected: Vec<f32> = pieces(&offsets, &x).map(paired_sum).collect();
        assert_eq!(
            bits(&totals(queue, &offsets, &x, PairedSum)?),
            bits(&expected)
        );

        let maps = affines(len);
        let compose = |maps: &[Affine]| maps.iter().fold((1, 0), |a, b| Compose.combine(a, *b));
        let expected: Vec<Affine> = pieces(&offsets, &maps).map(compose).collect();
        assert_eq!(totals(queue, &offsets, &maps, Compose)?, expected);
    }
    Ok(())
}

fn halves_accumulate_as_singles(queue: &Queue) -> Result<()> {
    let sums = totals(queue, &[0, 4096, 4099], &[f16::ONE; 4099], Sum)?;
    assert_eq!(sums, [4096.0, 3.0].map(f16::from_f32));
    Ok(())
}

#[kernel]
pub fn csr_product(
    acc: &Acc,
    offsets: View<u32>,
    columns: View<u32>,
    entries: View<f32>,
    x: View<f32>,
    y: ViewMut<f32>,
) {
    let matrix = segments(offsets, (columns, entries));
    acc.for_each_row((matrix, y), |row, _, (matrix, y)| {
        *y = row.reduce(matrix, Sum, |_, (column, a)| *a * x[*column as usize]);
    });
}

fn a_sparse_matrix_multiplies_a_vector(queue: &Queue) -> Result<()> {
    let offsets = ragged_offsets();
    let len = offsets[offsets.len() - 1];
    let (entries, x) = (floats(len as usize, 5), floats(97, 6));
    let columns: Vec<u32> = (0..len).map(|entry| entry * 31 % 97).collect();
    let mut y = queue.zeros(offsets.len() - 1)?;
    queue.launch(csr_product(
        &queue.upload(&offsets)?,
        &queue.upload(&columns)?,
        &queue.upload(&entries)?,
        &queue.upload(&x)?,
        &mut y,
    ))?;
    let product = |(a, column): (&f32, &u32)| a * x[*column as usize];
    let products: Vec<f32> = entries.iter().zip(&columns).map(product).collect();
    let expected: Vec<f32> = pieces(&offsets, &products).map(fixed_sum).collect();
    assert_eq!(bits(&y.to_vec()?), bits(&expected));
    Ok(())
}

/// Adds each segment's index and each element's position in it.
#[kernel]
pub fn label_segments(acc: &Acc, offsets: View<i64>, labels: ViewMut<u32>) {
    acc.for_each_row(segments(offsets, labels), |row, index, labels| {
        row.for_each(labels, |at, label| *label += (index << 16 | at) as u32);
    });
}

fn each_element_of_a_segment_is_written_once(queue: &Queue) -> Result<()> {
    // The segments need not start at the first element, nor end at the last.
    let offsets: Vec<i64> = ragged_offsets()
        .iter()
        .map(|&at| i64::from(at) + 3)
        .collect();
    let mut expected = vec![1; offsets[offsets.len() - 1] as usize + 2];
    let mut labels = queue.upload(&expected)?;
    queue.launch(label_segments(&queue.upload(&offsets)?, &mut labels))?;
    for (index, ends) in offsets.windows(2).enumerate() {
        for at in ends[0]..ends[1] {
            expected[at as usize] += (index << 16) as u32 + (at - ends[0]) as u32;
        }
    }
    assert_eq!(labels.to_vec()?, expected);

    for no_segments in [&[][..], &[7]] {
        queue.launch(label_segments(&queue.upload(no_segments)?, &mut labels))?;
    }
    assert_eq!(labels.to_vec()?, expected);
    Ok(())
}

/// Where each column has its first maximum among its first `limits[column]` elements.
#[kernel]
pub fn column_peaks(acc: &Acc, x: View<i32, 2>, limits: View<usize>, peaks: ViewMut<usize>) {
    let [height, width] = x.shape();
    let columns = alpaka::rows([width, height]);
    acc.for_each_row((columns, limits, peaks), |row, j, (_, limit, peak)| {
        if *limit > 0 {
            let best = row.reduce(*limit, MaxLoc, |index, ()| Loc {
                value: x[[index, j]],
                index,
            });
            *peak = best.index;
        }
    });
}

fn rows_may_take_different_branches(queue: &Queue) -> Result<()> {
    for height in [6, 90] {
        let x: Vec<i32> = (0..height as i32 * 41).map(|at| at * 37 % 23).collect();
        let limits: Vec<usize> = (0..41).map(|column| column * 5 % (height + 1)).collect();
        let mut peaks = queue.upload(&[999; 41])?;
        let matrix = pitched(queue, &x, [height, 41])?;
        queue.launch(column_peaks(&matrix, &queue.upload(&limits)?, &mut peaks))?;
        let peak = |j: usize| (0..limits[j]).min_by_key(|i| -x[i * 41 + j]).unwrap_or(999);
        assert_eq!(peaks.to_vec()?, (0..41).map(peak).collect::<Vec<_>>());
    }
    Ok(())
}

alpaka_testkit::conformance!(
    rows_sum_in_the_fixed_order,
    each_pass_sees_what_the_last_one_wrote,
    segments_reduce_in_the_fixed_order,
    halves_accumulate_as_singles,
    a_sparse_matrix_multiplies_a_vector,
    each_element_of_a_segment_is_written_once,
    rows_may_take_different_branches,
);
