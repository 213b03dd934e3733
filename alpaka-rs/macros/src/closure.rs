//! `closure!`: a closure and the variables that it captures, as a kernel's argument.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Ident, Lifetime, Pat, Result, ReturnType, Signature};
use syn::{Type, parse_quote};

use crate::desugar::{arguments, desugar};
use crate::face::Source;
use crate::{is_capitalised, native};

pub(crate) fn expand(closure: ExprClosure) -> Result<TokenStream> {
    let mut whole: Block = parse_quote!({ #closure });
    desugar(&mut whole)?;
    let mut captures = Captures::default();
    captures.visit_block_mut(&mut whole);
    // Nested pairs are elements at any length.
    let nest = |tail, name: &Ident| quote!((#name, #tail));
    let captured = captures.found.iter().fold(quote!(()), nest);

    let (patterns, types): (Vec<Pat>, Vec<Type>) = closure.inputs.iter().map(typed).unzip();
    let (pattern, input) = match (&patterns[..], &types[..]) {
        ([pattern], [ty]) => (pattern.to_token_stream(), ty.to_token_stream()),
        _ => (quote!((#(#patterns),*)), quote!((#(#types),*))),
    };
    let output = match &closure.output {
        ReturnType::Default => quote!(_),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let signature: Signature = parse_quote!(fn closure(#captured: _, #pattern: #input) -> #output);
    let body = &closure.body;
    let mut body: Block = parse_quote!({ #body });
    desugar(&mut body)?;
    let source = Source {
        attrs: &[],
        signature: &signature,
        raw: false,
        is_free: false,
    };
    let builder = source.builder(&body, &quote!(__arguments.value()))?;
    native::prepare(&mut Vec::new(), &signature, &mut body);

    let ty = quote!(::alpaka::__private::Closure::<#input, #output, _, _, _>);
    let label = Lifetime::new("'closure", Span::mixed_site());
    Ok(quote!(#label: {
        let __input = ::alpaka::__private::Probe::new();
        if false {
            break #label #ty::expected(__input);
        }
        #[allow(unused_braces, clippy::double_parens)]
        #ty::new(
            __input,
            #captured,
            #[inline(always)]
            |#captured, #pattern| #body,
            #[allow(warnings, clippy::all)]
            |__captured, __input| {
                let __arguments = ::alpaka::__private::Probe::of(&(__captured, __input));
                let __builder = move || #builder;
                unsafe { ::alpaka::__private::face(__builder) }
            },
            unsafe { ::alpaka::__private::SameBody::promised() },
        )
    }))
}

/// A closure's parameter and its type, which may be left to inference.
fn typed(param: &Pat) -> (Pat, Type) {
    match param {
        Pat::Type(param) => ((*param.pat).clone(), (*param.ty).clone()),
        _ => (param.clone(), parse_quote!(_)),
    }
}

/// Finds the variables that a closure uses and does not declare.
#[derive(Default)]
struct Captures {
    in_scope: Vec<Ident>,
    found: Vec<Ident>,
}

impl Captures {
    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let depth = self.in_scope.len();
        inside(self);
        self.in_scope.truncate(depth);
    }

    fn uses(&mut self, name: Ident) {
        if !is_capitalised(&name) && !self.in_scope.contains(&name) && !self.found.contains(&name) {
            self.found.push(name);
        }
    }

    /// The names in a format string's placeholders.
    fn uses_in_text(&mut self, format: &syn::LitStr) {
        for piece in format.value().replace("{{", "").split('{').skip(1) {
            let name = piece.split([':', '}']).next().unwrap_or_default();
            if let Ok(mut name) = syn::parse_str::<Ident>(name) {
                name.set_span(format.span());
                self.uses(name);
            }
        }
    }
}

impl VisitMut for Captures {
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.in_scope.push(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| visit_mut::visit_arm_mut(this, arm));
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.scoped(|this| {
            // Backwards, so that a named argument is known before the text that names it.
            for mut argument in arguments(call).unwrap_or_default().into_iter().rev() {
                match &mut argument {
                    Expr::Lit(syn::ExprLit {
                        lit: syn::Lit::Str(text),
                        ..
                    }) => this.uses_in_text(text),
                    Expr::Assign(named) => {
                        this.visit_expr_mut(&mut named.right);
                        this.in_scope
                            .extend(syn::parse2::<Ident>(named.left.to_token_stream()));
                    }
                    other => this.visit_expr_mut(other),
                }
            }
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(path) => {
                if let Some(name) = path.path.get_ident() {
                    self.uses(name.clone());
                }
            }
            // What is called by name is a function, or a closure that is declared inside.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args
                    .iter_mut()
                    .for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::ForLoop(repeat) => self.scoped(|this| {
                this.visit_expr_mut(&mut repeat.expr);
                this.visit_pat_mut(&mut repeat.pat);
                this.visit_block_mut(&mut repeat.body);
            }),
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.visit_pat_mut(&mut test.pat);
            }
            Expr::Closure(_) | Expr::If(_) | Expr::While(_) => {
                self.scoped(|this| visit_mut::visit_expr_mut(this, expr));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
