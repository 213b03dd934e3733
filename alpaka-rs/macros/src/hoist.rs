//! Moves index checks out of a native element loop.
//!
//! A check that is left inside makes the compiler run the last vectors' worth of elements one by one.
//! Where every element reads `x[i]`, one check before the loop fails exactly when one inside would.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprMethodCall, Ident, Pat, parse_quote, parse_quote_spanned};

/// The methods of `Acc` that take a domain first and, last, a closure that they call with nothing but
/// that domain's indices.
const ELEMENT_LOOPS: &[&str] = &["for_each", "for_each_overwriting", "reduce"];

/// Rewrites `acc.for_each(domain, |i, …| …)`, if its closure has checks to hoist.
pub(crate) fn checks(call: &ExprMethodCall) -> Option<Expr> {
    let mut args: Vec<Expr> = call.args.iter().cloned().collect();
    let [domain, between @ .., Expr::Closure(closure)] = &mut args[..] else {
        return None;
    };
    let Pat::Ident(index) = closure.inputs.first()?.clone() else {
        return None;
    };
    let method = &call.method;
    if !ELEMENT_LOOPS.iter().any(|name| method == name) || call.turbofish.is_some() {
        return None;
    }
    let mut scan = Scan {
        index: index.ident,
        bound: Vec::new(),
        views: Vec::new(),
        certain: index.mutability.is_none() && index.by_ref.is_none(),
    };
    for param in closure.inputs.iter_mut().skip(1) {
        scan.visit_pat_mut(param);
    }
    scan.visit_expr_mut(&mut closure.body);
    let (index, views) = (scan.index, scan.views);
    if views.is_empty() {
        return None;
    }
    let body = &closure.body;
    *closure.body = parse_quote!({
        #(unsafe { (&::alpaka::__private::Hoist(&#views)).assume(#index) };)*
        #body
    });
    let held = Ident::new("domain", Span::mixed_site());
    let checks = views.iter().map(|view| -> Expr {
        parse_quote_spanned!(view.span()=> (&::alpaka::__private::Hoist(&#view)).check(&#held))
    });
    let acc = &call.receiver;
    // The other arguments come first, since they could change the views.
    let others =
        (0..between.len()).map(|at| Ident::new(&format!("argument{at}"), Span::mixed_site()));
    let others: Vec<Ident> = others.collect();
    Some(parse_quote!(match (#domain, #(#between,)*) {
        (#held, #(#others,)*) => {
            use ::alpaka::__private::{HoistOther as _, HoistView as _};
            #(#[allow(clippy::needless_borrow)] let () = #checks;)*
            ::alpaka::Acc::#method(#acc, #held, #(#others,)* #closure)
        }
    }))
}

/// Walks a closure's body in the order of evaluation, up to its first branch.
struct Scan {
    index: Ident,
    /// The names that the closure binds, which mean something else outside it.
    bound: Vec<Ident>,
    views: Vec<Expr>,
    /// Whether every element that does not fail gets this far.
    certain: bool,
}

impl Scan {
    /// Whether it is a variable from outside. A field will not do: `Deref` could give another view each time.
    fn is_captured(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(path) if path.path.get_ident().is_some_and(|name| *name != self.index && !self.bound.contains(name)))
    }
}

impl VisitMut for Scan {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.certain &= pattern.ident != self.index;
        self.bound.push(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.visit_expr_mut(&mut init.expr);
        self.certain &= init.diverge.is_none();
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let text = |expr: &Expr| expr.to_token_stream().to_string();
        match expr {
            _ if !self.certain => return,
            Expr::Index(access)
                if self.index == text(&access.index) && self.is_captured(&access.expr) =>
            {
                if !self
                    .views
                    .iter()
                    .any(|seen| text(seen) == text(&access.expr))
                {
                    self.views.push((*access.expr).clone());
                }
                return;
            }
            Expr::If(branch) => self.visit_expr_mut(&mut branch.cond),
            Expr::Match(branch) => self.visit_expr_mut(&mut branch.expr),
            Expr::ForLoop(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Binary(lazy) if matches!(lazy.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.visit_expr_mut(&mut lazy.left);
            }
            Expr::Break(_) | Expr::Closure(_) | Expr::Continue(_) | Expr::Loop(_) => {}
            Expr::Macro(_) | Expr::Return(_) | Expr::While(_) => {}
            _ => return visit_mut::visit_expr_mut(self, expr),
        }
        self.certain = false;
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {
        self.certain = false;
    }
}
