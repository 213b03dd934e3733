//! Allocating, growing and splitting buffers; scalars and scratch memory.

use alpaka::ErrorKind::{InvalidInput, OutOfMemory};
use alpaka::prelude::*;
use alpaka::{Placement, Result};
use alpaka_testkit::{assert_error, conformance};

use crate::counting;

fn new_buffers_are_zero_even_in_reused_memory(queue: &Queue) -> Result<()> {
    for memory in MemoryKind::ALL {
        drop(Buffer::copy_of(queue, &[u32::MAX; 300], memory)?);
        let buffer = Buffer::<u32>::zeros_in(queue, 300, memory)?;
        assert_eq!(
            buffer.memory(),
            if queue.is_cpu() {
                MemoryKind::Host
            } else {
                memory
            }
        );
        assert_eq!(buffer.to_vec()?, [0; 300]);
    }
    Ok(())
}

fn buffers_have_the_adjusted_alignment(queue: &Queue) -> Result<()> {
    for memory in &MemoryKind::ALL[1..] {
        for requested in [1, 512, 1 << 16, 1 << 21] {
            let placement = Placement::new(*memory).aligned(requested);
            let buffer = Buffer::<[u8; 3]>::zeros_in(queue, 5, placement)?;
            let adjusted = queue
                .device()
                .traits()
                .adjusted_alignment::<u8>(requested)?;
            assert_eq!(buffer.as_ptr().addr() % adjusted.max(256), 0);
        }
    }
    for _ in 0..3 {
        assert_eq!(queue.zeros::<u8>(3 << 20)?.as_ptr().addr() % 256, 0);
    }
    let odd = Placement::new(MemoryKind::Device).aligned(48);
    assert_error(
        Buffer::<u8>::zeros_in(queue, 1, odd),
        InvalidInput,
        &["48", "power of two"],
    );
    Ok(())
}

fn pitched_rows_start_on_a_line(queue: &Queue) -> Result<()> {
    let grid = Buffer::<[f32; 3], 3>::pitched(queue, [2, 3, 7])?;
    let [plane, row, _] = grid.strides();
    assert!(row >= 7 && plane == 3 * row && !grid.is_contiguous());
    assert_eq!(row * 12 % queue.device().traits().cacheline, 0);
    assert_eq!(grid.len(), 42);
    Ok(())
}

fn what_cannot_be_had_is_an_error(queue: &Queue) -> Result<()> {
    for memory in MemoryKind::ALL {
        let huge = Buffer::<u8>::zeros_in(queue, 1 << 50, memory);
        assert_error(huge, OutOfMemory, &["1125899906842624"]);
        assert_error(
            Buffer::<u8>::zeros_in(queue, usize::MAX / 2, memory),
            OutOfMemory,
            &["overflow"],
        );
    }
    assert_error(
        queue.zeros::<f64>(1 << 61),
        OutOfMemory,
        &["2305843009213693952", "f64"],
    );
    for shape in [
        [1 << 32, 1 << 32, 1],
        [0, usize::MAX, 2],
        [1, 1, usize::MAX],
    ] {
        let extents = format!("{shape:?}");
        assert_error(
            Buffer::<u8, 3>::pitched(queue, shape),
            InvalidInput,
            &[&extents, "overflow"],
        );
    }
    assert_eq!(queue.zeros::<u8>(2)?.to_vec()?, [0, 0]);
    Ok(())
}

fn buffers_grow_and_keep_their_elements(queue: &Queue) -> Result<()> {
    let (mut buffer, mut expected) = (queue.zeros::<u32>(0)?, Vec::new());
    let mut moves = 0;
    for step in 0..40 {
        let capacity = buffer.capacity();
        buffer.extend(queue, &counting(step))?;
        expected.extend(counting(step));
        moves += usize::from(buffer.capacity() != capacity);
    }
    assert!(moves <= 11, "{moves} moves");
    for (len, value) in [(10, 1), (20, 2), (5000, 3)] {
        buffer.resize(queue, len, value)?;
        expected.resize(len, value);
        assert_eq!(buffer.to_vec()?, expected);
    }
    assert_error(buffer.resize(queue, 1 << 50, 0), OutOfMemory, &[]);
    assert!(buffer.reserve(queue, usize::MAX).is_err());
    assert_eq!(buffer.to_vec()?, expected);
    Ok(())
}

fn pieces_are_separate_and_join_again(queue: &Queue) -> Result<()> {
    let mut pieces = Buffer::<u32, 2>::pitched(queue, [5, 2])?.into_chunks(2);
    assert_eq!(
        pieces.iter().map(Buffer::shape).collect::<Vec<_>>(),
        [[2, 2], [2, 2], [1, 2]]
    );
    std::thread::scope(|scope| {
        for (piece, value) in pieces.iter_mut().zip(1..) {
            scope.spawn(move || queue.device().queue()?.fill(piece, value));
        }
    });
    let [first, second, third] = &mut pieces[..] else {
        unreachable!()
    };
    assert_error(
        first.unsplit(third),
        InvalidInput,
        &["not the piece that follows"],
    );
    assert_error(second.unsplit(first), InvalidInput, &[]);
    assert_error(first.split_off(3), InvalidInput, &["3", "[2, 2]"]);
    first.unsplit(second)?;
    first.unsplit(third)?;
    assert!(second.is_empty() && third.is_empty());
    assert_eq!(first.to_vec()?, [1, 1, 1, 1, 2, 2, 2, 2, 3, 3]);
    Ok(())
}

fn a_piece_never_grows_into_its_neighbour(queue: &Queue) -> Result<()> {
    let mut head = queue.upload(&counting(6))?;
    let mut tail = head.split_off(3)?;
    head.truncate(2);
    assert_error(head.unsplit(&mut tail), InvalidInput, &[]);
    head.resize(queue, 5, 9)?;
    assert_eq!(head.to_vec()?, [0, 1, 9, 9, 9]);
    drop(head);
    assert_eq!(tail.into_shape([3, 1])?.to_vec()?, [3, 4, 5]);
    Ok(())
}

fn a_scalar_is_one_element_on_the_device(queue: &Queue) -> Result<()> {
    let (mut scalar, mut buffer) = (DeviceScalar::new(queue, 4u32)?, queue.upload(&[1, 2])?);
    queue.copy(&scalar, buffer.slice_mut(1..)?)?;
    queue.copy(buffer.slice(..1)?, &mut scalar)?;
    assert_eq!((scalar.get(queue)?, buffer.to_vec()?), (1, vec![1, 4]));
    assert_eq!(scalar.device(), queue.device());
    Ok(())
}

fn scratch_is_reused_but_never_lent_twice(queue: &Queue) -> Result<()> {
    struct Counter;
    let mut first = queue.scratch::<u32>(8)?;
    queue.fill(&mut first, 7)?;
    let (address, second) = (first.as_ptr(), queue.scratch::<u32>(8)?);
    assert_eq!(second.to_vec()?, [0; 8]);
    drop((second, first));
    assert_eq!(queue.scratch_for::<Counter, u32>(2)?.to_vec()?, [0; 2]);
    assert_eq!(queue.scratch::<bool>(2)?.to_vec()?, [false; 2]);
    let again = queue.scratch::<u32>(3)?;
    assert_eq!((again.as_ptr(), again.to_vec()?), (address, vec![7; 3]));
    std::mem::forget(again);
    assert_eq!(queue.scratch::<u32>(100)?.to_vec()?, [0; 100]);
    Ok(())
}

conformance!(
    new_buffers_are_zero_even_in_reused_memory,
    buffers_have_the_adjusted_alignment,
    pitched_rows_start_on_a_line,
    what_cannot_be_had_is_an_error,
    buffers_grow_and_keep_their_elements,
    pieces_are_separate_and_join_again,
    a_piece_never_grows_into_its_neighbour,
    a_scalar_is_one_element_on_the_device,
    scratch_is_reused_but_never_lent_twice,
);
