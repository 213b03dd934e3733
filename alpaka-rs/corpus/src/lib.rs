//! Runs the programs that `build.rs` generates as Rust and on each device, and compares the bits.
//!
//! The workspace builds this crate without overflow checks, since devices wrap as a release build does.
#![cfg(test)]

use alpaka::prelude::*;

#[allow(
    warnings,
    arithmetic_overflow,
    clippy::all,
    reason = "generated at random"
)]
mod generated {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/corpus.rs"));
}

macro_rules! state {
    ($($ty:ident)*) => {
        /// A program's variables.
        #[derive(Clone, Copy, Debug, Element)]
        struct State {
            $($ty: $ty),*
        }

        impl State {
            /// The `n`th of a series in which edge values meet in many combinations.
            fn nth(n: usize) -> Self {
                let mut mix = n;
                Self { $($ty: edge_value(&mut mix)),* }
            }
        }
    };
}
state!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

fn edge_value<T: Scalar>(mix: &mut usize) -> T {
    *mix = mix
        .wrapping_mul(0x5851_f42d_4c95_7f2d)
        .wrapping_add(0x1405_7b7e_f767_814f);
    let small = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        3.0,
        -7.5,
        64.0,
        255.0,
        2147483648.0,
        f64::NAN,
    ];
    match *mix >> 60 {
        11 => T::LOWEST,
        12 => T::HIGHEST,
        13 => T::from_bits(T::Bits::ONE),
        14 | 15 => T::from_bits(T::Bits::of(mix.rotate_left(23))),
        at => T::of(small[at]),
    }
}

#[kernel]
fn apply<F: Function<State>>(acc: &Acc, f: F, before: View<State>, after: ViewMut<F::Output>) {
    acc.for_each((after, before), |_, (after, before)| {
        *after = f.call(*before)
    });
}

/// `Debug` tells all floats apart but NaNs, whose payloads may differ.
fn compare<const N: usize>(
    queue: &Queue,
    f: impl Function<State, Output = [State; N]>,
) -> alpaka::Result<()> {
    let before: Vec<State> = (0..500).map(State::nth).collect();
    let mut after = queue.zeros(before.len())?;
    queue.launch(apply(f, &queue.upload(&before)?, &mut after))?;
    for (before, after) in before.iter().zip(queue.download(&after)?) {
        for (program, (native, emitted)) in f.call(*before).iter().zip(after).enumerate() {
            assert_eq!(
                format!("{emitted:?}"),
                format!("{native:?}"),
                "program {program} on {before:?}"
            );
        }
    }
    Ok(())
}
