//! `#[device]` on a function, a trait or an `impl` block.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result};
use syn::{PathArguments, Signature, Token, TraitItem, parse_quote};

use crate::desugar::desugar;
use crate::face::{self, Source};
use crate::{last_name, maths, native};

/// What may follow the attribute's name: nothing, `unsafe`, or `unsafe faces`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    /// Allows `on_host!` and `intrinsic!`, whose device code the borrow checker does not see.
    pub(crate) raw: bool,
    /// Leaves the native face out: it exists already, or there is none.
    faces_only: bool,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let raw = input.parse::<Option<Token![unsafe]>>()?.is_some();
        let faces_only = raw && input.peek(Ident) && input.parse::<Ident>()? == "faces";
        if !input.is_empty() {
            return Err(input.error("this attribute takes no option but `unsafe`"));
        }
        Ok(Self { raw, faces_only })
    }
}

/// The traits of `std::ops` that device code can implement.
const OPERATORS: &str =
    "Add Sub Mul Div Neg AddAssign SubAssign MulAssign DivAssign Index IndexMut";
/// Other traits of `std`, which have no room for a face.
const FOREIGN: &str = "Clone Default Deref DerefMut Drop From Into Iterator PartialEq PartialOrd \
                       Not Rem BitAnd BitOr BitXor Shl Shr";

pub(crate) fn expand(options: Options, item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(item) => function(options, item),
        Item::Trait(item) => declaration(options, item),
        Item::Impl(item) => implementation(options, item),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[device]` goes on a function, a trait or an `impl` block; a struct needs no attribute, or `#[derive(Element)]` to live in buffers",
        )),
    }
}

/// Makes the face called `name`, and turns the function itself into the native face.
pub(crate) fn split(
    options: Options,
    name: Ident,
    attrs: &mut Vec<Attribute>,
    signature: &Signature,
    mut body: Option<&mut Block>,
) -> Result<TokenStream> {
    if let Some(body) = &mut body {
        desugar(body)?;
    }
    let source = Source {
        attrs,
        signature,
        raw: options.raw,
        is_free: name == face::free_name(Span::call_site()),
    };
    let face = source.face(name, body.as_deref())?;
    if let Some(body) = body {
        native::prepare(attrs, signature, body);
    }
    Ok(face)
}

/// The attributes of a face: hidden, unlinted, and present when its function is.
fn hidden(attrs: &[Attribute]) -> TokenStream {
    let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#conditions)* #[doc(hidden)] #[allow(warnings, clippy::all)])
}

/// A function's face hangs on a struct of the same name, which every `use` of the function brings along.
fn function(options: Options, mut item: ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = item.sig.receiver() {
        let message = "put `#[device]` on the whole `impl` block or trait, not on one method";
        return Err(Error::new(receiver.span(), message));
    }
    let face_name = face::free_name(Span::call_site());
    let body = Some(&mut *item.block);
    let face = split(options, face_name, &mut item.attrs, &item.sig, body)?;
    let (visibility, name, hidden) = (&item.vis, &item.sig.ident, hidden(&item.attrs));
    let native = (!options.faces_only).then_some(&item);
    Ok(quote! {
        #native
        #hidden #visibility struct #name {}
        #hidden impl #name { #visibility #face }
    })
}

/// Every `impl` must define this, so that none overrides a method and keeps the default's face.
fn marker() -> TokenStream {
    quote!(#[doc(hidden)] const THIS_IMPL_NEEDS_THE_DEVICE_ATTRIBUTE: ())
}

fn declaration(options: Options, mut item: ItemTrait) -> Result<TokenStream> {
    let mut faces = Vec::new();
    for member in &mut item.items {
        if let TraitItem::Fn(method) = member {
            let (name, body) = (
                face::method_name(&method.sig.ident),
                method.default.as_mut(),
            );
            let face = split(options, name, &mut method.attrs, &method.sig, body)?;
            let hidden = hidden(&method.attrs);
            faces.push(TraitItem::Verbatim(quote!(#hidden #face)));
            if let Some(twin) = maths::twin(&method.sig, true).filter(|_| !options.faces_only) {
                faces.push(TraitItem::Verbatim(quote!(#hidden #[inline(always)] #twin)));
            }
        }
    }
    if options.faces_only {
        item.items.retain(|item| !matches!(item, TraitItem::Fn(_)));
    } else {
        let marker = marker();
        faces.push(TraitItem::Verbatim(quote!(#marker;)));
    }
    item.items.extend(faces);
    Ok(item.into_token_stream())
}

fn implementation(options: Options, mut item: ItemImpl) -> Result<TokenStream> {
    if let Some((path, _)) = item.trait_.clone() {
        let is_in = |list: &str| list.split_whitespace().any(|name| name == last_name(&path));
        if is_in(OPERATORS) {
            return operator(options, item, &path);
        }
        if is_in(FOREIGN) {
            let message = format!(
                "kernels cannot call an `impl` of this trait; write a method in a `#[device] impl` instead. Of `std`'s traits they can use: {OPERATORS}"
            );
            return Err(Error::new(path.span(), message));
        }
    }
    let mut faces = Vec::new();
    for member in &mut item.items {
        if let ImplItem::Fn(method) = member {
            let (name, body) = (
                face::method_name(&method.sig.ident),
                Some(&mut method.block),
            );
            let face = split(options, name, &mut method.attrs, &method.sig, body)?;
            let (visibility, hidden) = (&method.vis, hidden(&method.attrs));
            faces.push(ImplItem::Verbatim(quote!(#hidden #visibility #face)));
            if let Some(twin) = maths::twin(&method.sig, false).filter(|_| item.trait_.is_none()) {
                faces.push(ImplItem::Verbatim(
                    quote!(#hidden #[inline(always)] #visibility #twin),
                ));
            }
        }
    }
    if options.faces_only {
        item.items.retain(|item| !matches!(item, ImplItem::Fn(_)));
    } else if item.trait_.is_some() {
        let marker = marker();
        faces.push(ImplItem::Verbatim(quote!(#marker = ();)));
    }
    item.items.extend(faces);
    Ok(item.into_token_stream())
}

/// An operator's face goes into an `impl` of `Overloads`.
fn operator(options: Options, mut item: ItemImpl, path: &syn::Path) -> Result<TokenStream> {
    let op = format_ident!("{}", last_name(path));
    let right = match path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(list)) => list.args.to_token_stream(),
        _ if op == "Neg" => quote!(()),
        _ => quote!(Self),
    };
    let mut builder = TokenStream::new();
    for member in &mut item.items {
        if let ImplItem::Fn(method) = member {
            desugar(&mut method.block)?;
            let mut copy = method.clone();
            QualifyOutput(path).visit_impl_item_fn_mut(&mut copy);
            let source = Source {
                attrs: &copy.attrs,
                signature: &copy.sig,
                raw: options.raw,
                is_free: false,
            };
            builder = source.builder(&copy.block, &source.any_arguments())?;
            native::prepare(&mut method.attrs, &method.sig, &mut method.block);
        }
    }
    let (generics, _, bounds) = item.generics.split_for_impl();
    let (ty, hidden) = (&item.self_ty, hidden(&item.attrs));
    let native = (!options.faces_only).then_some(&item);
    Ok(quote! {
        #native
        #hidden
        unsafe impl #generics ::alpaka::__private::Overloads<::alpaka::__private::op::#op, #right>
            for #ty #bounds
        {
            fn function() -> ::alpaka::ir::syntax::Function #builder
        }
    })
}

/// Spells out `Self::Output`, which means nothing in an `impl` of another trait.
struct QualifyOutput<'a>(&'a syn::Path);

impl VisitMut for QualifyOutput<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        if ty.to_token_stream().to_string() == quote!(Self::Output).to_string() {
            let mut path = self.0.clone();
            if let Some(last) = path
                .segments
                .last_mut()
                .filter(|last| last.ident == "IndexMut")
            {
                let index = &last.arguments;
                path = parse_quote!(::core::ops::Index #index);
            }
            *ty = parse_quote!(<Self as #path>::Output);
        }
    }
}
