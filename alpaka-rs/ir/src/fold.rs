//! Evaluating pure operations on the host.

use crate::Primitive;
use crate::program::{Kind, Operand};
use crate::syntax::BinaryOp::{self, *};

/// The low bits of `value` that `ty` holds.
pub(crate) fn truncate(ty: Primitive, value: i128) -> u64 {
    match ty {
        Primitive::Bool => value as u64 & 1,
        _ => value as u64 & (u64::MAX >> (64 - 8 * ty.size())),
    }
}

/// The integer that `bits` stand for.
pub(crate) fn integer(ty: Primitive, bits: u64) -> i128 {
    let spare = 64 - 8 * ty.size();
    match ty.is_signed() {
        true => ((bits << spare) as i64 >> spare).into(),
        false => bits.into(),
    }
}

/// The `f32` or `f64` that `bits` stand for, exactly.
pub(crate) fn float(ty: Primitive, bits: u64) -> Option<f64> {
    match ty {
        Primitive::F32 => Some(f32::from_bits(bits as u32).into()),
        Primitive::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// Rounds to `ty`. For one operation on `f32`s, rounding first to `f64` changes nothing.
fn rounded(ty: Primitive, value: f64) -> Option<u64> {
    match ty {
        Primitive::F32 => Some((value as f32).to_bits().into()),
        Primitive::F64 => Some(value.to_bits()),
        _ => None,
    }
}

/// The bits of the result, of type `to`, if the host can work it out.
pub(crate) fn evaluate(kind: &Kind, to: Primitive, args: &[(Primitive, u64)]) -> Option<u64> {
    match (kind, args) {
        (Kind::Select, &[(_, test), (_, a), (_, b)]) => Some(if test != 0 { a } else { b }),
        (Kind::Bits, &[(_, bits)]) => Some(bits),
        (Kind::Not, &[(_, bits)]) => Some(truncate(to, (!bits).into())),
        (Kind::Neg, &[(_, bits)]) if to.is_float() => Some(bits ^ 1 << (8 * to.size() - 1)),
        (Kind::Neg, &[(_, bits)]) => Some(truncate(to, -i128::from(bits))),
        (Kind::Cast, &[(from, bits)]) => cast(from, bits, to),
        (Kind::Binary(op), &[(ty, a), (_, b)]) if ty.is_float() => {
            let (a, b) = (float(ty, a)?, float(ty, b)?);
            compare(*op, a, b).or_else(|| match op {
                Add => rounded(ty, a + b),
                Sub => rounded(ty, a - b),
                Mul => rounded(ty, a * b),
                Div => rounded(ty, a / b),
                _ => None,
            })
        }
        (Kind::Binary(op), &[(ty, a), (other, b)]) => {
            let (a, b) = (integer(ty, a), integer(other, b));
            compare(*op, a, b).or_else(|| Some(truncate(to, arithmetic(*op, a, b)?)))
        }
        (Kind::Pure(name), &[(ty, bits)]) if ty.is_int() => {
            let width = 8 * ty.size() as u32;
            Some(u64::from(match *name {
                "count_ones" => bits.count_ones(),
                "leading_zeros" => bits.leading_zeros() + width - 64,
                "trailing_zeros" => bits.trailing_zeros().min(width),
                _ => return None,
            }))
        }
        _ => None,
    }
}

fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> Option<u64> {
    Some(u64::from(match op {
        Eq => a == b,
        Ne => a != b,
        Lt => a < b,
        Le => a <= b,
        Gt => a > b,
        Ge => a >= b,
        _ => return None,
    }))
}

fn arithmetic(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    match op {
        Add => Some(a + b),
        Sub => Some(a - b),
        Mul => Some(a.wrapping_mul(b)),
        Div => a.checked_div(b),
        Rem => a.checked_rem(b),
        BitAnd => Some(a & b),
        BitOr => Some(a | b),
        BitXor => Some(a ^ b),
        Shl => Some(a.wrapping_shl(b as u32)),
        Shr => Some(a.wrapping_shr(b as u32)),
        _ => None,
    }
}

fn cast(from: Primitive, bits: u64, to: Primitive) -> Option<u64> {
    if !from.is_float() {
        let value = integer(from, bits);
        return match to {
            Primitive::F32 => Some((value as f32).to_bits().into()),
            _ if to.is_float() => rounded(to, value as f64),
            _ => Some(truncate(to, value)),
        };
    }
    let value = float(from, bits)?;
    if to.is_float() {
        return rounded(to, value);
    }
    let span = 1i128 << (8 * to.size());
    let lowest = if to.is_signed() { -span / 2 } else { 0 };
    Some(truncate(
        to,
        (value as i128).clamp(lowest, lowest + span - 1),
    ))
}

/// The result, if it is a constant or one of the arguments.
pub(crate) fn simplify(kind: &Kind, to: Primitive, args: &[Operand]) -> Option<Operand> {
    let known = args.iter().map(|arg| Some((arg.ty(), arg.constant()?)));
    let known: Option<Vec<_>> = known.collect();
    if let Some(bits) = known.and_then(|args| evaluate(kind, to, &args)) {
        return Some(Operand::Const(to, bits));
    }
    match (kind, args) {
        (Kind::Cast | Kind::Bits, &[a]) if a.ty() == to => Some(a),
        (Kind::Offset, &[address, Operand::Const(_, 0)]) => Some(address),
        (Kind::Select, &[Operand::Const(_, test), a, b]) => Some(if test != 0 { a } else { b }),
        (Kind::Select, &[_, a, b]) if a == b => Some(a),
        (Kind::Select, &[test, Operand::TRUE, Operand::Const(_, 0)]) => Some(test),
        (Kind::Binary(op), &[a, b]) if !a.ty().is_float() => identity(*op, a, b),
        _ => None,
    }
}

fn identity(op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
    let (ones, unsigned) = (truncate(a.ty(), -1), !a.ty().is_signed());
    match (op, a.constant(), b.constant()) {
        (Add | Sub | BitOr | BitXor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => Some(a),
        (Add | BitOr | BitXor, Some(0), _) | (Mul, Some(1), _) => Some(b),
        (Mul | BitAnd, Some(0), _) => Some(a),
        (Mul | BitAnd, _, Some(0)) => Some(b),
        (BitAnd, Some(bits), _) if bits == ones => Some(b),
        (BitAnd, _, Some(bits)) if bits == ones => Some(a),
        (BitOr, Some(bits), _) | (BitOr, _, Some(bits)) if bits == ones => {
            Some(Operand::Const(a.ty(), ones))
        }
        (Lt | Ge, _, Some(0)) if unsigned => Some(Operand::bool(op == Ge)),
        (Eq, _, Some(1)) if a.ty() == Primitive::Bool => Some(a),
        _ if a == b => compare(op, 0, 0).map(|holds| Operand::bool(holds != 0)),
        _ => None,
    }
}
