//! The macros that device code may call, once it is desugared.

use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Expr, ExprCall, GenericArgument, Ident, Lit, Macro, PathArguments, Result};

use super::call::NO_HEAP;
use super::{Both, Recorder, line, unsupported};
use crate::desugar::arguments;
use crate::last_name;

impl Recorder {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<Both> {
        match last_name(&call.path).as_str() {
            "panic" => self.failure(call),
            "intrinsic" => self.intrinsic(&call.parse_body()?),
            "dbg" => {
                let values = arguments(call)?;
                self.expr(&syn::parse_quote!((#(#values),*)))
            }
            "print" | "println" | "eprint" | "eprintln" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => self.expr(&syn::parse_quote!(())),
            "vec" | "format" => unsupported(call, NO_HEAP),
            _ => unsupported(
                &call.path,
                "device code cannot see into this macro; call a `#[device]` function instead, or write the macro around the whole function",
            ),
        }
    }

    pub(super) fn require_raw(&self, node: &impl ToTokens) -> Result<()> {
        if self.raw {
            return Ok(());
        }
        let message =
            "this belongs to the unsafe tier: write `#[device(unsafe)]` or `#[kernel(unsafe)]`";
        unsupported(node, message)
    }

    /// `intrinsic!(name::<Types>(values))`, which has whatever type its place needs.
    fn intrinsic(&mut self, call: &ExprCall) -> Result<Both> {
        self.require_raw(call)?;
        let Expr::Path(path) = &*call.func else {
            return unsupported(call, "expected an intrinsic's name");
        };
        let mut types = Vec::new();
        if let Some(PathArguments::AngleBracketed(list)) =
            path.path.segments.last().map(|last| &last.arguments)
        {
            let layout =
                |ty: &GenericArgument| quote!(::alpaka::__private::Probe::<#ty>::new().layout());
            types.extend(list.args.iter().map(|ty| self.fact(layout(ty))));
        }
        let (name, (asts, typed)) = (last_name(&path.path), self.list(&call.args)?);
        Ok(Both {
            ast: quote!(__E::Intrinsic(#name, &[#(#types),*], &[#(#asts),*])),
            typed: quote!(({ #(let _ = &#typed;)* ::alpaka::__private::any() })),
        })
    }

    /// Splits a `panic!` message at its placeholders.
    fn failure(&mut self, call: &Macro) -> Result<Both> {
        let args = arguments(call)?;
        let Some((
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(format),
                ..
            }),
            args,
        )) = args.split_first()
        else {
            return unsupported(
                call,
                "a message in device code starts with a string literal",
            );
        };
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        let (text, mut piece, mut next) = (format.value(), String::new(), 0..);
        let mut chars = text.chars().peekable();
        while let Some(char) = chars.next() {
            if !matches!(char, '{' | '}') || chars.next_if_eq(&char).is_some() {
                piece.push(char);
                continue;
            }
            let placeholder: String = chars.by_ref().take_while(|char| *char != '}').collect();
            let name = placeholder.split(':').next().unwrap_or_default().trim();
            let position = name
                .parse()
                .ok()
                .or_else(|| name.is_empty().then(|| next.next())?);
            let named = args.iter().find_map(|arg| match arg {
                Expr::Assign(pair) if pair.left.to_token_stream().to_string() == name => {
                    Some(&*pair.right)
                }
                _ => None,
            });
            let value = match (position.and_then(|at| args.get(at)).or(named), position) {
                (Some(value), _) => value.clone(),
                (None, None) => {
                    let mut name = Ident::parse_any.parse_str(name)?;
                    name.set_span(format.span());
                    syn::parse_quote!(#name)
                }
                (None, Some(_)) => return unsupported(format, "this message lacks an argument"),
            };
            pieces.push(std::mem::take(&mut piece));
            values.push(value);
        }
        let ((asts, typed), line) = (self.list(&values)?, line(&call.path));
        Ok(Both {
            ast: quote!(__E::Fail(&[#(#pieces,)* #piece], &[#(#asts),*], #line)),
            typed: quote!(({ #(let _ = &#typed;)* ::alpaka::__private::diverge() })),
        })
    }
}
