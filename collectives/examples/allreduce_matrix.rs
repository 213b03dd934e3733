//! Every pairing of MPI's predefined operators and types, at several counts, with each kind of
//! memory on the even ranks against each kind on the odd ones.
//!
//! `cargo xtask run -n 4 allreduce_matrix`

mod support;

use std::any::type_name;
use std::cell::Cell;

use alpaka::Result;
use alpaka::ops::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor, MaxLoc, MinLoc};
use alpaka_collectives::prelude::*;

const MEMORY: [MemoryKind; 4] = [
    MemoryKind::Host,
    MemoryKind::Pinned,
    MemoryKind::Unified,
    MemoryKind::Device,
];

/// Inputs repeat after this many elements.
const PERIOD: usize = 11;

type Allreduce<'a, T> = &'a dyn Fn(&Buffer<T>, &mut Buffer<T>) -> Result<()>;

struct Matrix<'a> {
    world: &'a Communicator,
    queue: Queue,
    /// The memory of the even ranks and of the odd ones, and a count.
    cases: Vec<([MemoryKind; 2], usize)>,
    run: Cell<usize>,
    wrong: Cell<usize>,
}

/// A small number, for which no order of summing rounds. Some elements are 0 on all ranks, some on
/// none, and some have the same value on two.
fn small(rank: usize, index: usize) -> u8 {
    [
        0,
        1,
        2,
        (rank % 2) as u8,
        (rank * index % 5) as u8,
        ((rank + index) % 3) as u8,
    ][index % 6]
}

/// 1 or 2, and 2 on few enough ranks that a product is exact in a float.
fn factor(rank: usize, index: usize) -> u8 {
    1 + u8::from(rank < 20 && small(rank, index) % 2 == 1)
}

/// Bits that are mostly set, mostly clear or mixed, with the top one among them.
fn bits(rank: usize, index: usize) -> u64 {
    let one = 0x8080_8080_8080_8080u64.rotate_right((rank + index) as u32);
    [0, !0, one, !one, one.wrapping_mul(rank as u64 + 3)][index % 5]
}

impl Matrix<'_> {
    /// Checks `operator` against `join`, which is the same thing in plain Rust.
    fn check<T: Element + PartialEq, O: Operator<T::Accumulator>>(
        &self,
        operator: O,
        value: fn(usize, usize) -> T,
        join: fn(T, T) -> T,
    ) -> Result<()> {
        let name = || format!("{} on {}", type_name::<O>(), type_name::<T>());
        self.compare(&name, value, join, &|send, receive| {
            self.world.allreduce(send, receive, operator)
        })
    }

    fn compare<T: Element + PartialEq>(
        &self,
        name: &dyn Fn() -> String,
        value: fn(usize, usize) -> T,
        join: fn(T, T) -> T,
        allreduce: Allreduce<T>,
    ) -> Result<()> {
        let (me, ranks) = (self.world.rank(), self.world.size());
        let mine: [T; PERIOD] = std::array::from_fn(|index| value(me, index));
        let expected: [T; PERIOD] = std::array::from_fn(|index| {
            (1..ranks)
                .map(|rank| value(rank, index))
                .fold(value(0, index), join)
        });
        for &(kinds, count) in &self.cases {
            let repeated = |period: &[T]| period.repeat(count.div_ceil(PERIOD))[..count].to_vec();
            let send = Buffer::copy_of(&self.queue, &repeated(&mine), kinds[me % 2])?;
            let mut receive = Buffer::zeros_in(&self.queue, count, kinds[me % 2])?;
            allreduce(&send, &mut receive)?;
            self.run.update(|run| run + 1);
            if receive.to_vec()? != repeated(&expected) {
                eprintln!(
                    "rank {me}: {} is wrong for {count} elements in {kinds:?} memory",
                    name()
                );
                self.wrong.update(|wrong| wrong + 1);
            }
        }
        Ok(())
    }

    fn ordered<T: Scalar<Accumulator: Scalar>>(&self) -> Result<()> {
        // Signed types get negative values, and unsigned ones values with the top bit set.
        let signed = |rank, index| T::of(i64::from(small(rank, index)) - 2);
        self.check(Min, signed, |a, b| if b < a { b } else { a })?;
        self.check(Max, signed, |a, b| if b > a { b } else { a })
    }

    fn integer<T: Int>(&self) -> Result<()> {
        let (wide, truth) = (
            |rank, index| T::of(bits(rank, index)),
            |rank, index| T::of(small(rank, index)),
        );
        self.ordered::<T>()?;
        self.check(Sum, wide, T::wrapping_add)?;
        self.check(
            Product,
            |rank, index| T::of(bits(rank, index) | 1),
            T::wrapping_mul,
        )?;
        self.check(BitAnd, wide, |a, b| a & b)?;
        self.check(BitOr, wide, |a, b| a | b)?;
        self.check(BitXor, wide, |a, b| a ^ b)?;
        // Alone, a rank's value is returned as it is, so any number stands for true only among several.
        let truth: fn(usize, usize) -> T = if self.world.size() > 1 {
            truth
        } else {
            |_, index| T::of(index as u8 % 2)
        };
        self.check(LogicalAnd, truth, |a, b| {
            T::of(u8::from(a != T::ZERO && b != T::ZERO))
        })?;
        self.check(LogicalOr, truth, |a, b| {
            T::of(u8::from(a != T::ZERO || b != T::ZERO))
        })?;
        self.check(LogicalXor, truth, |a, b| {
            T::of(u8::from((a != T::ZERO) != (b != T::ZERO)))
        })
    }

    fn float<T: Float<Wide = T>>(&self) -> Result<()> {
        self.ordered::<T>()?;
        self.check(Sum, |rank, index| T::of(small(rank, index)), |a, b| a + b)?;
        self.check(
            Product,
            |rank, index| T::of(factor(rank, index)),
            |a, b| a * b,
        )?;
        let complex = |rank, index| {
            Complex::new(
                T::of(factor(rank, index) - 1),
                T::ONE - T::of(factor(rank, index + 1) / 2 * u8::from(rank < 20)),
            )
        };
        self.check(Sum, complex, |a, b| a + b)?;
        self.check(Product, complex, |a, b| a * b)
    }

    fn located<T: Scalar>(&self) -> Result<()> {
        let value = |rank, index| Loc {
            value: T::of(small(rank, index)),
            index: rank as i32,
        };
        self.check(MinLoc, value, |a, b| if b.value < a.value { b } else { a })?;
        self.check(MaxLoc, value, |a, b| if b.value > a.value { b } else { a })
    }

    fn boolean(&self) -> Result<()> {
        let value = |rank, index| small(rank, index) != 0;
        self.check(LogicalAnd, value, |a, b| a && b)?;
        self.check(LogicalOr, value, |a, b| a || b)?;
        self.check(LogicalXor, value, |a, b| a != b)
    }
}

macro_rules! for_types {
    ($matrix:ident.$method:ident: $($type:ty),*) => { $($matrix.$method::<$type>()?;)* };
}

/// The first of `counts` in every pairing of memory, and the rest with the device's against the host's.
fn run(world: Communicator, device: Device, counts: &[usize]) -> Result<()> {
    let kinds = if device.api() == AnyApi::Cpu {
        &MEMORY[..1]
    } else {
        &MEMORY
    };
    let pairings = kinds
        .iter()
        .flat_map(|&even| kinds.iter().map(move |&odd| ([even, odd], counts[0])));
    let cases = pairings
        .chain(
            counts[1..]
                .iter()
                .map(|&count| ([kinds[kinds.len() - 1], kinds[0]], count)),
        )
        .collect();
    let matrix = Matrix {
        world: &world,
        queue: device.queue()?,
        cases,
        run: Cell::new(0),
        wrong: Cell::new(0),
    };
    for_types!(matrix.integer: i8, i16, i32, i64, isize, u8, u16, u32, u64);
    for_types!(matrix.float: f32, f64);
    for_types!(matrix.located: i16, i32, i64, f32, f64);
    matrix.boolean()?;
    if world.rank() == 0 {
        let (run, ranks, pairings) = (matrix.run.get(), world.size(), kinds.len().pow(2));
        println!(
            "{run} allreduces on {ranks} rank(s) of {device}, in {pairings} pairing(s) of memory"
        );
    }
    support::conclude(&world, matrix.wrong.get() == 0)
}

fn main() -> Result<()> {
    Communicator::run_anywhere(2, |world| {
        run(world, Device::from_env()?, &[PERIOD, 0, 1, 1000, 100_003])
    })
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 2, 3, 4, 7], &[2, 3, 4, 7], |world| {
        run(world, Device::cpu()?, &[PERIOD, 0, 1, 700])
    })
}

#[cfg(test)]
fn passes_in_every_pairing_of_memory(queue: &Queue) -> Result<()> {
    support::test(&[2], &[], |world| run(world, queue.device(), &[PERIOD]))
}

#[cfg(test)]
alpaka_testkit::conformance!(devices: passes_in_every_pairing_of_memory);
