//! Every collective on one communicator, checked against what one process computes alone.
//!
//! Each rank can make any rank's input from the seed, so no check relies on a collective.

use std::fmt::Debug;

use alpaka::Result;
use alpaka::ops::MinLoc;
use alpaka_collectives::prelude::*;

use crate::support::random;

/// Inputs repeat after this many elements, which keeps references for long messages cheap. It is a
/// prime, so a piece that lands a power of two away from its place is noticed.
const PERIOD: usize = 61;

/// A 2×2 matrix of integers with a byte beside it, so that the type has padding and an odd size.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Matrix {
    pub cells: [u32; 4],
    pub factors: u8,
}

/// The matrix product, which does not commute.
#[derive(Clone, Copy, Element)]
pub struct Chain;

#[device]
impl Operator<Matrix> for Chain {
    fn identity(self) -> Matrix {
        Matrix {
            cells: [1, 0, 0, 1],
            factors: 0,
        }
    }

    fn combine(self, left: Matrix, right: Matrix) -> Matrix {
        let (a, b) = (left.cells, right.cells);
        let cell = |row: usize, column: usize| {
            a[2 * row]
                .wrapping_mul(b[column])
                .wrapping_add(a[2 * row + 1].wrapping_mul(b[2 + column]))
        };
        Matrix {
            cells: [cell(0, 0), cell(0, 1), cell(1, 0), cell(1, 1)],
            factors: left.factors.wrapping_add(right.factors),
        }
    }
}

pub fn matrix(bits: u64) -> Matrix {
    Matrix {
        cells: [
            bits as u32 | 1,
            (bits >> 9) as u32,
            (bits >> 18) as u32 & !1,
            (bits >> 27) as u32 | 1,
        ],
        factors: 1,
    }
}

/// A float whose sums round differently in every order.
pub fn spiky(bits: u64) -> f32 {
    ((bits % 2001) as f32 - 1000.0) * 1.7f32.powi((bits >> 32) as i32 % 12)
}

/// The documented tree: pairs first, until a power of two is left, and then neighbours.
fn tree<A: Copy>(mut values: Vec<A>, join: impl Fn(A, A, bool) -> A) -> A {
    for pair in 0..values.len() - (1 << values.len().ilog2()) {
        let right = values.remove(pair + 1);
        values[pair] = join(values[pair], right, false);
    }
    while values.len() > 1 {
        let top = values.len() == 2;
        values = values
            .chunks(2)
            .map(|pair| join(pair[0], pair[1], top))
            .collect();
    }
    values[0]
}

/// What an allreduce of one `value` for each rank must give on these nodes.
pub fn reduced<T: Element, O: Operator<T::Accumulator>>(
    nodes: &[Vec<usize>],
    operator: O,
    value: impl Fn(usize) -> T,
) -> T {
    let size = nodes.concat().len();
    if !O::COMMUTATIVE {
        let total = (0..size)
            .map(|rank| value(rank).widen())
            .reduce(|a, b| operator.combine(a, b));
        return T::narrow(total.unwrap());
    }
    let round = |total, top: bool| {
        T::narrow(if top {
            operator.finish(total, size)
        } else {
            total
        })
    };
    let within = |ranks: &Vec<usize>| {
        let values = ranks.iter().map(|&rank| value(rank).widen()).collect();
        round(
            tree(values, |a, b, _| operator.combine(a, b)),
            nodes.len() == 1,
        )
    };
    tree(nodes.iter().map(within).collect(), |a: T, b, top| {
        round(operator.combine(a.widen(), b.widen()), top)
    })
}

/// One rank's part in a case.
pub struct Case<'a> {
    pub world: &'a Communicator,
    pub queue: &'a Queue,
    pub memory: MemoryKind,
    pub seed: u64,
    pub len: usize,
}

fn periodic<T: Copy>(len: usize, value: impl Fn(usize) -> T) -> Vec<T> {
    let mut values = (0..PERIOD.min(len))
        .map(value)
        .collect::<Vec<T>>()
        .repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

impl Case<'_> {
    fn hold<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::copy_of(self.queue, values, self.memory)
    }

    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros_in(self.queue, len, self.memory)
    }

    #[track_caller]
    fn expect<T: Element + PartialEq + Debug>(&self, what: &str, got: &Buffer<T>, wanted: &[T]) {
        let got = got.to_vec().unwrap();
        if got != wanted {
            let at = got
                .iter()
                .zip(wanted)
                .position(|(a, b)| a != b)
                .expect("equal lengths");
            let Self {
                world,
                memory,
                seed,
                len,
                ..
            } = self;
            panic!(
                "{what} on {world:?}, {:?}, {memory}, seed {seed}, length {len}: [{at}] is {:?}, not {:?}",
                world.nodes(),
                got[at],
                wanted[at]
            );
        }
    }

    fn root(&self) -> usize {
        random(self.seed, 0) as usize % self.world.size()
    }

    /// The random bits of an element of a block that goes from one rank to another.
    fn bits(&self, from: usize, to: usize, index: usize) -> u64 {
        random(self.seed, (from * 64 + to) * PERIOD + index)
    }

    /// Allreduce, reduce and reduce-scatter, with the very bits of the documented tree.
    pub fn reductions<T: Element + PartialEq + Debug, O: Operator<T::Accumulator>>(
        &self,
        operator: O,
        make: fn(u64) -> T,
    ) -> Result<()> {
        let (world, me, root) = (self.world, self.world.rank(), self.root());
        let input = |len, block| periodic(len, |index| make(self.bits(me, block, index)));
        let result = |len, block| {
            periodic(len, |index| {
                reduced(world.nodes(), operator, |rank| {
                    make(self.bits(rank, block, index))
                })
            })
        };
        let (mine, wanted) = (input(self.len, 0), result(self.len, 0));
        let send = self.hold(&mine)?;

        let mut out = self.zeros(self.len)?;
        world.allreduce(&send, &mut out, operator)?;
        self.expect("allreduce", &out, &wanted);
        let mut data = self.hold(&mine)?;
        world.allreduce_in_place(&mut data, operator)?;
        self.expect("allreduce in place", &data, &wanted);

        let on_root = if me == root { &wanted[..] } else { &[] };
        let mut out = self.zeros(on_root.len())?;
        world.reduce(&send, &mut out, operator, root)?;
        self.expect("reduce", &out, on_root);
        let mut data = self.hold(&mine)?;
        world.reduce_in_place(&mut data, operator, root)?;
        self.expect(
            "reduce in place",
            &data,
            if me == root { &wanted } else { &mine },
        );
        self.expect("an input", &send, &mine);

        let len = self.len.div_ceil(world.size());
        let mut blocks: Vec<Vec<T>> = (0..world.size()).map(|block| input(len, block)).collect();
        let (mut data, mut out) = (self.hold(&blocks.concat())?, self.zeros(len)?);
        blocks[me] = result(len, me);
        world.reduce_scatter(&data, &mut out, operator)?;
        self.expect("reduce_scatter", &out, &blocks[me]);
        world.reduce_scatter_in_place(&mut data, operator)?;
        self.expect("reduce_scatter in place", &data, &blocks.concat());
        Ok(())
    }

    pub fn scans(&self) -> Result<()> {
        let (world, me, len) = (self.world, self.world.rank(), self.len / 5);
        let value = |rank, index| matrix(self.bits(rank, 0, index));
        let upto = |end| {
            periodic(len, |index| {
                (0..end).fold(Chain.identity(), |a, rank| {
                    Chain.combine(a, value(rank, index))
                })
            })
        };
        let (mut data, mut out) = (
            self.hold(&periodic(len, |index| value(me, index)))?,
            self.zeros(len)?,
        );
        world.inclusive_scan(&data, &mut out, Chain)?;
        self.expect("inclusive_scan", &out, &upto(me + 1));
        world.exclusive_scan_in_place(&mut data, Chain)?;
        self.expect("exclusive_scan in place", &data, &upto(me));
        Ok(())
    }

    pub fn movement(&self) -> Result<()> {
        let (world, me, size, root) = (
            self.world,
            self.world.rank(),
            self.world.size(),
            self.root(),
        );
        let block = |from, to, len| periodic(len, |index| self.bits(from, to, index) as u32);
        let joined =
            |block: &dyn Fn(usize) -> Vec<u32>| (0..size).map(block).collect::<Vec<_>>().concat();
        let only_own = |block: &dyn Fn(usize) -> Vec<u32>| {
            joined(&|rank| {
                if rank == me {
                    block(me)
                } else {
                    vec![0; block(rank).len()]
                }
            })
        };

        let mut data = self.hold(&block(me, 0, self.len))?;
        world.broadcast(&mut data, root)?;
        self.expect("broadcast", &data, &block(root, 0, self.len));

        let len = self.len.div_ceil(size);
        let common = |rank| block(rank, 0, len);
        let (send, all, mut out) = (
            self.hold(&common(me))?,
            joined(&common),
            self.zeros(len * size)?,
        );
        world.allgather(&send, &mut out)?;
        self.expect("allgather", &out, &all);
        let mut data = self.hold(&only_own(&common))?;
        world.allgather_in_place(&mut data)?;
        self.expect("allgather in place", &data, &all);

        let on_root = if me == root { &all[..] } else { &[] };
        let mut out = self.zeros(on_root.len())?;
        world.gather(&send, &mut out, root)?;
        self.expect("gather", &out, on_root);
        let mut part = self.zeros(len)?;
        world.scatter(&out, &mut part, root)?;
        self.expect("scatter", &part, &common(me));
        let mut data = self.hold(&if me == root {
            only_own(&common)
        } else {
            common(me)
        })?;
        let wanted = if me == root { all } else { common(me) };
        world.gather_in_place(&mut data, root)?;
        self.expect("gather in place", &data, &wanted);
        let mut data = if me == root { data } else { self.zeros(len)? };
        world.scatter_in_place(&mut data, root)?;
        self.expect("scatter in place", &data, &wanted);

        let (mut data, mut out) = (
            self.hold(&joined(&|to| block(me, to, len)))?,
            self.zeros(len * size)?,
        );
        let wanted = joined(&|from| block(from, me, len));
        world.alltoall(&data, &mut out)?;
        self.expect("alltoall", &out, &wanted);
        world.alltoall_in_place(&mut data)?;
        self.expect("alltoall in place", &data, &wanted);

        // A third of the varied blocks are empty.
        let count =
            |from, to| (self.bits(from, to, 1) as usize % (3 * len + 1)).saturating_sub(len);
        let counts = |count: &dyn Fn(usize) -> usize| (0..size).map(count).collect::<Vec<_>>();
        let varied = |rank| block(rank, 0, count(rank, 0));
        let (all, lens) = (joined(&varied), counts(&|rank| count(rank, 0)));
        let (mut out, mut data) = (self.zeros(all.len())?, self.hold(&only_own(&varied))?);
        world.allgatherv(&self.hold(&varied(me))?, &mut out, &lens)?;
        self.expect("allgatherv", &out, &all);
        world.allgatherv_in_place(&mut data, &lens)?;
        self.expect("allgatherv in place", &data, &all);

        let send = self.hold(&joined(&|to| block(me, to, count(me, to))))?;
        let wanted = joined(&|from| block(from, me, count(from, me)));
        let mut out = self.zeros(wanted.len())?;
        world.alltoallv(
            &send,
            &counts(&|to| count(me, to)),
            &mut out,
            &counts(&|from| count(from, me)),
        )?;
        self.expect("alltoallv", &out, &wanted);
        world.barrier()
    }

    /// The number of things that [`part`](Self::part) can check.
    pub const PARTS: usize = 7;

    pub fn part(&self, part: usize) -> Result<()> {
        match part {
            0 => self.reductions(Sum, spiky),
            1 => self.movement(),
            2 => self.scans(),
            3 => Case {
                len: self.len / 5,
                ..*self
            }
            .reductions(Chain, matrix),
            4 => self.reductions(Mean, |bits| bf16::from_f32(spiky(bits))),
            5 => self.reductions(Product, |bits| bits as u8 | 1),
            _ => Case {
                len: self.len / 4,
                ..*self
            }
            .reductions(MinLoc, |bits| Loc {
                value: (bits % 5) as f64,
                index: (bits >> 8) as i32,
            }),
        }
    }
}

/// Checks `parts` at each of `lengths`, in host memory.
pub fn check_on_host(
    world: &Communicator,
    parts: impl Iterator<Item = usize> + Clone,
    lengths: &[usize],
) -> Result<()> {
    let queue = Queue::cpu()?;
    for &len in lengths {
        for part in parts.clone() {
            Case {
                world,
                queue: &queue,
                memory: MemoryKind::Host,
                seed: (len + part) as u64,
                len,
            }
            .part(part)?;
        }
    }
    Ok(())
}
