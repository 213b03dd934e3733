//! Rewrites `std`'s macros into plain syntax, so that both faces see the same program.
//!
//! Every way to panic becomes `panic!("text", values…)`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, ExprMacro, Ident, Macro, Pat, Result, Stmt, Token};
use syn::{parse_quote, parse_quote_spanned};

use crate::last_name;

pub(crate) fn desugar(body: &mut Block) -> Result<()> {
    let mut pass = Desugar(Ok(()));
    pass.visit_block_mut(body);
    pass.0
}

/// A macro's comma-separated arguments.
pub(crate) fn arguments(call: &Macro) -> Result<Vec<Expr>> {
    let list = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    Ok(list.into_iter().collect())
}

struct Desugar(Result<()>);

impl VisitMut for Desugar {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(call) = statement {
            let (attrs, mac) = (call.attrs.clone(), call.mac.clone());
            *statement = Stmt::Expr(Expr::Macro(ExprMacro { attrs, mac }), call.semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(call) = expr {
            match rewrite(&call.mac) {
                Ok(Some(plain)) => *expr = plain,
                Ok(None) => {}
                Err(error) => self.0 = Err(error),
            }
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_attribute_mut(&mut self, attr: &mut syn::Attribute) {
        if attr.path().is_ident("cfg") {
            let message = "device code has no `#[cfg]` inside a body; write `if const { cfg!(…) }`";
            self.0 = Err(Error::new_spanned(attr, message));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn rewrite(call: &Macro) -> Result<Option<Expr>> {
    let span = call.path.span();
    let name = last_name(&call.path);
    // The message that the user gave after `skip` arguments, or else `default`.
    let message = |args: &[Expr], skip: usize, default: TokenStream| {
        let given = args.get(skip..).ok_or_else(|| {
            Error::new(span, format!("`{name}!` takes at least {skip} arguments"))
        })?;
        let text = match given {
            [] => default,
            given => quote!(#(#given),*),
        };
        Result::<Expr>::Ok(parse_quote_spanned!(span=> panic!(#text)))
    };
    let source = |expr: &Expr| {
        let text = expr.to_token_stream().to_string();
        text.replace('{', "{{").replace('}', "}}")
    };
    Ok(Some(match name.as_str() {
        "panic" | "unreachable" | "todo" | "unimplemented" => {
            let text = format!("reached `{name}!`");
            message(&arguments(call)?, 0, quote!(#text))?
        }
        "assert" => {
            let args = arguments(call)?;
            let text = args.first().map(source).unwrap_or_default();
            let text = format!("assertion failed: {text}");
            let (fail, condition) = (message(&args, 1, quote!(#text))?, &args[0]);
            parse_quote!(match #condition { true => {} false => #fail })
        }
        "assert_eq" | "assert_ne" => {
            let args = arguments(call)?;
            let [left, right] = ["left", "right"].map(|name| Ident::new(name, Span::mixed_site()));
            let op = match name.as_str() {
                "assert_eq" => quote!(==),
                _ => quote!(!=),
            };
            let sides: Vec<String> = args.iter().take(2).map(source).collect();
            let text = sides.join(&format!(" {op} "));
            let text = format!("assertion failed: {text}, with {{:?}} and {{:?}}");
            let fail = message(&args, 2, quote!(#text, #left, #right))?;
            let (a, b) = (&args[0], &args[1]);
            parse_quote!(match (#a, #b) { (#left, #right) => if #left #op #right {} else { #fail } })
        }
        "matches" => {
            let parse = |input: ParseStream| {
                let value: Expr = input.parse()?;
                input.parse::<Token![,]>()?;
                let pattern = Pat::parse_multi_with_leading_vert(input)?;
                let guard = match input.parse::<Option<Token![if]>>()? {
                    Some(word) => Some(input.parse::<Expr>().map(|test| quote!(#word #test))?),
                    None => None,
                };
                input.parse::<Option<Token![,]>>()?;
                Ok(parse_quote!((match #value { #pattern #guard => true, _ => false })))
            };
            parse.parse2(call.tokens.clone())?
        }
        _ => return Ok(None),
    }))
}

/// The two arms of `if on_host!() { … } else { … }`, if `expr` is that.
pub(crate) fn target_arms(expr: &Expr) -> Option<(Expr, Expr)> {
    let Expr::If(branch) = expr else { return None };
    let Expr::Macro(test) = &*branch.cond else {
        return None;
    };
    let host = &branch.then_branch;
    test.mac.path.is_ident("on_host").then(|| {
        let device = branch.else_branch.as_ref();
        let device = device.map_or_else(|| parse_quote!({}), |(_, arm)| (**arm).clone());
        (parse_quote!(#host), device)
    })
}
