//! Values and operators.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprIndex, ExprStruct, Ident, Lit, RangeLimits, Result, UnOp};

use super::{Both, Recorder, line, optional, self_name, unsupported};
use crate::{desugar, is_capitalised, last_name, member_name};

/// Functions without arguments that are evaluated on the host, as constants are.
const CONSTANT_CALLS: &str = "size_of align_of default zero one i nan infinity neg_infinity neg_zero \
                              epsilon min_value max_value min_positive_value";

pub(super) const NO_ENUMS: &str =
    "device code has no enums, `Option` or `Result`; use an integer or a `bool`";

impl Recorder {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Both> {
        match expr {
            Expr::Path(path) => self.at = Some(path.span()),
            Expr::Lit(literal) => self.at = Some(literal.lit.span()),
            _ => {}
        }
        if self.is_constant(expr) {
            let span = expr.span();
            let (fact, probe) = self.probe(|probe| quote_spanned!(span=> #probe.constant(#expr)));
            let (ast, typed) = (quote!(__E::Constant(#fact)), quote!(#probe.typed(#expr)));
            return Ok(Both { ast, typed });
        }
        if let Some((_, device)) = desugar::target_arms(expr) {
            self.require_raw(expr)?;
            return self.expr(&device);
        }
        let (ast, typed) = match expr {
            Expr::Group(inner) => return self.expr(&inner.expr),
            Expr::Paren(inner) => return self.expr(&inner.expr),
            Expr::Lit(literal) => match &literal.lit {
                Lit::Bool(value) => (quote!(__E::Bool(#value)), quote!(#value)),
                _ => return unsupported(expr, "device code has no text; use numbers"),
            },
            Expr::Path(path) => {
                let name = match path.path.get_ident() {
                    Some(name) if name == "self" => self_name(),
                    Some(name) if name != "None" => name.clone(),
                    _ => return unsupported(expr, NO_ENUMS),
                };
                let Some(id) = self.variable(&name) else {
                    return unsupported(expr, "there is no `self` here");
                };
                (quote!(__E::Local(#id)), quote!(#name))
            }
            Expr::Unary(unary) => {
                let Both { ast, typed } = self.expr(&unary.expr)?;
                self.unary(&unary.op, ast, typed)
            }
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Assign(assign) => {
                let (place, value) = (self.place(&assign.left)?, self.expr(&assign.right)?);
                let (a, b, line) = (place.ast, value.ast, line(&assign.eq_token));
                let (place, value) = (place.typed, value.typed);
                (
                    quote!(__E::Assign(&#a, &#b, #line)),
                    quote!((#place = #value)),
                )
            }
            Expr::Reference(borrow) => {
                let (word, mutable) = (borrow.mutability, borrow.mutability.is_some());
                let Both { ast, typed } = match mutable {
                    true => self.place(&borrow.expr)?,
                    false => self.expr(&borrow.expr)?,
                };
                (
                    quote!(__E::Borrow(#mutable, &#ast)),
                    quote!((&#word #typed)),
                )
            }
            Expr::Field(field) => return Ok(project(self.expr(&field.base)?, &field.member)),
            Expr::Index(index) => return self.index(index, "Index"),
            Expr::Cast(cast) => {
                let (Both { ast, typed }, ty) = (self.expr(&cast.expr)?, &cast.ty);
                let (fact, probe) = self.probe(|probe| quote_spanned!(ty.span()=> #probe.layout()));
                (
                    quote!(__E::Cast(&#ast, #fact)),
                    quote!(#probe.typed(#typed as #ty)),
                )
            }
            Expr::Tuple(tuple) => {
                let (asts, typed) = self.list(&tuple.elems)?;
                (positional(&asts), quote!((#(#typed,)*)))
            }
            Expr::Array(array) => {
                let (asts, typed) = self.list(&array.elems)?;
                (quote!(__E::Array(&[#(#asts),*])), quote!([#(#typed),*]))
            }
            Expr::Repeat(repeat) => {
                let (Both { ast, typed }, len) = (self.expr(&repeat.expr)?, &repeat.len);
                let (fact, probe) = self.probe(|probe| quote!(#probe.length()));
                let typed = quote!(#probe.typed([#typed; #len]));
                (quote!(__E::Repeat(&#ast, #fact)), typed)
            }
            Expr::Range(range) => {
                let (Some(start), Some(end)) = (&range.start, &range.end) else {
                    return unsupported(expr, "a range in device code needs both ends");
                };
                let (start, end, limits) = (self.expr(start)?, self.expr(end)?, range.limits);
                let (a, b, closed) = (start.ast, end.ast, matches!(limits, RangeLimits::Closed(_)));
                let (start, end) = (start.typed, end.typed);
                (
                    quote!(__E::Range(&#a, &#b, #closed)),
                    quote!((#start #limits #end)),
                )
            }
            Expr::Struct(literal) => return self.structure(literal),
            Expr::Call(call) => return self.call(call),
            Expr::MethodCall(call) => return self.method(call),
            Expr::Closure(closure) => return self.closure(closure),
            Expr::Macro(call) => return self.macro_call(&call.mac),
            _ => return self.control(expr),
        };
        Ok(Both { ast, typed })
    }

    /// An expression that is written to.
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Both> {
        match expr {
            Expr::Paren(inner) => self.place(&inner.expr),
            Expr::Index(index) => self.index(index, "IndexMut"),
            Expr::Field(field) => Ok(project(self.place(&field.base)?, &field.member)),
            _ => self.expr(expr),
        }
    }

    pub(super) fn list<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let pair = |expr| self.expr(expr).map(|both| (both.ast, both.typed));
        exprs.into_iter().map(pair).collect()
    }

    /// Whether the host can evaluate `expr` with no variable in scope.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Byte(_)),
            Expr::Path(path) => path.path.get_ident().is_none_or(|name| {
                name != "self" && name != "None" && self.candidates(name).is_empty()
            }),
            Expr::Const(_) => true,
            Expr::Group(inner) => self.is_constant(&inner.expr),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            // A literal takes its type from a cast, which it could not do through a probe.
            Expr::Cast(cast) => {
                !matches!(*cast.ty, syn::Type::Ptr(_)) && self.is_constant(&cast.expr)
            }
            Expr::Unary(unary) => {
                !matches!(unary.op, UnOp::Deref(_)) && self.is_constant(&unary.expr)
            }
            Expr::Call(call) if call.args.is_empty() && self.is_constant(&call.func) => {
                let Expr::Path(syn::ExprPath { path, .. }) = &*call.func else {
                    return false;
                };
                let name = last_name(path);
                CONSTANT_CALLS.split_whitespace().any(|known| known == name)
                    || path.segments.iter().all(|part| is_capitalised(&part.ident))
            }
            _ => false,
        }
    }

    /// A probe for the two operands of `op`, whose fact says how it is overloaded.
    fn overload(&mut self, op: &str) -> (u16, Ident) {
        let op = format_ident!("{op}");
        self.probe(
            |probe| quote!((&&&#probe.operator::<::alpaka::__private::op::#op>()).__overload()),
        )
    }

    fn unary(
        &mut self,
        op: &UnOp,
        ast: TokenStream,
        typed: TokenStream,
    ) -> (TokenStream, TokenStream) {
        match op {
            UnOp::Deref(_) => {
                let (fact, probe) = self.probe(|probe| quote!(#probe.references()));
                (
                    quote!(__E::Deref(&#ast, #fact)),
                    quote!((*#probe.place(&#op #typed))),
                )
            }
            UnOp::Neg(_) => {
                let ((fact, probe), line) = (self.overload("Neg"), line(op));
                (
                    quote!(__E::Neg(&#ast, #fact, #line)),
                    quote!((#op #probe.only(#typed))),
                )
            }
            _ => (quote!(__E::Not(&#ast)), quote!((#op #typed))),
        }
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<Both> {
        let (op, line) = (binary.op, line(&binary.op));
        let symbol = op.to_token_stream().to_string();
        let (name, assigns) = match (operator_name(&symbol), symbol.strip_suffix('=')) {
            (None, Some(plain)) => (operator_name(plain), true),
            (name, _) => (name, false),
        };
        let left = match assigns {
            true => self.place(&binary.left)?,
            false => self.expr(&binary.left)?,
        };
        let right = self.expr(&binary.right)?;
        let (a, b, mut left, mut right) = (left.ast, right.ast, left.typed, right.typed);
        let ast = match (name, op) {
            (None, BinOp::And(_)) => quote!(__E::If(&#a, &#b, __O::Some(&__E::Bool(false)), #line)),
            (None, _) => quote!(__E::If(&#a, &__E::Bool(true), __O::Some(&#b), #line)),
            (Some(name), _) => {
                let mut overload = quote!(__O::None);
                if matches!(name, "Add" | "Sub" | "Mul" | "Div") {
                    let suffix = if assigns { "Assign" } else { "" };
                    let (fact, probe) = self.overload(&format!("{name}{suffix}"));
                    overload = quote!(__O::Some(#fact));
                    (left, right) = (quote!((*#probe.left(&#left))), quote!(#probe.right(#right)));
                }
                let kind = format_ident!("{}", if assigns { "Update" } else { "Binary" });
                let name = format_ident!("{name}");
                quote!(__E::#kind(__s::BinaryOp::#name, &#a, &#b, #overload, #line))
            }
        };
        let typed = quote!((#left #op #right));
        Ok(Both { ast, typed })
    }

    fn index(&mut self, access: &ExprIndex, op: &str) -> Result<Both> {
        if let Expr::Range(_) = &*access.index {
            let message = "device code has no slices; index one element, or take a sub-view";
            return unsupported(&access.index, message);
        }
        let base = match op {
            "Index" => self.expr(&access.expr)?,
            _ => self.place(&access.expr)?,
        };
        let (index, (fact, probe)) = (self.expr(&access.index)?, self.overload(op));
        let (a, b, line) = (base.ast, index.ast, line(&access.index));
        let (base, index) = (base.typed, index.typed);
        Ok(Both {
            ast: quote!(__E::Index(&#a, &#b, #fact, #line)),
            typed: quote_spanned!(access.span()=> (*#probe.left(&#base))[#probe.right(#index)]),
        })
    }

    fn structure(&mut self, literal: &ExprStruct) -> Result<Both> {
        let (asts, typed) = self.list(literal.fields.iter().map(|field| &field.expr))?;
        let members: Vec<_> = literal.fields.iter().map(|field| &field.member).collect();
        let names = members.iter().map(|member| member_name(member));
        let rest = literal
            .rest
            .as_ref()
            .map(|rest| self.expr(rest))
            .transpose()?;
        let (base, path) = (optional(rest.as_ref()), &literal.path);
        let rest = rest.map(|Both { typed, .. }| quote!(..#typed));
        Ok(Both {
            ast: quote!(__E::Record(&[#((#names, #asts)),*], #base)),
            typed: not_an_enum(path, quote!(#path { #(#members: #typed,)* #rest })),
        })
    }
}

fn project(Both { ast, typed }: Both, member: &syn::Member) -> Both {
    let name = member_name(member);
    Both {
        ast: quote!(__E::Field(&#ast, #name)),
        typed: quote!((#typed).#member),
    }
}

/// A tuple, or a tuple struct, in the syntax tree.
pub(super) fn positional(asts: &[TokenStream]) -> TokenStream {
    let names = (0..asts.len()).map(|position| position.to_string());
    quote!(__E::Record(&[#((#names, #asts)),*], __O::None))
}

/// Wraps a constructor so that it compiles only if `path` is its type's one variant.
pub(super) fn not_an_enum(path: &syn::Path, value: TokenStream) -> TokenStream {
    quote_spanned!(path.span()=> ({
        let device_code_has_no_enums @ #path { .. } = (#value);
        device_code_has_no_enums
    }))
}

fn operator_name(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "+" => "Add",
        "-" => "Sub",
        "*" => "Mul",
        "/" => "Div",
        "%" => "Rem",
        "&" => "BitAnd",
        "|" => "BitOr",
        "^" => "BitXor",
        "<<" => "Shl",
        ">>" => "Shr",
        "==" => "Eq",
        "!=" => "Ne",
        "<" => "Lt",
        "<=" => "Le",
        ">" => "Gt",
        ">=" => "Ge",
        _ => return None,
    })
}
