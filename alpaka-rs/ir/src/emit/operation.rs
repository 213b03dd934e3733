//! One operation as a C++ expression with Rust's meaning.

use super::Printer;
use crate::Primitive::{self, *};
use crate::dialect::DYNAMIC_SHARED;
use crate::fold::{float, integer};
use crate::program::{CellId, Kind, Op, Operand};
use crate::syntax::BinaryOp;

pub(super) fn type_name(ty: Primitive) -> &'static str {
    match ty {
        Bool => "bool",
        U8 => "u8",
        U16 | F16 | Bf16 => "u16",
        U32 => "u32",
        U64 => "u64",
        I8 => "i8",
        I16 => "i16",
        I32 => "i32",
        I64 => "i64",
        F32 => "f32",
        F64 => "f64",
        Address => "char*",
    }
}

pub(super) fn literal(ty: Primitive, bits: u64) -> String {
    let name = type_name(ty);
    match ty {
        Bool => (bits != 0).to_string(),
        U32 => format!("{bits}u"),
        U64 => format!("{bits}ull"),
        F32 | F64 if !float(ty, bits).is_some_and(f64::is_finite) => {
            format!("ak::bits<{name}>({})", literal(ty.unsigned(), bits))
        }
        F32 => format!("({:?}f)", f32::from_bits(bits as u32)),
        F64 => format!("({:?})", f64::from_bits(bits)),
        // C++ has no literal for the least `i64`.
        I64 | Address if bits >= 1 << 63 || ty == Address => format!("(({name}){bits:#x}ull)"),
        _ => format!("{name}({})", integer(ty, bits)),
    }
}

/// The type in which arithmetic on `ty` wraps, and is not promoted to a signed `int`.
fn wrapping(ty: Primitive) -> &'static str {
    if ty.size() == 8 { "u64" } else { "u32" }
}

fn binary(op: BinaryOp, ty: Primitive, a: &str, b: &str) -> String {
    use BinaryOp::*;
    let symbol = match op {
        Rem if ty.is_float() => return format!("ak::rem({a}, {b})"),
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        BitAnd => "&",
        BitOr => "|",
        BitXor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Gt => ">",
        Ge => ">=",
    };
    let (name, wide) = (type_name(ty), wrapping(ty));
    match op {
        Eq | Ne | Lt | Le | Gt | Ge => format!("{a} {symbol} {b}"),
        _ if matches!(ty, U32 | U64 | F32 | F64) => format!("{a} {symbol} {b}"),
        Add | Sub | Mul | Shl => format!("{name}({wide}({a}) {symbol} {wide}({b}))"),
        _ => format!("{name}({a} {symbol} {b})"),
    }
}

impl Printer<'_> {
    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Var(_, var) => self.var(var),
            Operand::Const(ty, bits) => literal(ty, bits),
        }
    }

    pub(super) fn is_vector(&self, operand: Operand) -> bool {
        operand.var().is_some_and(|var| self.vectors.contains(&var))
    }

    fn operands(&self, op: &Op) -> Vec<String> {
        op.args.iter().map(|arg| self.operand(*arg)).collect()
    }

    /// A cell, or its element at `index`.
    fn slot(&self, cell: CellId, index: &[String]) -> String {
        match index {
            [lane, row] => format!("{}[{row}].at[{lane}]", self.cell(cell)),
            [index] => format!("{}[{index}]", self.cell(cell)),
            _ => self.cell(cell),
        }
    }

    /// An operation whose result has the type `to`.
    pub(super) fn operation(&self, op: &Op, to: Primitive) -> String {
        let (args, name) = (self.operands(op), type_name(to));
        let from = op.args.first().map_or(to, |first| first.ty());
        match (&op.kind, &args[..]) {
            (Kind::Binary(op), [a, b]) => binary(*op, from, a, b),
            (Kind::Neg, [a]) if to.is_float() => format!("-{a}"),
            (Kind::Neg, [a]) => format!("{name}(0u - {}({a}))", wrapping(to)),
            (Kind::Not, [a]) if to == Bool => format!("!{a}"),
            (Kind::Not, [a]) => format!("{name}(~{a})"),
            (Kind::Cast, [a]) if from.is_float() && to.is_int() => {
                format!("ak::saturate<{name}>({a})")
            }
            (Kind::Cast, [a]) if from == Address => format!("{name}((u64){a})"),
            (Kind::Bits, [a]) if self.is_vector(op.args[0]) => {
                format!("ak::vector_bits<{name}>({a})")
            }
            (Kind::Bits, [a]) if matches!(from, F32 | F64) || matches!(to, F32 | F64) => {
                format!("ak::bits<{name}>({a})")
            }
            (Kind::Cast | Kind::Bits, [a]) => format!("({name}){a}"),
            (Kind::Select, [test, a, b]) => format!("{test} ? {a} : {b}"),
            (Kind::Pure("threads"), []) => literal(U32, self.threads.into()),
            (Kind::Pure(helper), _) => format!("ak::{helper}({})", args.join(", ")),
            (Kind::Offset, [address, bytes]) => format!("{address} + i64({bytes})"),
            (Kind::Element(size), [start, index, _]) => format!("{start} + {index} * {size}"),
            (Kind::Load(offset), [address]) => memory(name, address, *offset),
            (Kind::Read(cell), _) => self.slot(*cell, &args),
            (Kind::ReadVector(cell, lanes), _) => {
                format!("ak::read_vector<{lanes}>({})", self.slot(*cell, &args))
            }
            (Kind::Shared(Some(id)), _) => format!("(char*)shared{id}"),
            (Kind::Shared(None), _) => format!("(char*){DYNAMIC_SHARED}"),
            _ => self.effect(op),
        }
    }

    /// An operation that is there for its effect.
    pub(super) fn effect(&self, op: &Op) -> String {
        let args = self.operands(op);
        match (&op.kind, &args[..]) {
            (Kind::Store(offset), [address, value]) => {
                format!(
                    "{} = {value}",
                    memory(type_name(op.args[1].ty()), address, *offset)
                )
            }
            (Kind::Write(cell), [value, index @ ..]) if self.is_vector(op.args[0]) => {
                format!("ak::write_vector({}, {value})", self.slot(*cell, index))
            }
            (Kind::Write(cell), [value, index @ ..]) => {
                format!("{} = {value}", self.slot(*cell, index))
            }
            (Kind::LoadChunk(cell), [address, row]) => {
                format!(
                    "{}[{row}] = *(const Chunk{cell}*){address}",
                    self.cell(*cell)
                )
            }
            (Kind::StoreChunk(cell), [address, row]) => {
                format!("*(Chunk{cell}*){address} = {}[{row}]", self.cell(*cell))
            }
            (Kind::Fail(site), _) => format!("fail({site}, {})", args.join(", ")),
            (Kind::Helper(name, pointee), _) => {
                let typed = op.args.iter().zip(&args).map(|(arg, text)| match pointee {
                    Some(to) if arg.ty() == Address => format!("({}*){text}", type_name(*to)),
                    _ => text.clone(),
                });
                format!("ak::{name}({})", typed.collect::<Vec<_>>().join(", "))
            }
            _ => unreachable!("the lowering does not make {op:?}"),
        }
    }
}

fn memory(ty: &str, address: &str, offset: usize) -> String {
    match offset {
        0 => format!("*({ty}*){address}"),
        _ => format!("*({ty}*)({address} + {offset})"),
    }
}
