//! The cells in which we are compared with ourselves.

use std::any::type_name;

use alpaka::ops::{BitXor, LogicalAnd, LogicalOr, MaxLoc, MinLoc};
use alpaka_bench::{Against, Result, Target};
use alpaka_kernels::prelude::*;

use crate::job::Bench;

const F32_SUM: &str = "f32 sum";
const TYPED: &str = "typed API";
const TYPES: &str = "types";
const MEMORY_BYTES: usize = 128 << 20;

/// Cells that go through as many bytes as the `f32` sum beside them.
struct Cliffs<'a> {
    bench: &'a mut Bench,
    floats: Buffer<f32>,
}

impl Cliffs<'_> {
    /// Times `job` on copies of `usual` with one `odd` near the end, which must give `expected`.
    fn cell<T: Element, R: PartialEq>(
        &mut self,
        name: &str,
        [usual, odd]: [T; 2],
        job: impl Fn(&Queue, &[T]) -> alpaka::Result<R>,
        expected: R,
    ) -> Result<()> {
        let (queue, len) = (&self.bench.queue, MEMORY_BYTES / size_of::<T>());
        let mut x = queue.zeros(len)?;
        queue.fill(&mut x, usual)?;
        let x = x.as_mut_slice()?;
        x[len - 9] = odd;
        (self.bench.suite.cell(TYPES, name, &mut false))
            .ours(|right| *right = job(queue, x).is_ok_and(|found| found == expected))
            .reference(F32_SUM, |right| {
                *right = reduce(queue, &self.floats, Sum).is_ok_and(|sum| sum > 0.0)
            })
            .traffic(MEMORY_BYTES, 0)
            .target(Target::AtLeast(Against::Peer(F32_SUM), 0.5))
            .reset(|right| *right = false)
            .run(|right| *right)?;
        Ok(())
    }

    /// A reduction whose result is the odd element.
    fn reduce<T: Element + PartialEq, O: Operator<T::Accumulator>>(
        &mut self,
        ty: &str,
        op: O,
        values: [T; 2],
    ) -> Result<()> {
        let name = format!(
            "{ty} {}",
            type_name::<O>().rsplit(':').next().unwrap_or_default()
        );
        self.cell(&name, values, |queue, x| reduce(queue, x, op), values[1])
    }

    fn numbers<T: Scalar<Accumulator: Scalar>>(&mut self, ty: &str) -> Result<()> {
        let [zero, one, three] = [0, 1, 3].map(T::of);
        self.reduce(ty, Sum, [zero, three])?;
        self.reduce(ty, Product, [one, three])?;
        self.reduce(ty, Max, [one, three])?;
        let found = Some(Loc {
            value: one,
            index: MEMORY_BYTES / size_of::<T>() - 9,
        });
        self.cell(
            &format!("{ty} arg-min"),
            [three, one],
            |queue, x| arg_min(queue, x),
            found,
        )
    }
}

pub fn types(bench: &mut Bench) -> Result<()> {
    if !bench.suite.wants(TYPES) {
        return Ok(());
    }
    let mut floats = bench.queue.zeros(MEMORY_BYTES / 4)?;
    bench.queue.fill(&mut floats, 1.0)?;
    let mut cliffs = Cliffs { bench, floats };
    cliffs.numbers::<u8>("u8")?;
    cliffs.numbers::<i16>("i16")?;
    cliffs.numbers::<i64>("i64")?;
    cliffs.numbers::<f16>("f16")?;
    cliffs.numbers::<bf16>("bf16")?;
    cliffs.numbers::<f64>("f64")?;
    cliffs.reduce("f32", Min, [3.0f32, 1.0])?;
    cliffs.reduce("u8", BitXor, [0u8, 3])?;
    cliffs.reduce("i16", LogicalAnd, [3i16, 0])?;
    cliffs.reduce("bool", LogicalOr, [false, true])?;
    cliffs.reduce(
        "Complex<f32>",
        Sum,
        [Complex::ZERO, Complex::new(2.0f32, 3.0)],
    )?;
    cliffs.reduce(
        "Complex<f32>",
        Product,
        [Complex::ONE, Complex::new(2.0f32, 3.0)],
    )?;
    cliffs.reduce(
        "Complex<f64>",
        Product,
        [Complex::ONE, Complex::new(2.0f64, 3.0)],
    )?;
    cliffs.reduce(
        "Loc<f32, i32>",
        MinLoc,
        [3.0f32, 1.0].map(|value| Loc { value, index: 7i32 }),
    )?;
    cliffs.reduce(
        "Loc<i16, i32>",
        MinLoc,
        [3i16, 1].map(|value| Loc { value, index: 7i32 }),
    )?;
    cliffs.reduce(
        "Loc<f64>",
        MaxLoc,
        [1.0f64, 3.0].map(|value| Loc {
            value,
            index: 7usize,
        }),
    )
}

#[kernel]
fn scaled_norm(acc: &Acc, a: f32, x: View<f32>, out: ViewMut<f32>) {
    acc.reduce(x.len(), Sum, out, |i, ()| (a * x[i]).abs());
}

/// The same map-reduce of the same memory, reached in each way.
pub fn interfaces(bench: &mut Bench) -> Result<()> {
    let (typed, run_time) = (&Cpu.device(0)?.queue()?, &Device::request("host")?.queue()?);
    let (a, lengths) = (std::hint::black_box(3.0f32), [256, 20_001, 1_000_001]);
    for len in lengths
        .into_iter()
        .take(if bench.suite.quick() { 1 } else { 3 })
    {
        let buffer = &bench.input(len)?;
        let x = buffer.as_slice()?;
        let expected: f32 = x.iter().map(|x| (a * x).abs()).sum();
        type Way<'a> = &'a dyn Fn(&mut [f32; 1]) -> alpaka::Result<()>;
        let reference: Way = &|out| typed.launch(scaled_norm(a, buffer, out));
        let ways: [(&str, Way); 3] = [
            ("closure form", &|out| {
                map_reduce_into(typed, buffer, closure!(|x| (a * x).abs()), Sum, out)
            }),
            ("slices", &|out| typed.launch(scaled_norm(a, x, out))),
            ("run-time device", &|out| {
                run_time.launch(scaled_norm(a, buffer, out))
            }),
        ];
        for (name, way) in ways {
            (bench
                .suite
                .cell(&format!("interface: {name}"), len, &mut [0.0]))
            .ours(|out| way(out).expect("one output"))
            .reference(TYPED, |out| reference(out).expect("one output"))
            .target(Target::AtLeast(Against::Peer(TYPED), 1.0 / 1.1))
            .reset(|out| *out = [-1.0])
            .run(|out| *out == [expected])?;
        }
    }
    Ok(())
}
