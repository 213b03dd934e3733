//! Blocks, branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Block, Expr, ExprForLoop, ExprIf, ExprMatch, Item, Label, Lifetime, Local, Result, Stmt,
};

use super::expr::NO_ENUMS;
use super::{Both, Recorder, Target, TargetKind, line, optional, unsupported};

impl Recorder {
    pub(super) fn control(&mut self, expr: &Expr) -> Result<Both> {
        let (ast, typed) = match expr {
            Expr::Block(block) if block.label.is_some() => {
                let label = &block.label;
                let (id, Both { ast, typed }) =
                    self.target(TargetKind::Block, label, |this| this.block(&block.block))?;
                (quote!(__E::Labelled(#id, &#ast)), quote!((#label #typed)))
            }
            Expr::Block(block) => {
                let Both { ast, typed } = self.block(&block.block)?;
                (ast, quote!((#typed)))
            }
            Expr::Unsafe(block) => {
                let Both { ast, typed } = self.block(&block.block)?;
                (ast, quote!((unsafe #typed)))
            }
            Expr::If(branch) => return self.branch(branch),
            Expr::Match(branch) => return self.arms(branch),
            Expr::Loop(repeat) => return self.repeat(&repeat.label, &repeat.body),
            Expr::While(repeat) => {
                let (test, body) = (&repeat.cond, &repeat.body);
                let body = syn::parse_quote!({ if #test #body else { break } });
                return self.repeat(&repeat.label, &body);
            }
            Expr::ForLoop(repeat) => return self.for_loop(repeat),
            Expr::Break(jump) => {
                let (label, id) = (&jump.label, self.find_loop(expr, &jump.label)?);
                self.leave(id, quote!(break #label), jump.expr.as_deref())?
            }
            Expr::Continue(jump) => {
                let id = self.find_loop(expr, &jump.label)?;
                (quote!(__E::Continue(#id)), quote!((#jump)))
            }
            Expr::Return(jump) => {
                let body = self.targets.iter().rfind(|to| to.kind == TargetKind::Body);
                let id = body.map_or(0, |body| body.id);
                self.leave(id, quote!(return), jump.expr.as_deref())?
            }
            Expr::Infer(_) => (quote!(__E::Record(&[], __O::None)), quote!(_)),
            Expr::Try(_) => return unsupported(expr, NO_ENUMS),
            Expr::Let(_) => {
                return unsupported(expr, "device code has no `let` chains; nest the `if`s");
            }
            _ => return unsupported(expr, "device code does not support this kind of expression"),
        };
        Ok(Both { ast, typed })
    }

    /// The body of a function or a closure, which `return` leaves.
    pub(super) fn returning(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<Both>,
    ) -> Result<Both> {
        let (id, Both { ast, typed }) = self.target(TargetKind::Body, &None, body)?;
        let ast = quote!(__E::Labelled(#id, &#ast));
        Ok(Both { ast, typed })
    }

    fn target(
        &mut self,
        kind: TargetKind,
        label: &Option<Label>,
        inside: impl FnOnce(&mut Self) -> Result<Both>,
    ) -> Result<(u16, Both)> {
        let (id, name) = (self.labels, label.as_ref().map(|label| label.name.clone()));
        self.labels += 1;
        self.targets.push(Target { id, name, kind });
        let inside = inside(self);
        self.targets.pop();
        Ok((id, inside?))
    }

    fn find_loop(&self, jump: &Expr, label: &Option<Lifetime>) -> Result<u16> {
        let found = self.targets.iter().rfind(|target| match label {
            Some(_) => target.name == *label,
            None => target.kind == TargetKind::Loop,
        });
        let message = "there is no such loop here; `return` ends the work on one element";
        found.map_or_else(|| unsupported(jump, message), |target| Ok(target.id))
    }

    fn leave(
        &mut self,
        id: u16,
        jump: TokenStream,
        value: Option<&Expr>,
    ) -> Result<(TokenStream, TokenStream)> {
        let value = value.map(|value| self.expr(value)).transpose()?;
        let (ast, typed) = (optional(value.as_ref()), value.map(|value| value.typed));
        Ok((quote!(__E::Break(#id, #ast)), quote!((#jump #typed))))
    }

    pub(super) fn block(&mut self, block: &Block) -> Result<Both> {
        self.scoped(|this| {
            let (mut asts, mut typed, mut tail) = (Vec::new(), Vec::new(), None);
            for (position, statement) in block.stmts.iter().enumerate() {
                let both = match statement {
                    Stmt::Expr(expr, None) if position + 1 == block.stmts.len() => {
                        tail = Some(this.expr(expr)?);
                        break;
                    }
                    Stmt::Expr(expr, _) => this.expr(expr)?,
                    Stmt::Local(local) => this.declaration(local)?,
                    Stmt::Macro(call) => this.macro_call(&call.mac)?,
                    Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                        this.items.push(item.clone());
                        continue;
                    }
                    Stmt::Item(item) => {
                        let message = "only `const` and `use` items fit inside device code; move this one out, with `#[device]` if it is a function";
                        return unsupported(item, message);
                    }
                };
                asts.push(both.ast);
                typed.push(both.typed);
            }
            let (value, tail) = (optional(tail.as_ref()), tail.map(|tail| tail.typed));
            Ok(Both {
                ast: quote!(__E::Block(&[#(#asts),*], #value)),
                typed: quote!({ #(#typed;)* #tail }),
            })
        })
    }

    fn declaration(&mut self, local: &Local) -> Result<Both> {
        let init = local.init.as_ref();
        let value = init.map(|init| self.expr(&init.expr)).transpose()?;
        let otherwise = init.and_then(|init| init.diverge.as_ref());
        let otherwise = otherwise.map(|(_, body)| self.expr(body)).transpose()?;
        let (pattern, original) = (self.whole(&local.pat, otherwise.is_some())?, &local.pat);
        Ok(match (value, otherwise) {
            (Some(Both { ast, typed }), Some(otherwise)) => {
                let (leave, otherwise, line) = (otherwise.ast, otherwise.typed, line(local));
                let arms = quote!((#pattern, __O::None, __E::Block(&[], __O::None)), (__P::Any, __O::None, #leave));
                Both {
                    ast: quote!(__E::Match(&#ast, &[#arms], #line)),
                    typed: quote!(let #original = #typed else { #otherwise }),
                }
            }
            (value, _) => {
                let ast = optional(value.as_ref());
                let value = value.map(|Both { typed, .. }| quote!(= #typed));
                Both {
                    ast: quote!(__E::Let(#pattern, #ast)),
                    typed: quote!(let #original #value),
                }
            }
        })
    }

    fn branch(&mut self, branch: &ExprIf) -> Result<Both> {
        let otherwise = branch.else_branch.as_ref().map(|(_, arm)| &**arm);
        if let Expr::Let(test) = &*branch.cond {
            let (value, pattern, then) = (&test.expr, &test.pat, &branch.then_branch);
            let arms = syn::parse_quote!(match (#value) { #pattern => #then, _ => { #otherwise } });
            return self.arms(&arms);
        }
        let (test, then) = (self.expr(&branch.cond)?, self.block(&branch.then_branch)?);
        let otherwise = otherwise.map(|arm| self.expr(arm)).transpose()?;
        let (a, b, c) = (test.ast, then.ast, optional(otherwise.as_ref()));
        let otherwise = otherwise.map(|Both { typed, .. }| quote!(else { #typed }));
        let (test, then, line) = (test.typed, then.typed, line(&branch.if_token));
        Ok(Both {
            ast: quote!(__E::If(&#a, &#b, #c, #line)),
            typed: quote!((if (#test) #then #otherwise)),
        })
    }

    fn arms(&mut self, branch: &ExprMatch) -> Result<Both> {
        let Both { ast, typed } = self.expr(&branch.expr)?;
        let arm = |arm: &syn::Arm| {
            self.scoped(|this| {
                let (original, guard) = match &arm.pat {
                    syn::Pat::Guard(guarded) => {
                        (&*guarded.pat, Some((guarded.if_token, &guarded.guard)))
                    }
                    plain => (plain, None),
                };
                let pattern = this.whole(original, true)?;
                let (test, guard) = match guard {
                    Some((word, test)) => {
                        let Both { ast, typed } = this.expr(test)?;
                        (quote!(__O::Some(#ast)), quote!(#word #typed))
                    }
                    None => (quote!(__O::None), quote!()),
                };
                let Both { ast, typed } = this.expr(&arm.body)?;
                Ok((
                    quote!((#pattern, #test, #ast)),
                    quote!(#original #guard => #typed),
                ))
            })
        };
        let (asts, arms): (Vec<_>, Vec<_>) = branch.arms.iter().map(arm).collect::<Result<_>>()?;
        let line = line(&branch.expr);
        Ok(Both {
            ast: quote!(__E::Match(&#ast, &[#(#asts),*], #line)),
            typed: quote!((match (#typed) { #(#arms,)* })),
        })
    }

    fn repeat(&mut self, label: &Option<Label>, body: &Block) -> Result<Both> {
        let (id, Both { ast, typed }) =
            self.target(TargetKind::Loop, label, |this| this.block(body))?;
        Ok(Both {
            ast: quote!(__E::Loop(#id, &#ast)),
            typed: quote!((#label loop #typed)),
        })
    }

    fn for_loop(&mut self, repeat: &ExprForLoop) -> Result<Both> {
        let Both {
            ast: items,
            typed: iterator,
        } = self.sequence(&repeat.expr)?;
        self.scoped(|this| {
            let (pattern, original, label) =
                (this.pattern(&repeat.pat)?, &repeat.pat, &repeat.label);
            let (id, Both { ast, typed }) =
                this.target(TargetKind::Loop, label, |this| this.block(&repeat.body))?;
            let line = line(&repeat.for_token);
            Ok(Both {
                ast: quote!(__E::For(#id, #pattern, &#items, &#ast, #line)),
                typed: quote!((#label for #original in (#iterator) #typed)),
            })
        })
    }

    /// The head of a `for` loop.
    fn sequence(&mut self, expr: &Expr) -> Result<Both> {
        let plain = |Both { ast, typed }| Both {
            ast: quote!(__s::Sequence::Of(#ast)),
            typed,
        };
        let call = match expr {
            Expr::Paren(inner) => return self.sequence(&inner.expr),
            Expr::MethodCall(call) => call,
            _ => return self.expr(expr).map(plain),
        };
        let (method, source) = (&call.method, &call.receiver);
        let adaptor = match method.to_string().as_str() {
            name @ ("iter" | "iter_mut") => {
                let (Both { ast, typed }, mutable) = (self.expr(source)?, name == "iter_mut");
                let (ast, typed) = (
                    quote!(__E::Borrow(#mutable, &#ast)),
                    quote!((#typed).#method()),
                );
                return Ok(plain(Both { ast, typed }));
            }
            "into_iter" => None,
            "rev" => Some("Rev"),
            "copied" | "cloned" => Some("Copied"),
            "enumerate" => Some("Enumerate"),
            "step_by" => Some("StepBy"),
            "zip" => Some("Zip"),
            _ => return self.expr(expr).map(plain),
        };
        let Both { mut ast, typed } = self.sequence(source)?;
        let (argument, typed_argument) = match (adaptor, call.args.first()) {
            (Some("Zip"), Some(other)) => {
                let Both { ast, typed } = self.sequence(other)?;
                (quote!(&#ast), typed)
            }
            (_, Some(step)) => self.expr(step).map(|step| (step.ast, step.typed))?,
            (_, None) => (quote!(), quote!()),
        };
        if let Some(adaptor) = adaptor.map(|name| format_ident!("{name}")) {
            ast = quote!(__s::Sequence::#adaptor(&#ast, #argument));
        }
        let typed = quote!((#typed).#method(#typed_argument));
        Ok(Both { ast, typed })
    }
}
