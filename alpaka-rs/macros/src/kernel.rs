//! `#[kernel]`: a host function that packs its arguments with the body's two faces.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Lifetime, Pat};
use syn::{PathArguments, Result, ReturnType, Type, parse_quote};

use crate::device::{Options, split};
use crate::native::is_acc;

pub(crate) fn expand(options: Options, mut item: ItemFn) -> Result<TokenStream> {
    if !matches!(item.sig.inputs.first(), Some(FnArg::Typed(first)) if is_acc(&first.ty)) {
        let first = item.sig.inputs.first();
        let span = first.map_or(item.sig.ident.span(), Spanned::span);
        return Err(Error::new(
            span,
            "a kernel's first parameter is `acc: &Acc`",
        ));
    }
    if let ReturnType::Type(_, ty) = &item.sig.output {
        let message = "a kernel returns nothing; write its results through a `ViewMut`";
        return Err(Error::new(ty.span(), message));
    }
    let mut host = item.sig.clone();
    host.inputs.clear();
    host.output = parse_quote!(-> impl ::alpaka::Kernel);
    let lifetime = Lifetime::new("'launch", Span::call_site());
    let (mut names, mut packers) = (Vec::new(), Vec::new());
    let mut borrows = false;
    for (position, param) in item.sig.inputs.iter().enumerate().skip(1) {
        let FnArg::Typed(param) = param else { continue };
        if let Type::Reference(_) = &*param.ty {
            let message = "a kernel takes no references: take a slice, a `Vec` or a buffer as `View<T>` or `ViewMut<T>`, and anything else by value";
            return Err(Error::new(param.ty.span(), message));
        }
        let name = match &*param.pat {
            Pat::Ident(name) => name.ident.clone(),
            _ => format_ident!("argument_{position}"),
        };
        let mut ty = (*param.ty).clone();
        let mut lifetimes = NameLifetimes(&lifetime, false);
        lifetimes.visit_type_mut(&mut ty);
        if lifetimes.1 {
            borrows = true;
            host.inputs
                .push(parse_quote!(#name: impl ::alpaka::Arg<#lifetime, #ty>));
            packers.push(quote!(::alpaka::__private::Bound::<_, #ty>::new(#name)));
        } else {
            host.inputs.push(parse_quote!(#name: #ty));
            let plain = match ty {
                Type::ImplTrait(_) => quote!(_),
                _ => quote!(#ty),
            };
            packers.push(quote_spanned!(ty.span()=> ::alpaka::__private::plain::<#plain>(#name)));
        }
        names.push(name);
    }
    if borrows {
        host.generics.params.insert(0, parse_quote!(#lifetime));
    }
    let params = item.sig.generics.params.iter();
    let generics: Vec<Ident> = params
        .filter_map(|param| match param {
            GenericParam::Type(param) => Some(param.ident.clone()),
            GenericParam::Const(param) => Some(param.ident.clone()),
            GenericParam::Lifetime(_) => None,
        })
        .collect();
    let list = |items: Vec<TokenStream>| {
        let cons = |tail, head| quote!(::alpaka::__private::Cons(#head, #tail));
        items.into_iter().rev().fold(quote!(()), cons)
    };
    let pattern = list(names.iter().map(|name| quote!(#name)).collect());
    let arguments = list(packers);

    let attrs = std::mem::take(&mut item.attrs);
    let visibility = std::mem::replace(&mut item.vis, syn::Visibility::Inherited);
    let text = item.sig.ident.unraw().to_string();
    let (face_name, body) = (format_ident!("__face"), Some(&mut *item.block));
    let face = split(options, face_name, &mut item.attrs, &item.sig, body)?;
    item.sig.ident = format_ident!("__native");
    let acc = Ident::new("acc", Span::mixed_site());
    Ok(quote! {
        #(#attrs)*
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        #visibility #host {
            #item
            #[allow(warnings, clippy::all)]
            #face
            #[allow(unused_unsafe)]
            unsafe {
                ::alpaka::__private::kernel(
                    #text,
                    #arguments,
                    #[inline(always)]
                    |#acc, #pattern| __native::<#(#generics),*>(#acc, #(#names),*),
                    |#acc, #pattern| __face::<#(#generics),*>(#acc, #(#names),*).1,
                )
            }
        }
    })
}

/// Names the lifetimes that a parameter's type leaves out, and notes whether it has any.
struct NameLifetimes<'a>(&'a Lifetime, bool);

impl VisitMut for NameLifetimes<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = self.0.clone();
        }
        self.1 = true;
    }

    fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
        let name = segment.ident.to_string();
        if (name.ends_with("View") || name.ends_with("ViewMut"))
            && let PathArguments::AngleBracketed(list) = &mut segment.arguments
            && !matches!(list.args.first(), Some(GenericArgument::Lifetime(_)))
        {
            list.args.insert(0, parse_quote!('_));
        }
        visit_mut::visit_path_segment_mut(self, segment);
    }
}
