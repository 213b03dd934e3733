//! The operations that library code asks for by name, with `intrinsic!`.

use std::rc::Rc;

use super::value::Value;
use super::{Flow, Lowering};
use crate::Primitive::{Address, Bool, U32, U64};
use crate::Type;
use crate::plan::{ArenaKind, Word};
use crate::program::{Kind, Op, Operand, ROLLED};
use crate::syntax::BinaryOp;

/// The prelude's helpers whose result has their arguments' type, and depends on nothing else.
const PURE: &str = "sqrt rsqrt abs floor ceil round round_ties_even trunc copysign mul_add min max powf exp \
                    exp2 exp_m1 ln ln_1p log2 log10 cbrt hypot sin cos tan asin acos atan atan2 sinh cosh \
                    tanh asinh acosh atanh erf fast_rsqrt reverse_bits mul_high";

const WORD_BYTES: usize = size_of::<u32>();

impl Lowering {
    pub(super) fn intrinsic(
        &mut self,
        name: &'static str,
        ty: Option<Type>,
        args: Vec<Value>,
    ) -> Flow<Value> {
        let size = |value: usize| Ok(Value::Scalar(Operand::size(value)));
        match (name, ty, &args[..]) {
            ("cast", Some(ty), [value]) => self.convert(value.clone(), &ty),
            ("bits", Some(Type::Primitive(to)), [Value::Scalar(value)]) => {
                Ok(Value::Scalar(self.op(Kind::Bits, to, &[*value])))
            }
            ("count_ones" | "leading_zeros" | "trailing_zeros", None, [Value::Scalar(value)]) => {
                Ok(Value::Scalar(self.op(Kind::Pure(name), U32, &[*value])))
            }
            ("offset", None, [Value::Pointer(start, to), Value::Scalar(count)]) => Ok(
                Value::Pointer(self.stride(*start, *count, to.size()), to.clone()),
            ),
            (
                "element",
                None,
                [
                    Value::Pointer(start, to),
                    Value::Scalar(index),
                    Value::Scalar(len),
                ],
            ) => {
                let address = self.op(Kind::Element(to.size()), Address, &[*start, *index, *len]);
                Ok(Value::Pointer(address, to.clone()))
            }
            ("range_ends", None, [range]) => {
                let range = self.plain(range.clone())?;
                let (start, end, _) = self.range(&range)?.expect("its type is a range");
                Ok(Value::pair(Value::Scalar(start), Value::Scalar(end)))
            }
            ("array_from", None, [len, make]) => {
                let len = self.known(len.clone(), "an array's length")?;
                let items =
                    (0..self.array_len(len)?).map(|index| self.invoke(make, vec![size(index)?]));
                Ok(Value::Array(items.collect::<Flow<_>>()?))
            }
            ("unrolled", None, [count, first, step]) => {
                let count = self.known(count.clone(), "the count of `unrolled`")?;
                (0..count).try_fold(first.clone(), |state, index| {
                    self.invoke(step, vec![state, size(index)?])
                })
            }
            ("rolled", None, [Value::Scalar(count), step]) => {
                let body = |this: &mut Self, index| {
                    this.invoke(step, vec![Value::Scalar(index)]).map(drop)
                };
                self.count(Operand::size(0), *count, ROLLED, body)
                    .map(|()| Value::unit())
            }
            ("guard", None, [work]) => self
                .guarded(|this| this.invoke(work, Vec::new()))
                .map(|()| Value::unit()),
            ("sweep", None, [_, _, _, _, _, _]) => self.sweep(&args).map(|()| Value::unit()),
            ("flexible_width", None, [widest]) => {
                let widest = Operand::size(self.known(widest.clone(), "a sweep's width")?);
                let var = self.var(
                    U64,
                    Some(Op {
                        kind: Kind::Cast,
                        args: vec![widest],
                    }),
                );
                self.widths.push(var);
                Ok(Value::Scalar(Operand::Var(U64, var)))
            }
            ("request", None, [Value::Scalar(blocks), threads]) => {
                let threads = self.known(threads.clone(), "the number of threads in a block")?;
                self.requests.push((*blocks, threads));
                Ok(Value::Scalar(Operand::bool(
                    self.gets_all(*blocks, threads),
                )))
            }
            ("settled", None, [Value::Scalar(condition)]) => Ok(Value::Scalar(
                self.settle(*condition).map_or(*condition, Operand::bool),
            )),
            ("vector_bytes", None, []) => size(self.target.vector_bytes),
            ("warp_size", None, []) => {
                self.uses_warps = true;
                size(self.target.warp_size)
            }
            ("prefers_contiguous", None, []) => {
                Ok(Value::Scalar(Operand::bool(self.target.contiguous)))
            }
            ("thread" | "threads" | "block" | "blocks" | "lane", None, []) => {
                let narrow = self.op(Kind::Pure(name), U32, &[]);
                Ok(Value::Scalar(self.cast(narrow, U64)))
            }
            ("shared" | "scratch" | "zeroed_scratch", Some(element), [Value::Scalar(len)]) => {
                // Blocks are in different rounds at once, and all rounds would share this memory.
                if name != "shared" && self.exits.iter().any(|exit| exit.continues) {
                    return self.refuse("`acc.reduce` and scratch memory cannot be inside a loop; use `for_each_row`, or launch once per round");
                }
                let start = self.provide(name, *len, element.size());
                Ok(Value::Pointer(start, Rc::new(element)))
            }
            ("map_words", None, [value, map]) => self.map_words(value, map),
            ("word_count", None, [value]) => {
                let mut count = 0;
                value.zip(value, &mut |leaf, _| {
                    count += leaf.ty().size().div_ceil(WORD_BYTES);
                    leaf
                });
                size(count)
            }
            (_, ty, _) => self.helper(name, ty, args),
        }
    }

    /// The start of memory that the launch provides.
    fn provide(&mut self, name: &str, len: Operand, size: usize) -> Operand {
        let kind = match (name, len.constant()) {
            ("shared", Some(len)) => {
                self.program
                    .shared
                    .push((len as usize).saturating_mul(size));
                return self.op(
                    Kind::Shared(Some(self.program.shared.len() - 1)),
                    Address,
                    &[],
                );
            }
            ("shared", None) => ArenaKind::Shared,
            ("scratch", _) => ArenaKind::Scratch,
            _ => ArenaKind::Zeroed,
        };
        let word = Word::Arena(self.arenas.len());
        self.arenas.push((kind, len, size, self.location()));
        if kind != ArenaKind::Shared {
            return self.input(Address, word, false);
        }
        let (start, offset) = (
            self.op(Kind::Shared(None), Address, &[]),
            self.input(U64, word, false),
        );
        self.stride(start, offset, 1)
    }

    /// `value` with `map(position, word)` in place of each of its 32-bit words.
    fn map_words(&mut self, value: &Value, map: &Value) -> Flow<Value> {
        let (mut position, mut outcome) = (0, Ok(()));
        let mapped = value.zip(value, &mut |leaf, _| {
            self.map_leaf(leaf, map, &mut position)
                .unwrap_or_else(|stop| {
                    outcome = Err(stop);
                    leaf
                })
        });
        outcome.map(|()| mapped.expect("an element holds only numbers"))
    }

    fn map_leaf(&mut self, leaf: Operand, map: &Value, position: &mut usize) -> Flow<Operand> {
        let ty = leaf.ty();
        let kind = if ty == Bool { Kind::Cast } else { Kind::Bits };
        let bits = self.op(kind.clone(), ty.unsigned(), &[leaf]);
        let mut mapped = Operand::Const(bits.ty(), 0);
        for offset in (0..ty.size()).step_by(WORD_BYTES) {
            let shift = Operand::Const(U32, 8 * offset as u64);
            let word = self.apply(BinaryOp::Shr, bits, shift);
            let args = [Operand::size(*position), self.cast(word, U32)];
            let word = self.invoke(map, args.map(Value::Scalar).to_vec())?;
            let word = self.scalar(word)?;
            let word = self.cast(word, bits.ty());
            let word = self.apply(BinaryOp::Shl, word, shift);
            mapped = self.apply(BinaryOp::BitOr, mapped, word);
            *position += 1;
        }
        Ok(self.op(kind, ty, &[mapped]))
    }

    /// A call of the prelude's `ak::name`, which returns `ty`.
    fn helper(&mut self, name: &'static str, ty: Option<Type>, args: Vec<Value>) -> Flow<Value> {
        let (mut pointee, mut operands) = (None, Vec::new());
        for arg in args {
            operands.push(match arg {
                Value::Pointer(address, to) if let Type::Primitive(to) = *to => {
                    pointee = Some(to);
                    address
                }
                number => self.scalar(number)?,
            });
        }
        if PURE.split_whitespace().any(|pure| pure == name) {
            let compute =
                |this: &mut Self, args: &[Operand]| this.op(Kind::Pure(name), args[0].ty(), args);
            return Ok(Value::Scalar(self.widened(&operands, compute)));
        }
        self.uses_warps |= matches!(name, "shuffle" | "ballot" | "warp_barrier");
        let kind = Kind::Helper(name, pointee);
        match ty {
            Some(Type::Primitive(ty)) => Ok(Value::Scalar(self.op(kind, ty, &operands))),
            Some(_) => self.refuse(format!("the intrinsic `{name}` returns only numbers")),
            None => {
                self.effect(kind, &operands);
                Ok(Value::unit())
            }
        }
    }
}
