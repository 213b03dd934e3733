//! A kernel with everything inlined: structured control flow over primitives.

use crate::Primitive;
use crate::syntax::BinaryOp;

/// A value that is set once: its position in [`Program::vars`].
pub(crate) type Var = usize;
/// A variable or array that can change: its position in [`Program::cells`].
pub(crate) type CellId = usize;
/// Names a [`Stmt::Scope`].
pub(crate) type ScopeId = usize;
pub(crate) type Block = Vec<Stmt>;

/// The unrolling of a [`Stmt::Loop`] whose body must not be copied.
pub(crate) const ROLLED: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Var(Primitive, Var),
    /// Its bits, zero-extended.
    Const(Primitive, u64),
}

impl Operand {
    pub const TRUE: Self = Self::bool(true);

    pub const fn bool(value: bool) -> Self {
        Self::Const(Primitive::Bool, value as u64)
    }

    pub const fn size(value: usize) -> Self {
        Self::Const(Primitive::U64, value as u64)
    }

    pub fn ty(self) -> Primitive {
        match self {
            Self::Var(ty, _) | Self::Const(ty, _) => ty,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Const(_, bits) => Some(bits),
            Self::Var(..) => None,
        }
    }

    pub fn var(self) -> Option<Var> {
        match self {
            Self::Var(_, var) => Some(var),
            Self::Const(..) => None,
        }
    }
}

/// What an [`Op`] does. Half types take part in no arithmetic, and integers wrap.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A divisor is not zero, and a shift is below the width.
    Binary(BinaryOp),
    Neg,
    Not,
    /// Rust's `as`.
    Cast,
    /// The same bits as another type.
    Bits,
    /// `[condition, then, otherwise]`.
    Select,
    /// A helper of the prelude that depends only on its arguments.
    Pure(&'static str),
    /// `[address, bytes]`.
    Offset,
    /// `[start, index, len]`: the address of one of `len` elements of this size.
    Element(usize),
    /// `[address]`, at this offset.
    Load(usize),
    /// `[address, value]`, at this offset.
    Store(usize),
    /// `[]`, `[index]` of an array, or `[index, row]` of chunks.
    Read(CellId),
    /// `[index, row]`: this many elements from there on. What is computed from them, or written, is a vector too.
    ReadVector(CellId, usize),
    /// `[value]`, and then a position as for `Read`.
    Write(CellId),
    /// `[address, row]`: fills a whole chunk.
    LoadChunk(CellId),
    /// `[address, row]`: stores a whole chunk.
    StoreChunk(CellId),
    /// Any other helper of the prelude, with what its address argument points to.
    Helper(&'static str, Option<Primitive>),
    /// The start of a fixed shared array, or with `None` of the launch-sized one.
    Shared(Option<usize>),
    /// `[values…]`: records that this site's check failed.
    Fail(usize),
}

impl Kind {
    /// Whether the result depends only on the arguments.
    pub fn is_pure(&self) -> bool {
        use Kind::*;
        matches!(
            self,
            Binary(_)
                | Neg
                | Not
                | Cast
                | Bits
                | Select
                | Pure(_)
                | Offset
                | Element(_)
                | Shared(_)
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Op {
    pub kind: Kind,
    pub args: Vec<Operand>,
}

impl Op {
    /// Whether it may run where the source would not have run it.
    pub fn is_speculable(&self) -> bool {
        match self.kind {
            Kind::Binary(BinaryOp::Div | BinaryOp::Rem) if self.args[1].ty().is_int() => {
                !self.args[1].ty().is_signed() && self.args[1].constant().is_some_and(|by| by != 0)
            }
            _ => self.kind.is_pure(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Let(Var, Op),
    Do(Op),
    If(Operand, Block, Block),
    /// Repeats until a `Break`, and should be unrolled by this much: 1 leaves it to the compiler, and
    /// [`ROLLED`] forbids it.
    Loop(Block, usize),
    Scope(ScopeId, Block),
    /// Goes to the end of an enclosing scope.
    Break(ScopeId),
}

impl Stmt {
    pub fn op(&self) -> Option<&Op> {
        match self {
            Self::Let(_, op) | Self::Do(op) => Some(op),
            _ => None,
        }
    }

    /// What the statement itself reads, leaving out the blocks inside it.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::If(condition, ..) => std::slice::from_ref(condition),
            _ => self.op().map_or(&[], |op| &op.args),
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::Loop(body, _) | Self::Scope(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::Loop(body, _) | Self::Scope(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}

/// Every statement of a block, at any depth, in order.
pub(crate) fn statements(block: &Block) -> Vec<&Stmt> {
    fn collect<'a>(block: &'a Block, all: &mut Vec<&'a Stmt>) {
        for statement in block {
            all.push(statement);
            for inner in statement.blocks() {
                collect(inner, all);
            }
        }
    }
    let mut all = Vec::new();
    collect(block, &mut all);
    all
}

#[derive(Clone, Debug)]
pub(crate) struct VarInfo {
    pub ty: Primitive,
    /// The first variable of the source that held it.
    pub name: Option<String>,
    /// How it is computed, if that is pure.
    pub op: Option<Op>,
}

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub ty: Primitive,
    pub name: &'static str,
    pub shape: CellShape,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CellShape {
    Single,
    Array(usize),
    /// A constant array with these bits.
    Table(Vec<u64>),
    /// Arrays that each move to and from memory whole, with this alignment.
    Chunk {
        rows: usize,
        len: usize,
        align: usize,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub vars: Vec<VarInfo>,
    pub cells: Vec<Cell>,
    /// The size of each fixed shared array, in bytes.
    pub shared: Vec<usize>,
    pub body: Block,
}
