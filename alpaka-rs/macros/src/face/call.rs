//! Calls and closures.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, PathArguments, Result};

use super::expr::{NO_ENUMS, not_an_enum, positional};
use super::{Both, Recorder, free_name, line, method_name, unsupported};
use crate::{is_capitalised, last_name};

/// Types whose names start in lower case.
const PRIMITIVES: &str = "bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 bf16 f32 f64";
/// The modules of `std` from which `alpaka::__private::std_faces` has functions.
const STD_MODULES: [&str; 3] = ["array", "cmp", "mem"];
/// Types that live on the host's heap.
const HEAP: [&str; 6] = ["Vec", "String", "Box", "HashMap", "Rc", "Arc"];
pub(super) const NO_HEAP: &str = "device code cannot allocate; use an array such as `[0.0; 8]`, or pass the memory in as a `View` or `ViewMut`";

impl Recorder {
    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Both> {
        let mut callee = &*call.func;
        while let Expr::Group(group) = callee {
            callee = &group.expr;
        }
        let is_variable = |path: &ExprPath| {
            let name = path.path.get_ident();
            name.is_some_and(|name| !self.candidates(name).is_empty())
        };
        let line = line(callee);
        let path = match callee {
            Expr::Path(path) if !is_variable(path) => path,
            _ => {
                let Both { ast, typed } = self.expr(callee)?;
                let (asts, args) = self.list(&call.args)?;
                return Ok(Both {
                    ast: quote!(__E::Invoke(&#ast, &[#(#asts),*], #line)),
                    typed: quote!((#typed)(#(#args),*)),
                });
            }
        };
        let segments = &path.path.segments;
        if segments.len() == 1 && self.own_name.as_ref() == Some(&segments[0].ident) {
            return unsupported(path, "device code cannot recurse; write a loop");
        }
        if matches!(last_name(&path.path).as_str(), "Some" | "Ok" | "Err") {
            return unsupported(path, NO_ENUMS);
        }
        if segments
            .iter()
            .any(|part| HEAP.iter().any(|name| part.ident == name))
        {
            return unsupported(path, NO_HEAP);
        }
        let (asts, args) = self.list(&call.args)?;
        if segments
            .last()
            .is_some_and(|last| is_capitalised(&last.ident))
        {
            let typed = not_an_enum(&path.path, quote!(#path(#(#args),*)));
            let ast = positional(&asts);
            return Ok(Both { ast, typed });
        }
        let (fact, probe) = self.probe(|probe| quote!(#probe.callee()));
        let face = face_call(path.clone(), &args);
        Ok(Both {
            ast: quote!(__E::Call(#fact, &[#(#asts),*], #line)),
            typed: quote!(#probe.call(#face)),
        })
    }

    pub(super) fn method(&mut self, call: &ExprMethodCall) -> Result<Both> {
        if matches!(
            call.method.to_string().as_str(),
            "iter" | "iter_mut" | "into_iter"
        ) {
            let message = "device code has iterators only at the head of a `for` loop, over a range or an array; write a loop";
            return unsupported(&call.method, message);
        }
        let Both { ast, typed } = self.expr(&call.receiver)?;
        let (asts, args) = self.list(&call.args)?;
        let (fact, probe) = self.probe(|probe| quote!(#probe.callee()));
        let (face, generics, line) = (
            method_name(&call.method),
            &call.turbofish,
            line(&call.method),
        );
        Ok(Both {
            ast: quote!(__E::Method(#fact, &#ast, &[#(#asts),*], #line)),
            typed: quote!(#probe.call((#typed).#face #generics(#(#args),*))),
        })
    }

    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Both> {
        if let Some(word) = closure.asyncness {
            return unsupported(&word, "device code cannot be `async`");
        }
        let (outer, uses) = (self.locals.len() as u16, self.used.len());
        let (params, Both { ast, typed }) = self.scoped(|this| {
            let params = closure.inputs.iter().map(|param| this.pattern(param));
            let params = params.collect::<Result<Vec<_>>>()?;
            Result::Ok((params, this.returning(|this| this.expr(&closure.body))?))
        })?;
        let mut moved = self.used[uses..].to_vec();
        moved.retain(|id| *id < outer && closure.capture.is_some());
        moved.sort_unstable();
        moved.dedup();
        let (capture, inputs, output) = (closure.capture, &closure.inputs, &closure.output);
        let (open, close) = (closure.inputs_begin, closure.inputs_end);
        Ok(Both {
            ast: quote!(__E::Closure(&[#(#params),*], &#ast, &[#(#moved),*])),
            typed: quote_spanned!(open.span=> (#capture #open #inputs #close #output {
                ::alpaka::__private::diverge();
                #typed
            })),
        })
    }
}

/// The segment before a path's last.
fn owner(path: &ExprPath) -> Option<&syn::Ident> {
    let owner = path.path.segments.iter().nth_back(1);
    owner.map(|part| &part.ident)
}

/// Whether `path` names a function of a type or a trait, not of a module.
pub(crate) fn is_associated(path: &ExprPath) -> bool {
    path.qself.is_some()
        || owner(path).is_some_and(|owner| {
            is_capitalised(owner) || PRIMITIVES.split(' ').any(|name| owner == name)
        })
}

/// Calls the face of the function at `path`.
fn face_call(mut path: ExprPath, args: &[TokenStream]) -> TokenStream {
    let span = path.span();
    let (owner, associated) = (owner(&path).cloned(), is_associated(&path));
    let mut generics = PathArguments::None;
    if let Some(last) = path.path.segments.last_mut() {
        if associated {
            last.ident = method_name(&last.ident);
            return quote!(#path(#(#args),*));
        }
        generics = std::mem::take(&mut last.arguments);
        if owner.is_some_and(|owner| STD_MODULES.iter().any(|name| owner == name)) {
            let name = &last.ident;
            path = syn::parse_quote_spanned!(span=> ::alpaka::__private::std_faces::#name);
        }
    }
    // Without `#[device]` there is no struct to import, and the outer name gives a readable error.
    let face = free_name(span);
    quote_spanned!(span=> {
        use ::alpaka::__private::PlainRustFunction as __Callee;
        {
            use #path as __Callee;
            __Callee::#face #generics(#(#args),*)
        }
    })
}
