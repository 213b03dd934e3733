//! The native face: the user's Rust, with what keeps it fast.

use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, FnArg, Ident, Pat, Signature, Type};
use syn::{parse_quote, parse_quote_spanned};

use crate::{desugar, hoist, last_name, maths, overwrite};

/// Prepares a function, whose body is desugared, to be inlined into each SIMD level's task.
pub(crate) fn prepare(attrs: &mut Vec<Attribute>, signature: &Signature, body: &mut Block) {
    attrs.retain(|attr| !attr.path().is_ident("inline"));
    attrs.push(parse_quote!(#[inline(always)]));
    maths::route(body);
    let acc = signature.inputs.iter().find_map(acc_name);
    Native { acc }.visit_block_mut(body);
}

/// Whether a type is `&Acc`.
pub(crate) fn is_acc(ty: &Type) -> bool {
    let Type::Reference(reference) = ty else {
        return false;
    };
    matches!(&*reference.elem, Type::Path(path) if last_name(&path.path) == "Acc")
}

fn acc_name(param: &FnArg) -> Option<Ident> {
    match param {
        FnArg::Typed(param) if is_acc(&param.ty) => match &*param.pat {
            Pat::Ident(name) => Some(name.ident.clone()),
            _ => None,
        },
        _ => None,
    }
}

struct Native {
    /// The parameter of type `&Acc`.
    acc: Option<Ident>,
}

impl Native {
    fn is_acc(&self, expr: &Expr) -> bool {
        matches!((expr, &self.acc), (Expr::Path(path), Some(acc)) if path.path.is_ident(acc))
    }
}

impl VisitMut for Native {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Some((host, _)) = desugar::target_arms(expr) {
            *expr = host;
        }
        if let Expr::MethodCall(call) = expr
            && self.is_acc(&call.receiver)
        {
            // Behind a reference, a view might change with every store, and no loop would vectorise.
            for arg in &mut call.args {
                if let Expr::Closure(closure) = arg {
                    closure.capture = Some(syn::Token![move](closure.inputs_begin.span));
                }
            }
            overwrite::mark(call);
            if let Some(hoisted) = hoist::checks(call) {
                *expr = hoisted;
            }
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Closure(closure) => {
                closure.attrs.retain(|attr| !attr.path().is_ident("inline"));
                // An argument is the only place where a closure may carry an attribute.
                *expr = parse_quote!(::core::convert::identity(#[inline(always)] #closure));
            }
            Expr::Call(call) => call.args.iter_mut().for_each(unwrap_closure),
            Expr::MethodCall(call) => call.args.iter_mut().for_each(unwrap_closure),
            Expr::Macro(call) if call.mac.path.is_ident("panic") => {
                // By value and out of line, so that the values stay in registers until then.
                let message = &call.mac.tokens;
                let text: Expr = parse_quote!(move || ::std::format!(#message));
                *expr = parse_quote_spanned!(call.span()=> ::alpaka::__private::fail(#text));
            }
            _ => {}
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Hands a closure straight to the callee, from whose signature it takes its parameters' types.
fn unwrap_closure(arg: &mut Expr) {
    if let Expr::Call(call) = arg
        && matches!(&*call.func, Expr::Path(path) if last_name(&path.path) == "identity")
        && let Some(closure @ Expr::Closure(_)) = call.args.first()
    {
        *arg = closure.clone();
    }
}
