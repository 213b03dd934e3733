//! A device function as the macros record it: syntax without types, and a table of what rustc
//! worked out for one instantiation.

use crate::Type;

/// A variable: its position in [`Definition::locals`].
pub type Local = u16;
/// A position in [`Function::facts`].
pub type FactId = u16;
/// A loop, a labelled block, or the body of a function or closure.
pub type Label = u16;
/// A line of [`Definition::file`].
pub type Line = u32;

/// One instantiation of a device function.
#[derive(Debug)]
pub struct Function {
    /// What all instantiations share.
    pub definition: &'static Definition,
    /// What depends on types.
    pub facts: Vec<Fact>,
}

/// What rustc knows about one place in a function.
#[derive(Debug)]
pub enum Fact {
    /// A constant, with the bits of each of its type's [leaves](Type::leaves).
    Constant(Type, Vec<u64>),
    /// The target of a cast, or an intrinsic's type argument.
    Type(Type),
    /// The function that a call or an overloaded operator resolves to.
    Callee(fn() -> Function),
    /// The operator is not overloaded.
    BuiltIn,
    /// How many references an expression's type starts with.
    References(usize),
}

/// The syntax of a function.
#[derive(Debug)]
pub struct Definition {
    /// Its name.
    pub name: &'static str,
    /// Its source file.
    pub file: &'static str,
    /// The line of its name.
    pub line: Line,
    /// Whether failures in it are reported at its caller's line.
    pub track_caller: bool,
    /// For a method, the references in the type of `self`, and whether that is `&mut`.
    pub receiver: Option<(FactId, bool)>,
    /// The name of each variable.
    pub locals: &'static [&'static str],
    /// The parameters, `self` first.
    pub params: &'static [Pattern],
    /// The body.
    pub body: Expr,
}

/// Rust's binary operators, bar the two that short-circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "named as in `std::ops` and `std::cmp`")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

type Inner = &'static Expr;

/// An expression or a statement. A [`FactId`] beside an operator says whether it is overloaded.
#[derive(Debug)]
pub enum Expr {
    /// A literal, a constant's path, or a `const` block.
    Constant(FactId),
    /// `true` or `false`.
    Bool(bool),
    /// A variable.
    Local(Local),
    /// `-a`.
    Neg(Inner, FactId, Line),
    /// `!a`.
    Not(Inner),
    /// `a + b` and its kin.
    Binary(BinaryOp, Inner, Inner, Option<FactId>, Line),
    /// `a = b`.
    Assign(Inner, Inner, Line),
    /// `a += b` and its kin.
    Update(BinaryOp, Inner, Inner, Option<FactId>, Line),
    /// `*a`, with the references in the result's type.
    Deref(Inner, FactId),
    /// `&a`, or `&mut a` if `true`.
    Borrow(bool, Inner),
    /// `a.name`.
    Field(Inner, &'static str),
    /// `a[b]`.
    Index(Inner, Inner, FactId, Line),
    /// `a as T`.
    Cast(Inner, FactId),
    /// A struct or a tuple, and the value that gives its other fields.
    Record(&'static [(&'static str, Expr)], Option<Inner>),
    /// `[a, b]`.
    Array(&'static [Expr]),
    /// `[a; N]`.
    Repeat(Inner, FactId),
    /// `a..b`, or `a..=b` if `true`.
    Range(Inner, Inner, bool),
    /// A call of a function by its path.
    Call(FactId, &'static [Expr], Line),
    /// `a.name(b)`.
    Method(FactId, Inner, &'static [Expr], Line),
    /// A call of a closure.
    Invoke(Inner, &'static [Expr], Line),
    /// A closure: its parameters, its body, and the variables that it takes by `move`.
    Closure(&'static [Pattern], Inner, &'static [Local]),
    /// Statements, and the expression that gives the value.
    Block(&'static [Expr], Option<Inner>),
    /// `let`.
    Let(Pattern, Option<Inner>),
    /// An expression that [`Expr::Break`] can leave.
    Labelled(Label, Inner),
    /// `loop`.
    Loop(Label, Inner),
    /// `for`.
    For(Label, Pattern, &'static Sequence, Inner, Line),
    /// `break` or `return`.
    Break(Label, Option<Inner>),
    /// `continue`.
    Continue(Label),
    /// `if`, `&&` or `||`.
    If(Inner, Inner, Option<Inner>, Line),
    /// `match`, with each arm's pattern, guard and body.
    Match(Inner, &'static [(Pattern, Option<Expr>, Expr)], Line),
    /// `panic!`: the pieces of its text, and the values between them.
    Fail(&'static [&'static str], &'static [Expr], Line),
    /// An operation that the lowering knows by name, with its type arguments.
    Intrinsic(&'static str, &'static [FactId], &'static [Expr]),
}

/// What a `for` loop runs over. The adaptors are those of [`Iterator`].
#[derive(Debug)]
#[allow(missing_docs, reason = "named after the adaptors")]
pub enum Sequence {
    /// A range, an array, or a reference to an array.
    Of(Expr),
    Rev(&'static Sequence),
    Copied(&'static Sequence),
    Enumerate(&'static Sequence),
    StepBy(&'static Sequence, Expr),
    Zip(&'static Sequence, &'static Sequence),
}

/// How a pattern binds a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// `x`.
    Fixed,
    /// `mut x`.
    Mutable,
    /// `ref x` or `ref mut x`.
    Reference,
}

/// A pattern.
#[derive(Debug)]
pub enum Pattern {
    /// `_`.
    Any,
    /// A variable, and the pattern after its `@`.
    Bind(Local, Binding, &'static Pattern),
    /// `&p`.
    Deref(&'static Pattern),
    /// A struct's fields, by name.
    Fields(&'static [(&'static str, Pattern)]),
    /// The first and the last members of a tuple or an array.
    Members(&'static [Pattern], &'static [Pattern]),
    /// The value compares in this way with each limit.
    Within(&'static [(BinaryOp, Limit)]),
    /// `p | q`.
    Or(&'static [Pattern]),
}

/// A value in a pattern.
#[derive(Debug)]
pub enum Limit {
    /// An integer or `bool` literal, of the matched value's type.
    Int(i128),
    /// A floating-point literal, read as both types.
    Float(f32, f64),
    /// A named constant.
    Constant(FactId),
}
