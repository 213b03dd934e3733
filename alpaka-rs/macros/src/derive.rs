//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

use crate::member_name;

pub(crate) fn element(mut input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        let message = "only a struct can be an `Element`; keep an enum's variant in an integer";
        return Err(Error::new(input.ident.span(), message));
    };
    let packed = |attr: &&syn::Attribute| {
        attr.path().is_ident("repr") && quote!(#attr).to_string().contains("packed")
    };
    if let Some(attr) = input.attrs.iter().find(packed) {
        let message = "a packed struct cannot be an `Element`: devices need aligned fields";
        return Err(Error::new(attr.span(), message));
    }
    let fields = data
        .fields
        .members()
        .zip(&data.fields)
        .map(|(member, field)| {
            let (name, ty) = (member_name(&member), &field.ty);
            let layout = quote_spanned!(ty.span()=> <#ty as ::alpaka::Element>::layout());
            quote!((#name, ::core::mem::offset_of!(Self, #member), #layout))
        });
    let fields: Vec<TokenStream> = fields.collect();
    for param in input.generics.type_params_mut() {
        param.bounds.push(parse_quote!(::alpaka::Element));
    }
    let name = &input.ident;
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #generics ::alpaka::Element for #name #arguments #bounds {
            ::alpaka::__own_accumulator!();

            fn layout() -> ::alpaka::ir::Type {
                ::alpaka::ir::Type::record::<Self>([#(#fields),*])
            }
        }
    })
}
