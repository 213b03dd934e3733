//! The face of a function: its syntax as data, and what rustc infers about it.
//!
//! The face has the function's signature, and returns a zero-sized closure beside the result. That
//! closure holds a copy of the body that never runs, in which each literal, cast and call passes through
//! a *probe*. Type inference settles the probes' types, and from those the closure builds the facts.

mod call;
mod control;
mod expr;
mod macros;
mod pattern;

pub(crate) use call::is_associated;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ReceiverKind;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, Ident, Pat, Result, ReturnType, Signature, Type};
use syn::{Lifetime, parse_quote};

/// The name of a method's face. It reads as advice when rustc cannot find it.
pub(crate) fn method_name(method: &Ident) -> Ident {
    let name = format!("{}__needs_the_device_attribute", method.unraw());
    Ident::new(&name, method.span())
}

/// The name of a free function's face, on the struct that shares the function's name.
pub(crate) fn free_name(span: Span) -> Ident {
    Ident::new("this_function_needs_the_device_attribute", span)
}

/// A function, bar its body.
pub(crate) struct Source<'a> {
    pub(crate) attrs: &'a [Attribute],
    pub(crate) signature: &'a Signature,
    pub(crate) raw: bool,
    /// Whether its bare name calls it.
    pub(crate) is_free: bool,
}

impl Source<'_> {
    /// The face, as a function called `name`; only its declaration where there is no body.
    pub(crate) fn face(&self, name: Ident, body: Option<&Block>) -> Result<TokenStream> {
        let mut signature = self.signature.clone();
        if let Some(word) = signature.asyncness {
            return Err(Error::new(word.span, "device code cannot be `async`"));
        }
        let result = self.result()?;
        signature.ident = name;
        signature.constness = None;
        signature.output = parse_quote!(-> (#result, impl ::alpaka::__private::Face));
        let mut names = Vec::new();
        for (position, param) in signature.inputs.iter_mut().enumerate() {
            names.push(match param {
                FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
                FnArg::Typed(param) => {
                    let name = format_ident!("__argument{position}");
                    *param.pat = parse_quote!(#name);
                    name.to_token_stream()
                }
            });
        }
        let Some(body) = body else {
            return Ok(quote!(#signature;));
        };
        let builder = self.builder(body, &quote!(__arguments.value()))?;
        Ok(quote!(#signature {
            let __arguments = ::alpaka::__private::Probe::of(&(#(#names,)*));
            let __builder = move || #builder;
            (::alpaka::__private::any(), unsafe { ::alpaka::__private::face(__builder) })
        }))
    }

    fn result(&self) -> Result<TokenStream> {
        match &self.signature.output {
            ReturnType::Default => Ok(quote!(())),
            ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_) | Type::Never(_)) => {
                let message = "a device function must name the type that it returns";
                Err(Error::new(ty.span(), message))
            }
            ReturnType::Type(_, ty) => Ok(ty.to_token_stream()),
        }
    }

    /// An expression whose type is the tuple of the parameters' types.
    pub(crate) fn any_arguments(&self) -> TokenStream {
        let types = self.signature.inputs.iter().map(|param| match param {
            FnArg::Receiver(receiver) => {
                let own = Ident::new("Self", receiver.self_token.span);
                match &receiver.kind {
                    ReceiverKind::Reference(and, lifetime, mutable) => {
                        quote!(#and #lifetime #mutable #own)
                    }
                    ReceiverKind::Typed(_, ty) => ty.to_token_stream(),
                    _ => own.into_token_stream(),
                }
            }
            FnArg::Typed(param) => param.ty.to_token_stream(),
        });
        quote!(::alpaka::__private::any::<(#(#types,)*)>())
    }

    /// A block that builds the `Function`, given an expression with the type of its arguments.
    pub(crate) fn builder(&self, body: &Block, arguments: &TokenStream) -> Result<TokenStream> {
        let mut recorder = Recorder {
            raw: self.raw,
            own_name: self.is_free.then(|| self.signature.ident.clone()),
            ..Recorder::default()
        };
        let (mut params, mut patterns) = (Vec::new(), Vec::new());
        let (mut receiver, mut probe_receiver) = (quote!(::core::option::Option::None), quote!());
        for param in &self.signature.inputs {
            let pattern: Pat = match param {
                FnArg::Typed(param) => (*param.pat).clone(),
                FnArg::Receiver(param) => {
                    let (fact, probe) = recorder.probe(|probe| quote!(#probe.references()));
                    let (name, mutability) = (self_name(), param.mutability);
                    let mutates = matches!(param.kind, ReceiverKind::Reference(_, _, Some(_)));
                    receiver = quote!(::core::option::Option::Some((#fact, #mutates)));
                    probe_receiver = quote!(#probe.place(&#name););
                    parse_quote!(#mutability #name)
                }
            };
            params.push(recorder.pattern(&pattern)?);
            patterns.push(pattern);
        }
        let Both { ast, typed } = recorder.returning(|recorder| recorder.block(body))?;
        let (result, name) = (self.result()?, self.signature.ident.unraw().to_string());
        let track_caller = self.attrs.iter().any(|a| a.path().is_ident("track_caller"));
        let line = line(&self.signature.ident);
        let locals = recorder.locals.iter().map(|name| name.unraw().to_string());
        let (items, probes, facts) = (recorder.items, recorder.probes, recorder.facts);
        Ok(quote!({
            use ::alpaka::__private::faces::*;
            #(#items)*
            #(let #probes = ::alpaka::__private::Probe::new();)*
            if false {
                ::alpaka::__private::diverge();
                let _ = || -> #result {
                    ::alpaka::__private::diverge();
                    let (#(#patterns,)*) = #arguments;
                    #probe_receiver
                    #typed
                };
            }
            use ::alpaka::ir::syntax as __s;
            use ::alpaka::ir::syntax::{Expr as __E, Pattern as __P};
            use ::core::option::Option as __O;
            const __DEFINITION: &__s::Definition = &__s::Definition {
                name: #name,
                file: ::core::file!(),
                line: #line,
                track_caller: #track_caller,
                receiver: #receiver,
                locals: &[#(#locals),*],
                params: &[#(#params),*],
                body: #ast,
            };
            __s::Function {
                definition: __DEFINITION,
                facts: ::std::vec::Vec::from([#(#facts),*]),
            }
        }))
    }
}

/// What `self` is called in the copy of the body.
fn self_name() -> Ident {
    format_ident!("__self")
}

/// One piece of a body, twice.
struct Both {
    /// As a constant expression of `alpaka_ir::syntax`.
    ast: TokenStream,
    /// As Rust with probes in it.
    typed: TokenStream,
}

/// Somewhere that `break`, `continue` or `return` can go.
struct Target {
    id: u16,
    name: Option<Lifetime>,
    kind: TargetKind,
}

#[derive(Clone, Copy, PartialEq)]
enum TargetKind {
    Body,
    Loop,
    Block,
}

/// Walks one function's body.
#[derive(Default)]
struct Recorder {
    raw: bool,
    /// The free function being recorded, which must not call itself.
    own_name: Option<Ident>,
    /// The name or literal last seen, which messages about the next probes point at.
    at: Option<Span>,
    probes: Vec<Ident>,
    facts: Vec<TokenStream>,
    /// The body's `const` and `use` items, which the facts need too.
    items: Vec<syn::Item>,
    locals: Vec<Ident>,
    /// The variables in scope, innermost last.
    scope: Vec<u16>,
    /// Every use of a variable so far.
    used: Vec<u16>,
    targets: Vec<Target>,
    labels: u16,
}

impl Recorder {
    fn fact(&mut self, fact: TokenStream) -> u16 {
        self.facts.push(fact);
        (self.facts.len() - 1) as u16
    }

    /// A new probe, and the fact that `read` takes from it.
    fn probe(&mut self, read: impl FnOnce(&Ident) -> TokenStream) -> (u16, Ident) {
        let span = Span::call_site().located_at(self.at.unwrap_or_else(Span::call_site));
        let probe = format_ident!("__probe{}", self.probes.len(), span = span);
        self.probes.push(probe.clone());
        (self.fact(read(&probe)), probe)
    }

    fn declare(&mut self, name: &Ident) -> u16 {
        let id = self.locals.len() as u16;
        self.locals.push(name.clone());
        self.scope.push(id);
        id
    }

    /// The variables in scope that are spelled `name`.
    fn candidates(&self, name: &Ident) -> Vec<u16> {
        let named = |id: &u16| self.locals[usize::from(*id)].unraw() == name.unraw();
        self.scope.iter().copied().filter(named).collect()
    }

    /// The variable that `name` means, if it is one.
    fn variable(&mut self, name: &Ident) -> Option<TokenStream> {
        let ids = self.candidates(name);
        self.used.extend(&ids);
        let names = ids.iter().map(|id| &self.locals[usize::from(*id)]);
        match ids[..] {
            [] => None,
            [id] => Some(quote!(#id)),
            // Under `macro_rules!` the innermost may be another variable, which only rustc can tell.
            _ => Some(quote!({ #(let #names = #ids;)* #name })),
        }
    }

    fn scoped<R>(&mut self, inside: impl FnOnce(&mut Self) -> R) -> R {
        let depth = self.scope.len();
        let result = inside(self);
        self.scope.truncate(depth);
        result
    }
}

/// The line of `node`, for messages.
fn line(node: &impl Spanned) -> u32 {
    node.span().unwrap().line() as u32
}

/// `Option<&Expr>` in the syntax tree.
fn optional(part: Option<&Both>) -> TokenStream {
    part.map_or(
        quote!(__O::None),
        |Both { ast, .. }| quote!(__O::Some(&#ast)),
    )
}

fn unsupported<T>(node: &impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(node, message))
}
