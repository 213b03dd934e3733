//! Routes `x.exp()` and its like, in the native face, to the functions of `alpaka` that vectorise.
//!
//! A macro cannot see a receiver's type, so every such call is renamed. Floats have the new name from a
//! trait. Any other method that device code can call is under `#[device]`, which gives it a twin.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, FnArg, GenericParam, Ident, Signature, parse_quote};

use crate::desugar::target_arms;
use crate::face::is_associated;

const ROUTED: [&str; 6] = ["exp", "ln", "sin", "cos", "sin_cos", "erf"];

fn routed(name: &Ident) -> Option<Ident> {
    let is_routed = ROUTED.iter().any(|routed| name == routed);
    is_routed.then(|| format_ident!("__routed_{name}", span = name.span()))
}

/// Renames the calls in a function's body.
pub(crate) fn route(body: &mut Block) {
    let mut pass = Route { found: false };
    pass.visit_block_mut(body);
    if pass.found {
        let import = parse_quote!(
            #[allow(unused_imports)]
            use ::alpaka::__private::Routed as _;
        );
        body.stmts.insert(0, import);
    }
}

struct Route {
    found: bool,
}

impl VisitMut for Route {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // A host arm is any Rust, whose methods have no twins.
        if target_arms(expr).is_some() {
            return;
        }
        let name = match expr {
            Expr::MethodCall(call) => Some(&mut call.method),
            Expr::Call(call) => match &mut *call.func {
                Expr::Path(path) if is_associated(path) => {
                    path.path.segments.last_mut().map(|last| &mut last.ident)
                }
                _ => None,
            },
            _ => None,
        };
        if let Some(name) = name
            && let Some(new) = routed(name)
        {
            (*name, self.found) = (new, true);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// If calls to this method are renamed, a method of the new name that calls it.
pub(crate) fn twin(method: &Signature, in_trait: bool) -> Option<TokenStream> {
    let mut twin = method.clone();
    twin.ident = routed(&method.ident)?;
    twin.constness = None;
    if in_trait {
        let bounds = twin.generics.make_where_clause();
        bounds.predicates.push(parse_quote!(Self: Sized));
    }
    let arguments = twin.inputs.iter_mut().enumerate();
    let arguments: Vec<TokenStream> = arguments
        .map(|(position, param)| match param {
            FnArg::Receiver(receiver) => {
                let name = receiver.self_token;
                quote!(#name)
            }
            FnArg::Typed(param) => {
                let name = format_ident!("argument{position}");
                *param.pat = parse_quote!(#name);
                quote!(#name)
            }
        })
        .collect();
    let generics = method.generics.params.iter();
    let generics = generics.filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    let (name, unsafety) = (&method.ident, &method.safety);
    Some(quote!(#twin { #unsafety { Self::#name::<#(#generics),*>(#(#arguments),*) } }))
}
