//! Patterns. They hold no probes, so the copy of the body keeps them as they are.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Pat, PatIdent, RangeLimits, Result, Token, UnOp};

use super::expr::NO_ENUMS;
use super::{Recorder, unsupported};
use crate::{is_capitalised, last_name, member_name};

/// The pattern that a part belongs to.
#[derive(Clone, Copy)]
struct Whole {
    /// Where its variables start in the scope.
    first: usize,
    /// Whether it may fail to match, so that a capitalised name in it is a constant.
    refutable: bool,
}

impl Recorder {
    /// Records a pattern that always matches, and brings its variables into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat) -> Result<TokenStream> {
        self.whole(pattern, false)
    }

    /// As [`Self::pattern`], for one that may not match if `refutable`.
    pub(super) fn whole(&mut self, pattern: &Pat, refutable: bool) -> Result<TokenStream> {
        let first = self.scope.len();
        self.subpattern(pattern, Whole { first, refutable })
    }

    fn subpattern(&mut self, pattern: &Pat, whole: Whole) -> Result<TokenStream> {
        Ok(match pattern {
            Pat::Wild(_) => quote!(__P::Any),
            Pat::Paren(inner) => self.subpattern(&inner.pat, whole)?,
            Pat::Type(inner) => self.subpattern(&inner.pat, whole)?,
            Pat::Ident(name) if name.ident == "None" => return unsupported(name, NO_ENUMS),
            Pat::Ident(name) if !whole.refutable || !is_capitalised(&name.ident) => {
                self.binding(name, whole)?
            }
            Pat::Ident(_) | Pat::Lit(_) | Pat::Path(_) => {
                let limit = self.limit("Eq", &syn::parse2(pattern.to_token_stream())?)?;
                quote!(__P::Within(&[#limit]))
            }
            Pat::Range(range) => {
                let below = match range.limits {
                    RangeLimits::Closed(_) => "Le",
                    RangeLimits::HalfOpen(_) => "Lt",
                };
                let start = range.start.iter().map(|start| ("Ge", start));
                let ends = start.chain(range.end.iter().map(|end| (below, end)));
                let limits = ends.map(|(op, end)| self.limit(op, end));
                let limits = limits.collect::<Result<Vec<_>>>()?;
                quote!(__P::Within(&[#(#limits),*]))
            }
            Pat::Reference(inner) => {
                let inner = self.subpattern(&inner.pat, whole)?;
                quote!(__P::Deref(&#inner))
            }
            Pat::Or(or) => {
                let cases = or.cases.iter().map(|case| self.subpattern(case, whole));
                let cases = cases.collect::<Result<Vec<_>>>()?;
                quote!(__P::Or(&[#(#cases),*]))
            }
            Pat::Struct(record) => {
                let names = record.fields.iter().map(|field| member_name(&field.member));
                let fields = record
                    .fields
                    .iter()
                    .map(|field| self.subpattern(&field.pat, whole));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                quote!(__P::Fields(&[#((#names, #fields)),*]))
            }
            Pat::TupleStruct(tuple)
                if matches!(&*last_name(&tuple.path), "Some" | "Ok" | "Err") =>
            {
                return unsupported(pattern, NO_ENUMS);
            }
            Pat::TupleStruct(tuple) => self.members(&tuple.elems, whole)?,
            Pat::Tuple(tuple) => self.members(&tuple.elems, whole)?,
            Pat::Slice(array) => self.members(&array.elems, whole)?,
            _ => return unsupported(pattern, "device code does not support this kind of pattern"),
        })
    }

    fn binding(&mut self, pattern: &PatIdent, whole: Whole) -> Result<TokenStream> {
        let mode = match (pattern.by_ref, pattern.mutability) {
            (Some(_), _) => quote!(Reference),
            (None, Some(_)) => quote!(Mutable),
            (None, None) => quote!(Fixed),
        };
        // The cases of an or-pattern bind the same variables.
        let mut earlier = self.scope[whole.first..].iter().copied();
        let earlier = earlier.find(|id| self.locals[usize::from(*id)] == pattern.ident);
        let id = earlier.unwrap_or_else(|| self.declare(&pattern.ident));
        let inner = match &pattern.subpat {
            Some((_, inner)) => self.subpattern(inner, whole)?,
            None => quote!(__P::Any),
        };
        Ok(quote!(__P::Bind(#id, __s::Binding::#mode, &#inner)))
    }

    fn members(&mut self, list: &Punctuated<Pat, Token![,]>, whole: Whole) -> Result<TokenStream> {
        let (mut front, mut back, mut after_rest) = (Vec::new(), Vec::new(), false);
        for member in list {
            match member {
                Pat::Rest(_) => after_rest = true,
                _ if after_rest => back.push(self.subpattern(member, whole)?),
                _ => front.push(self.subpattern(member, whole)?),
            }
        }
        Ok(quote!(__P::Members(&[#(#front),*], &[#(#back),*])))
    }

    fn limit(&mut self, op: &str, value: &Expr) -> Result<TokenStream> {
        let (sign, magnitude) = match value {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => ("-", &*unary.expr),
            _ => ("", value),
        };
        let number = |digits: &str| format!("{sign}{digits}").parse::<TokenStream>();
        let limit = match magnitude {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(int) => number(int.base10_digits()).map(|int| quote!(Int(#int)))?,
                Lit::Byte(_) | Lit::Bool(_) => quote!(Int(#literal as i128)),
                Lit::Float(float) => {
                    number(float.base10_digits()).map(|float| quote!(Float(#float, #float)))?
                }
                _ => return unsupported(value, "device code has no text; use numbers"),
            },
            _ => {
                let fact = self.fact(quote!(::alpaka::__private::Probe::new().constant(#value)));
                quote!(Constant(#fact))
            }
        };
        let op = format_ident!("{op}");
        Ok(quote!((__s::BinaryOp::#op, __s::Limit::#limit)))
    }
}
