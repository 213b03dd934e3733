//! A failed check is an error that names its cause, and the queue stays usable.

use alpaka::prelude::*;
use alpaka::{ErrorKind, Kernel, Result};
use alpaka_testkit::{assert_error, conformance};

#[kernel]
fn gather(acc: &Acc, out: ViewMut<i32>, from: View<i32>, at: View<usize>) {
    acc.for_each(out, |i, out| *out = from[at[i]]);
}
const GATHER_LINE: u32 = line!() - 2;

#[kernel]
fn risky(acc: &Acc, out: ViewMut<i32>, a: i32, b: i32) {
    assert_ne!(a, 13);
    acc.for_each(out, |_, out| {
        assert!(
            a != 7,
            "{a} is not welcome beside {}, {{really}}",
            b as f32 / 2.0
        );
        if a == 8 {
            panic!("eight");
        }
        *out = a / b + [1, 2, 3][b.max(0) as usize];
    });
}

#[kernel]
fn zipped(acc: &Acc, a: ViewMut<u8, 2>, b: View<u8, 2>, row: usize) {
    acc.for_each((a, b), |[_, column], (a, own)| *a = *own + b[[row, column]]);
}

fn finish(queue: &Queue, kernel: impl Kernel) -> Result<()> {
    queue.launch(kernel)?;
    queue.wait()
}

fn an_index_out_of_range_names_the_kernel_the_line_and_the_numbers(queue: &Queue) -> Result<()> {
    let (mut out, from) = (queue.zeros(5000)?, queue.upload(&[4, 5, 6])?);
    let mut at = vec![1; 5000];
    at[4321] = 77;
    let line = format!("failures.rs:{GATHER_LINE}:");
    let outcome = finish(queue, gather(&mut out, &from, &queue.upload(&at)?));
    assert_error(
        outcome,
        ErrorKind::Kernel,
        &["`gather`", &line, "index 77", "3 elements"],
    );
    let outcome = finish(queue, gather(&mut out, &from, &queue.upload(&at[..4000])?));
    assert_error(
        outcome,
        ErrorKind::Kernel,
        &["`gather`", &line, "4000 elements"],
    );

    at[4321] = 1;
    finish(queue, gather(&mut out, &from, &queue.upload(&at)?))?;
    assert_eq!(queue.download(&out)?, [5; 5000]);
    Ok(())
}

fn panics_become_errors(queue: &Queue) -> Result<()> {
    let mut out = queue.zeros(3)?;
    for (a, b, message) in [
        (1, 0, "divide by zero"),
        (i32::MIN, -1, "divide with overflow"),
        (1, 3, "the len is 3 but the index is 3"),
        (7, -3, "7 is not welcome beside -1.5, {really}"),
        (8, 1, "eight"),
        (13, 1, "a != 13, with 13 and 13"),
    ] {
        assert_error(
            finish(queue, risky(&mut out, a, b)),
            ErrorKind::Kernel,
            &["`risky`", message],
        );
    }
    finish(queue, risky(&mut out, -9, 2))?;
    assert_eq!(queue.download(&out)?, [-1; 3]);
    Ok(())
}

fn shapes_are_checked_along_each_axis(queue: &Queue) -> Result<()> {
    let (mut a, b) = (
        Buffer::zeros(queue, [3, 40])?,
        Buffer::zeros(queue, [3, 40])?,
    );
    let outcome = finish(queue, zipped(&mut a, &Buffer::zeros(queue, [40, 3])?, 0));
    assert_error(
        outcome,
        ErrorKind::Kernel,
        &["unequal shapes", "3 elements in one and 40"],
    );
    let outcome = finish(queue, zipped(&mut a, &b, 9));
    assert_error(outcome, ErrorKind::Kernel, &["index 9", "axis of 3"]);
    finish(queue, zipped(&mut a, &b, 2))
}

fn host_memory_is_refused_by_a_device(queue: &Queue) {
    let outcome = queue.launch(risky(&mut vec![0; 3], 1, 1));
    assert_error(outcome, ErrorKind::InvalidInput, &["host memory", "upload"]);
}

#[derive(Clone, Copy, Element)]
struct Metres(f32);

impl std::ops::Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[kernel]
fn unmarked_operator(acc: &Acc, out: ViewMut<Metres>) {
    acc.for_each(out, |_, out| *out = *out + *out);
}
const OPERATOR_LINE: u32 = line!() - 2;

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[kernel]
fn recursive(acc: &Acc, out: ViewMut<bool>, n: u32) {
    acc.for_each(out, |_, out| *out = is_even(n));
}

fn what_a_gpu_cannot_run_is_refused_with_its_line(queue: &Queue) -> Result<()> {
    if queue.is_cpu() && !cfg!(debug_assertions) {
        alpaka_testkit::skip("only a debug build lowers kernels on Cpu");
        return Ok(());
    }
    let outcome = queue.launch(unmarked_operator(&mut queue.zeros(1)?));
    let recursion = queue.launch(recursive(&mut queue.zeros(1)?, 2));
    assert_error(
        recursion,
        ErrorKind::Compile,
        &["`recursive`", "cannot recurse"],
    );
    let line = format!("failures.rs:{OPERATOR_LINE}:");
    assert_error(
        outcome,
        ErrorKind::Compile,
        &["`unmarked_operator`", &line, "#[device]"],
    );
    Ok(())
}

conformance!(
    an_index_out_of_range_names_the_kernel_the_line_and_the_numbers,
    panics_become_errors,
    shapes_are_checked_along_each_axis,
    what_a_gpu_cannot_run_is_refused_with_its_line
);
conformance!(devices: host_memory_is_refused_by_a_device);

#[kernel]
fn reduces_in_a_loop(acc: &Acc, x: View<f32, 2>, out: ViewMut<f32>) {
    let mut rest = out;
    for row in 0..x.shape()[0] {
        let (one, tail) = rest.split_at::<0>(1);
        acc.reduce(x.row(row), Sum, one, |_, value| *value);
        rest = tail;
    }
}

fn a_reduction_in_a_loop_is_refused(queue: &Queue) -> Result<()> {
    let (x, mut out) = (queue.zeros::<f32>(6)?, queue.zeros(2)?);
    let outcome = queue.launch(reduces_in_a_loop(x.span().reshape([2, 3])?, &mut out));
    assert_error(
        outcome,
        ErrorKind::Compile,
        &["inside a loop", "for_each_row"],
    );
    Ok(())
}

conformance!(devices: a_reduction_in_a_loop_is_refused);
