//! Sweeps: loops over neighbouring elements whose accesses become wide ones.
//!
//! The body is lowered once, with its index unknown. Each array that it reaches at exactly that index is a
//! *stream*. If all of a thread's elements exist and the streams are aligned, a copy of the body with no checks
//! on them runs over arrays in registers, which move to and from memory whole. Otherwise the body runs as it is.

mod rewrite;
mod vectors;

use std::collections::{HashMap, HashSet};

use self::rewrite::Rewrite;
use self::vectors::vectorise;
use super::loops::UNROLL_STATEMENTS;
use super::value::Value;
use super::{Flow, Lowering};
use crate::Primitive::{self, U64};
use crate::program::{Block, CellId, CellShape, Kind, Op, Operand, ROLLED, Stmt, Var, statements};
use crate::syntax::BinaryOp::{Add, BitAnd, Eq, Le, Lt};

/// The widest access, in bytes.
const WIDEST: usize = 16;
/// The rows whose loads a thread has in flight together.
const ROWS_AT_ONCE: usize = 8;
/// The most bytes of one stream that a thread loads ahead.
const AHEAD_BYTES: usize = 128;
const ZERO: Operand = Operand::size(0);

#[derive(Clone, Copy)]
struct Shape {
    first: Operand,
    rows: usize,
    stride: usize,
    width: usize,
    limit: Operand,
    lane: Var,
    index: Var,
}

/// An array that the body reaches at the sweep's index.
struct Stream {
    start: Operand,
    /// Of one element, in bytes.
    size: usize,
    /// The values that are an element's address.
    addresses: Vec<Var>,
}

/// A stream that goes through registers.
struct Staged {
    stream: Stream,
    cell: CellId,
    align: usize,
    /// Whether each row has its own registers, so that all loads start before the first is used.
    ahead: bool,
    loads: bool,
    stores: bool,
}

impl Staged {
    /// Which of its chunks holds `row`.
    fn chunk_of(&self, row: Operand) -> Operand {
        if self.ahead { row } else { ZERO }
    }
}

impl Lowering {
    /// The arguments are those of `raw::sweep`.
    pub(super) fn sweep(&mut self, args: &[Value]) -> Flow<()> {
        let (lane, index) = (self.var(U64, None), self.var(U64, None));
        let unknowns = [lane, index].map(|var| Value::Scalar(Operand::Var(U64, var)));
        let (mut body, _) = self.nested(|this| this.invoke(&args[5], unknowns.to_vec()))?;
        let mut varying: HashSet<Var> = [lane, index].into();
        let written = written_cells(&body);
        self.hoist(&mut body, &written, &mut varying);
        let (streams, lens) = find_streams(&body, index, &varying);
        let has_loop = statements(&body)
            .iter()
            .any(|inner| matches!(inner, Stmt::Loop(_, 1 | ROLLED)));
        let shape = Shape {
            first: self.scalar(args[0].clone())?,
            rows: self.known(args[1].clone(), "a sweep's rows")?,
            stride: self.known(args[2].clone(), "a sweep's stride")?,
            width: self.width(&args[3], !streams.is_empty() && !has_loop)?,
            limit: self.scalar(args[4].clone())?,
            lane,
            index,
        };
        if shape.rows * shape.width <= 1 {
            return self.plain_sweep(&shape, body);
        }
        let stage = |stream| self.stage(&shape, &body, stream);
        let staged: Vec<Staged> = streams.into_iter().filter_map(stage).collect();
        self.widest_sweep(&shape, body, &lens, &staged)
    }

    /// The wide form where it fits. Otherwise a GPU tries it for each row, since a short array is all edge.
    fn widest_sweep(
        &mut self,
        shape: &Shape,
        body: Block,
        lens: &[Operand],
        staged: &[Staged],
    ) -> Flow<()> {
        let (fits, copy) = (self.fits(shape, lens, staged), body.clone());
        let fast = |this: &mut Self| {
            this.wide_sweep(shape, copy, lens, staged)
                .map(|()| Value::unit())
        };
        let slow = |this: &mut Self| {
            if shape.rows == 1 || staged.is_empty() || this.target.contiguous {
                this.plain_sweep(shape, body)?;
            } else {
                this.each(shape.rows, ROLLED, |this, row| {
                    let first = this.stride(shape.first, row, shape.stride);
                    this.widest_sweep(
                        &Shape {
                            first,
                            rows: 1,
                            ..*shape
                        },
                        body,
                        lens,
                        staged,
                    )
                })?;
            }
            Ok(Value::unit())
        };
        self.branch(fits, fast, slow).map(drop)
    }

    /// Settles a flexible width: a long body gains more from more threads than from wide accesses.
    fn width(&mut self, width: &Value, gains: bool) -> Flow<usize> {
        if let Value::Scalar(Operand::Var(_, var)) = width
            && self.widths.contains(var)
            && let Some(op) = &mut self.program.vars[*var].op
        {
            if !gains {
                op.args = vec![Operand::size(1)];
            }
            return Ok(op.args[0].constant().unwrap_or(1) as usize);
        }
        self.known(width.clone(), "a sweep's width")
    }

    /// Moves what is the same for every element out of `block`, and notes the rest in `varying`.
    fn hoist(&mut self, block: &mut Block, written: &HashSet<CellId>, varying: &mut HashSet<Var>) {
        for mut statement in std::mem::take(block) {
            if let Stmt::Let(var, op) = &statement {
                let is_kept = matches!(op.kind, Kind::Read(cell) if !written.contains(&cell))
                    && op.args.iter().all(|arg| arg.constant().is_some());
                if (op.is_speculable() || is_kept)
                    && !op.args.iter().any(|arg| varies(*arg, varying))
                {
                    self.push(statement);
                    continue;
                }
                varying.insert(*var);
            }
            for inner in statement.blocks_mut() {
                self.hoist(inner, written, varying);
            }
            block.push(statement);
        }
    }

    /// Gives a stream its registers, if the body only loads and stores one kind of primitive there.
    fn stage(&mut self, shape: &Shape, body: &Block, stream: Stream) -> Option<Staged> {
        let touches = |statement: &&Stmt| {
            let mut vars = statement.operands().iter().filter_map(|arg| arg.var());
            vars.any(|var| stream.addresses.contains(&var))
        };
        let uses: Vec<&Stmt> = statements(body).into_iter().filter(touches).collect();
        let accessed = |statement: &&Stmt| match statement {
            Stmt::Let(
                var,
                Op {
                    kind: Kind::Load(_),
                    ..
                },
            ) => Some(self.program.vars[*var].ty),
            Stmt::Do(Op {
                kind: Kind::Store(_),
                args,
            }) => Some(args[1].ty()),
            _ => None,
        };
        let ty = accessed(uses.first()?).filter(|ty| *ty != Primitive::Address)?;
        let row_step = if shape.rows > 1 { shape.stride } else { 0 };
        let align =
            1 << ((shape.width * stream.size) | (row_step * stream.size) | WIDEST).trailing_zeros();
        let uniform = uses.iter().all(|each| accessed(each) == Some(ty));
        if !uniform || align <= ty.size() || !stream.size.is_multiple_of(ty.size()) {
            return None;
        }
        // There is nothing to load if every element starts by being overwritten whole.
        let (mut overwritten, mut straight) = (HashSet::new(), true);
        for statement in body {
            match statement {
                Stmt::Do(Op {
                    kind: Kind::Store(offset),
                    ..
                }) if touches(&statement) => {
                    overwritten.extend(straight.then_some(*offset));
                }
                _ => straight &= !statements(&vec![statement.clone()]).iter().any(touches),
            }
        }
        let len = shape.width * stream.size / ty.size();
        // A compiler may not move a row's load above the work on the row before it.
        let ahead = shape.rows * shape.width * stream.size <= AHEAD_BYTES
            && shape.rows <= ROWS_AT_ONCE
            && shape.rows * shape.width * statements(body).len() <= UNROLL_STATEMENTS / 2
            && !self.target.contiguous;
        let rows = if ahead { shape.rows } else { 1 };
        Some(Staged {
            cell: self.cell(ty, "chunk", CellShape::Chunk { rows, len, align }),
            align,
            ahead,
            loads: overwritten.len() * ty.size() < stream.size,
            stores: uses.iter().any(|each| matches!(each, Stmt::Do(_))),
            stream,
        })
    }

    /// Whether the wide form of the sweep may run.
    fn fits(&mut self, shape: &Shape, lens: &[Operand], staged: &[Staged]) -> Operand {
        let reach = (shape.rows - 1) * shape.stride + shape.width;
        let end = self.apply(Add, shape.first, Operand::size(reach));
        let mut fits = self.apply(Le, end, shape.limit);
        for len in lens.iter().filter(|len| **len != shape.limit) {
            let inside = self.apply(Le, end, *len);
            fits = self.apply(BitAnd, fits, inside);
        }
        for Staged { stream, align, .. } in staged {
            let start = self.cast(stream.start, U64);
            let address = self.stride(start, shape.first, stream.size);
            let excess = self.apply(BitAnd, address, Operand::size(align - 1));
            let aligned = self.apply(Eq, excess, ZERO);
            fits = self.apply(BitAnd, fits, aligned);
        }
        fits
    }

    /// Runs `inside` for each number below `count`, with no loop if there is only one.
    fn each(
        &mut self,
        count: usize,
        unroll: usize,
        inside: impl FnOnce(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        match count {
            1 => inside(self, ZERO),
            _ => self.count(ZERO, Operand::size(count), unroll.min(count), inside),
        }
    }

    /// Sets the body's unknowns for one lane of the row that starts at `row`.
    fn enter_lane(&mut self, shape: &Shape, row: Operand, lane: Operand) {
        let (kind, args) = (Kind::Binary(Add), vec![row, lane]);
        self.push(Stmt::Let(
            shape.lane,
            Op {
                kind: Kind::Cast,
                args: vec![lane],
            },
        ));
        self.push(Stmt::Let(shape.index, Op { kind, args }));
    }

    fn plain_sweep(&mut self, shape: &Shape, body: Block) -> Flow<()> {
        self.each(shape.rows, 1, |this, row| {
            let row = this.stride(shape.first, row, shape.stride);
            // The lanes are unrolled only so that arrays indexed by lane stay in registers.
            let by_lane = |inner: &&Stmt| inner.operands().contains(&Operand::Var(U64, shape.lane));
            let unroll = if statements(&body).iter().any(by_lane) {
                shape.width
            } else {
                1
            };
            this.each(shape.width, unroll, |this, lane| {
                this.enter_lane(shape, row, lane);
                let inside = this.apply(Lt, Operand::Var(U64, shape.index), shape.limit);
                this.push(Stmt::If(inside, body, Vec::new()));
                Ok(())
            })
        })
    }

    fn wide_sweep(
        &mut self,
        shape: &Shape,
        mut body: Block,
        lens: &[Operand],
        staged: &[Staged],
    ) -> Flow<()> {
        let transfer = |this: &mut Self, staged: &Staged, row, kind: fn(CellId) -> Kind| {
            let first = this.stride(shape.first, row, shape.stride);
            let address = this.stride(staged.stream.start, first, staged.stream.size);
            this.effect(kind(staged.cell), &[address, staged.chunk_of(row)]);
        };
        for row in (0..shape.rows).map(Operand::size) {
            for staged in staged.iter().filter(|staged| staged.loads && staged.ahead) {
                transfer(self, staged, row, Kind::LoadChunk);
            }
        }
        self.each(shape.rows, ROWS_AT_ONCE, |this, row| {
            for staged in staged.iter().filter(|staged| staged.loads && !staged.ahead) {
                transfer(this, staged, row, Kind::LoadChunk);
            }
            let by_address = staged.iter().flat_map(|staged| {
                let addresses = staged.stream.addresses.iter();
                addresses.map(move |address| (*address, staged))
            });
            let mut rewrite = Rewrite {
                shape,
                row,
                lens,
                staged: by_address.collect(),
                known: HashMap::new(),
            };
            rewrite.block(this, &mut body);
            let unknowns = [shape.lane, shape.index];
            let at_once = match this.target.contiguous {
                true => vectorise(&mut body, &this.program, unknowns, shape.width),
                false => 1,
            };
            let first = this.stride(shape.first, row, shape.stride);
            this.each(shape.width / at_once, shape.width, |this, step| {
                let lane = this.stride(ZERO, step, at_once);
                this.enter_lane(shape, first, lane);
                this.extend(body);
                Ok(())
            })?;
            for staged in staged.iter().filter(|staged| staged.stores) {
                transfer(this, staged, row, Kind::StoreChunk);
            }
            Ok(())
        })
    }
}

fn written_cells(body: &Block) -> HashSet<CellId> {
    let ops = statements(body).into_iter().filter_map(Stmt::op);
    ops.filter_map(|op| match op.kind {
        Kind::Write(cell) => Some(cell),
        _ => None,
    })
    .collect()
}

fn varies(operand: Operand, varying: &HashSet<Var>) -> bool {
    operand.var().is_some_and(|var| varying.contains(&var))
}

/// The streams of a body, and all the lengths that they are checked against.
fn find_streams(body: &Block, index: Var, varying: &HashSet<Var>) -> (Vec<Stream>, Vec<Operand>) {
    let (mut streams, mut lens) = (Vec::<Stream>::new(), Vec::new());
    for statement in statements(body) {
        if let Stmt::Let(
            address,
            Op {
                kind: Kind::Element(size),
                args,
            },
        ) = statement
            && let [start, Operand::Var(_, at), len] = args[..]
            && at == index
            && !varies(start, varying)
            && !varies(len, varying)
        {
            lens.extend((!lens.contains(&len)).then_some(len));
            match streams
                .iter_mut()
                .find(|seen| (seen.start, seen.size) == (start, *size))
            {
                Some(stream) => stream.addresses.push(*address),
                None => streams.push(Stream {
                    start,
                    size: *size,
                    addresses: vec![*address],
                }),
            }
        }
    }
    (streams, lens)
}
