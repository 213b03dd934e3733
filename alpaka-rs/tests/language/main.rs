//! The kernel language means on every device what it means in Rust.

mod calls;
mod compile_fail;
mod control;
mod data;
mod failures;
mod loops;
mod numbers;

use alpaka::prelude::*;
use std::fmt::Debug;

#[kernel]
fn apply<A: Element, F: Function<A>>(acc: &Acc, f: F, input: View<A>, output: ViewMut<F::Output>) {
    acc.for_each(output, |i, output| *output = f.call(input[i]));
}

/// Checks that `f` gives on the device what it gives as plain Rust on the host. NaNs count as equal.
fn same_as_rust<A, F>(queue: &Queue, inputs: &[A], f: F) -> alpaka::Result<()>
where
    A: Element + Debug,
    F: Function<A, Output: Debug>,
{
    let mut output = queue.zeros(inputs.len())?;
    queue.launch(apply(f, &queue.upload(inputs)?, &mut output))?;
    for (input, got) in inputs.iter().zip(queue.download(&output)?) {
        let expected = f.call(*input);
        assert_eq!(format!("{got:?}"), format!("{expected:?}"), "for {input:?}");
    }
    Ok(())
}

/// Every pair of two values.
fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    let with_each = |a: &T| values.iter().map(|b| (*a, *b)).collect::<Vec<_>>();
    values.iter().flat_map(with_each).collect()
}

/// Declares conformance tests, each of which checks one expression on some inputs.
macro_rules! cases {
    ($($name:ident: $inputs:expr, |$input:tt: $ty:ty| $body:expr;)*) => {
        $(fn $name(queue: &alpaka::Queue) -> alpaka::Result<()> {
            crate::same_as_rust::<$ty, _>(queue, &$inputs, alpaka::closure!(|$input: $ty| $body))
        })*
        alpaka_testkit::conformance!(devices: $($name),*);
    };
}
use cases;
