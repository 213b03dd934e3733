//! The unsafe tier. Each test holds for any number of threads in a block and lanes in a warp.

use alpaka::{ErrorKind, Result, prelude::*, raw};
use alpaka_testkit::{assert_error, conformance};

use crate::output;

conformance!(
    each_thread_of_each_block_runs_once,
    a_transpose_goes_through_shared_memory,
    a_grid_of_three_dimensions_is_covered,
    shared_memory_is_sized_at_launch,
    a_fence_publishes_to_the_last_block,
    votes_and_shuffles_span_the_whole_warp,
    each_launch_gets_the_variant_that_fits_it,
);

#[kernel]
fn census(acc: &Acc, out: ViewMut<[usize; 4], 2>) {
    // SAFETY: each thread has its own element, and a row is as long as the block that is asked for.
    unsafe {
        raw::for_each_block(acc, out.shape()[0], 128, move |block| {
            let mine = out.get_unchecked_mut([block, raw::thread()]);
            *mine = [mine[0] + 1, block, raw::threads(), raw::lane()];
        });
    }
}

fn each_thread_of_each_block_runs_once(queue: &Queue) -> Result<()> {
    let mut out = Buffer::zeros(queue, [5, 128])?;
    queue.launch(census(&mut out))?;
    let threads = if queue.is_cpu() { 1 } else { 128 };
    for (at, got) in out.to_vec()?.into_iter().enumerate() {
        let (block, thread) = (at / 128, at % 128);
        let expected = [1, block, threads, thread % queue.device().warp_size()];
        assert_eq!(got, if thread < threads { expected } else { [0; 4] });
    }
    Ok(())
}

#[kernel]
fn transpose(acc: &Acc, from: View<u32, 2>, to: ViewMut<u32, 2>) {
    let [rows, columns] = from.shape();
    let grid = [rows.div_ceil(8), columns.div_ceil(8)];
    // SAFETY: the test gives `to` the transposed shape, and a barrier parts the tile's writes from its reads.
    unsafe {
        raw::for_each_block_in(acc, grid, [8, 8], move |block| {
            let [top, left] = block.index.map(|index| 8 * index);
            raw::with_shared(64, |tile: *mut u32| {
                block.for_each_thread(|[y, x]| {
                    if top + y < rows && left + x < columns {
                        *tile.add(8 * y + x) = *from.get_unchecked([top + y, left + x]);
                    }
                });
                raw::barrier();
                block.for_each_thread(|[y, x]| {
                    if top + x < rows && left + y < columns {
                        *to.get_unchecked_mut([left + y, top + x]) = *tile.add(8 * x + y);
                    }
                });
            });
        });
    }
}

fn a_transpose_goes_through_shared_memory(queue: &Queue) -> Result<()> {
    for [rows, columns] in [[19, 30], [0, 4]] {
        let numbers: Vec<u32> = (0..rows * columns).map(|at| at as u32).collect();
        let from = queue.upload(&numbers)?.into_shape([rows, columns])?;
        let mut to = Buffer::pitched(queue, [columns, rows])?;
        queue.launch(transpose(&from, &mut to))?;
        let expected = (0..numbers.len()).map(|at| numbers[at % rows * columns + at / rows]);
        assert_eq!(to.to_vec()?, expected.collect::<Vec<_>>());
    }
    Ok(())
}

/// Its blocks ask for more threads than any device has.
#[kernel]
fn coordinates(acc: &Acc, grid: [usize; 3], out: ViewMut<[usize; 4], 3>) {
    // SAFETY: the test gives `out` an element for each thread.
    unsafe {
        raw::for_each_block_in(acc, grid, [3, 20, 18], move |block| {
            block.for_each_thread(|thread| {
                let at: [usize; 3] = std::array::from_fn(|axis| {
                    block.index[axis] * block.shape[axis] + thread[axis]
                });
                let mine = out.get_unchecked_mut(at);
                *mine = [at[0], at[1], at[2], mine[3] + 1];
            });
        });
    }
}

fn a_grid_of_three_dimensions_is_covered(queue: &Queue) -> Result<()> {
    let mut out = Buffer::zeros(queue, [6, 20, 54])?;
    queue.launch(coordinates([2, 1, 3], &mut out))?;
    for (at, got) in out.to_vec()?.into_iter().enumerate() {
        assert_eq!(got, [at / (20 * 54), at / 54 % 20, at % 54, 1]);
    }
    Ok(())
}

#[kernel]
fn count_down(acc: &Acc, len: usize, out: ViewMut<u64>) {
    // SAFETY: the test keeps `out` no longer than `len`, and a barrier parts the writes from the reads.
    unsafe {
        raw::for_each_block(acc, 1, 64, move |_| {
            raw::with_shared(len, |numbers: *mut u64| {
                assert!(numbers.addr().is_multiple_of(16));
                for at in (raw::thread()..len).step_by(raw::threads()) {
                    *numbers.add(at) = at as u64;
                }
                raw::fence_block();
                raw::barrier();
                for at in (raw::thread()..out.len()).step_by(raw::threads()) {
                    *out.get_unchecked_mut(at) = *numbers.add(len - 1 - at);
                }
            });
        });
    }
}

fn shared_memory_is_sized_at_launch(queue: &Queue) -> Result<()> {
    let run = |len| output(queue, 100, |out| queue.launch(count_down(len, out)));
    let kind = if queue.is_cpu() {
        ErrorKind::Kernel
    } else {
        ErrorKind::Unsupported
    };
    assert_error(run(1 << 27), kind, &["1073741824 bytes of shared memory"]);
    assert_eq!(run(333)?, (233..333).rev().collect::<Vec<_>>());
    Ok(())
}

/// Each block writes a part, and the one that finishes last adds them up.
#[kernel]
fn sum_by_last_block(acc: &Acc, parts: ViewMut<u64>, state: ViewMut<u64>) {
    let blocks = parts.len();
    // SAFETY: the test gives `state` two elements, and all accesses are atomic.
    unsafe {
        raw::for_each_block(acc, blocks, 32, move |block| {
            if raw::thread() == 0 {
                raw::atomic_store(parts.as_mut_ptr().add(block), (block * block) as u64);
                raw::fence_device();
                if raw::atomic_add(state.as_mut_ptr(), 1) as usize == blocks - 1 {
                    raw::fence_system();
                    for other in 0..blocks {
                        let part = raw::atomic_load(parts.as_mut_ptr().add(other));
                        raw::atomic_add(state.as_mut_ptr().add(1), part);
                    }
                }
            }
        });
    }
}

fn a_fence_publishes_to_the_last_block(queue: &Queue) -> Result<()> {
    let mut parts = queue.zeros(300)?;
    let state = output(queue, 2, |state| {
        queue.launch(sum_by_last_block(&mut parts, state))
    })?;
    assert_eq!(state, [300, (0..300).map(|block| block * block).sum()]);
    Ok(())
}

#[derive(Clone, Copy, Debug, Element, PartialEq)]
struct Seen {
    ballot: u64,
    votes: [bool; 4],
    sum: u64,
    last: (f64, u8),
    neighbours: [usize; 2],
}

#[kernel]
fn warp_operations(acc: &Acc, out: ViewMut<Seen>) {
    // SAFETY: the test gives `out` an element for each thread, and all lanes reach each operation.
    unsafe {
        raw::for_each_block(acc, 1, 128, move |_| {
            let (thread, lane, width) = (raw::thread(), raw::lane(), raw::warp_size());
            let (mut sum, mut mask) = (1u64 << lane, width / 2);
            while mask > 0 {
                sum += raw::shuffle_xor(sum, mask);
                mask /= 2;
            }
            let is_last = lane == width - 1;
            *out.get_unchecked_mut(thread) = Seen {
                ballot: raw::ballot(thread % 3 == 0),
                votes: [
                    raw::any(is_last),
                    raw::any(false),
                    raw::all(!is_last),
                    raw::all(true),
                ],
                sum,
                last: raw::shuffle((thread as f64 + 0.1, thread as u8), width - 1),
                neighbours: [raw::shuffle_up(thread, 2), raw::shuffle_down(thread, 3)],
            };
        });
    }
}

fn votes_and_shuffles_span_the_whole_warp(queue: &Queue) -> Result<()> {
    let width = queue.device().warp_size();
    let mut seen = output(queue, 128, |out| queue.launch(warp_operations(out)))?;
    seen.truncate(if queue.is_cpu() { 1 } else { 128 });
    for (thread, seen) in seen.into_iter().enumerate() {
        let warp = thread / width * width..(thread / width + 1) * width;
        let voters = warp.clone().filter(|other| other % 3 == 0);
        let neighbours = [thread.wrapping_sub(2), thread + 3];
        let expected = Seen {
            ballot: voters.map(|other| 1 << (other % width)).sum(),
            votes: [true, false, false, true],
            sum: u64::MAX >> (64 - width),
            last: ((warp.end - 1) as f64 + 0.1, (warp.end - 1) as u8),
            neighbours: neighbours.map(|other| if warp.contains(&other) { other } else { thread }),
        };
        assert_eq!(seen, expected, "thread {thread}");
    }
    Ok(())
}

#[kernel]
fn variants(acc: &Acc, a: i32, b: i32, out: ViewMut<i32>) {
    acc.for_each(out, |i, out| {
        // The second condition is met on one side of the first alone, and the third differs between threads.
        let (nested, is_odd) = (
            raw::settled(a > 0) && raw::settled(b < 0),
            raw::settled(i % 2 == 1),
        );
        *out = if nested == is_odd { a / b } else { a % b };
    });
}

fn each_launch_gets_the_variant_that_fits_it(queue: &Queue) -> Result<()> {
    for (a, b) in [(7, -2), (-7, 2), (9, 4), (-9, -5), (8, -3)] {
        let got = output(queue, 2, |out| queue.launch(variants(a, b, out)))?;
        let nested = a > 0 && b < 0;
        assert_eq!(
            got,
            if nested {
                [a % b, a / b]
            } else {
                [a / b, a % b]
            }
        );
    }
    // The host does these divisions for a device, which must still report them.
    for (a, b, cause) in [(1, 0, "zero"), (i32::MIN, -1, "overflow")] {
        let got = output(queue, 2, |out| queue.launch(variants(a, b, out)));
        assert_error(got, ErrorKind::Kernel, &[cause]);
    }
    Ok(())
}
