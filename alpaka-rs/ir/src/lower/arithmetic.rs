//! Rust's operators and casts on primitives.

use super::value::Value;
use super::{Flow, Lowering};
use crate::Primitive::{self, Bf16, F16, F32};
use crate::fold::truncate;
use crate::plan::Word;
use crate::program::{Kind, Operand};
use crate::syntax::BinaryOp::{self, *};

impl Lowering {
    /// `value as to`. Half types convert through `f32`.
    pub(super) fn cast(&mut self, value: Operand, to: Primitive) -> Operand {
        let name = match (value.ty(), to) {
            (from, _) if from == to => return value,
            (F16, F32) => "f16_to_f32",
            (Bf16, F32) => "bf16_to_f32",
            (F32, F16) => "f32_to_f16",
            (F32, Bf16) => "f32_to_bf16",
            (from, _) if from.is_half() || to.is_half() => {
                let wide = self.cast(value, F32);
                return self.cast(wide, to);
            }
            _ => return self.op(Kind::Cast, to, &[value]),
        };
        self.op(Kind::Pure(name), to, &[value])
    }

    /// Runs `compute` in `f32` if the arguments are of a half type, and rounds its result, as `half` does.
    pub(super) fn widened(
        &mut self,
        args: &[Operand],
        compute: impl FnOnce(&mut Self, &[Operand]) -> Operand,
    ) -> Operand {
        let ty = args[0].ty();
        if !ty.is_half() {
            return compute(self, args);
        }
        let wide: Vec<Operand> = args.iter().map(|arg| self.cast(*arg, F32)).collect();
        match compute(self, &wide) {
            result if result.ty() == F32 => self.cast(result, ty),
            truth => truth,
        }
    }

    /// A value that is about to be stored, in a form that no compiler takes for a running sum.
    ///
    /// The vectoriser of Intel's CPU runtime reorders a float sum in a loop, whatever the options say. So
    /// there the bits pass through an exclusive or with a zero that is known only at launch.
    pub(super) fn keep_in_order(&mut self, value: Operand) -> Operand {
        let ty = value.ty();
        let computed = value
            .var()
            .is_some_and(|var| self.program.vars[var].op.is_some());
        if !self.target.contiguous || !matches!(ty, F32 | Primitive::F64) || !computed {
            return value;
        }
        let known = self.inputs.iter().find(|(_, word, _)| *word == Word::Zero);
        let known = known.map(|(var, ..)| Operand::Var(Primitive::U64, *var));
        let zero = known.unwrap_or_else(|| self.input(Primitive::U64, Word::Zero, false));
        let (zero, bits) = (
            self.cast(zero, ty.unsigned()),
            self.op(Kind::Bits, ty.unsigned(), &[value]),
        );
        let same = self.apply(BitXor, bits, zero);
        self.op(Kind::Bits, ty, &[same])
    }

    pub(super) fn negate(&mut self, value: Operand) -> Operand {
        self.widened(&[value], |this, args| {
            this.op(Kind::Neg, args[0].ty(), args)
        })
    }

    /// `a op b` on primitives, with Rust's checks.
    pub(super) fn checked(&mut self, op: BinaryOp, a: Operand, mut b: Operand) -> Flow<Operand> {
        let ty = a.ty();
        if ty.is_float() {
            return Ok(self.widened(&[a, b], |this, args| this.apply(op, args[0], args[1])));
        }
        match op {
            Div | Rem => {
                let nonzero = self.apply(Ne, b, Operand::Const(ty, 0));
                self.check(nonzero, &["attempt to divide by zero"], &[])?;
                if ty.is_signed() {
                    let lowest = Operand::Const(ty, 1 << (8 * ty.size() - 1));
                    let small = self.apply(Ne, a, lowest);
                    let other = self.apply(Ne, b, Operand::Const(ty, truncate(ty, -1)));
                    let fits = self.apply(BitOr, small, other);
                    self.check(fits, &["attempt to divide with overflow"], &[])?;
                }
            }
            Shl | Shr => {
                let bits = self.cast(b, Primitive::U32);
                let mask = Operand::Const(Primitive::U32, 8 * ty.size() as u64 - 1);
                b = self.apply(BitAnd, bits, mask);
            }
            _ => {}
        }
        Ok(self.apply(op, a, b))
    }

    /// A built-in binary operator, on operands that may be behind references.
    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Flow<Operand> {
        let (a, b) = (self.plain(a)?, self.plain(b)?);
        let parts = match (&a, &b) {
            (Value::Scalar(a), Value::Scalar(b)) | (Value::Pointer(a, _), Value::Pointer(b, _)) => {
                return self.checked(op, *a, *b);
            }
            (Value::Array(a), Value::Array(b)) if matches!(op, Eq | Ne) => {
                a.iter().cloned().zip(b.iter().cloned()).collect()
            }
            _ if matches!(op, Eq | Ne)
                && let (Some(re), Some(im)) = (a.field("re"), a.field("im"))
                && let (Some(other_re), Some(other_im)) = (b.field("re"), b.field("im")) =>
            {
                vec![
                    (re.clone(), other_re.clone()),
                    (im.clone(), other_im.clone()),
                ]
            }
            _ if matches!(op, Eq | Ne | Lt | Le | Gt | Ge) => {
                return self
                    .refuse("a device cannot compare structs or tuples; compare their fields");
            }
            _ => return self.not_a_number(),
        };
        let mut equal = Operand::TRUE;
        for (a, b) in parts {
            let same = self.binary(Eq, a, b)?;
            equal = self.apply(BitAnd, equal, same);
        }
        Ok(if op == Eq { equal } else { self.not(equal) })
    }

    pub(super) fn scalar(&mut self, value: Value) -> Flow<Operand> {
        match self.plain(value)? {
            Value::Scalar(number) => Ok(number),
            _ => self.not_a_number(),
        }
    }

    fn not_a_number<T>(&self) -> Flow<T> {
        self.refuse("this operator works on a type of your own: put `#[device]` on its `impl`, and in generic code call a `#[device]` trait's method instead")
    }
}
