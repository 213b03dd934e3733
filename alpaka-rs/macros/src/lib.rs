//! The macros of alpaka-rs, which re-exports and documents them.

mod derive;

use proc_macro::TokenStream;
use syn::ext::IdentExt;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// A field's name as the IR has it.
fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}

/// Lets a struct of elements live in buffers and be a kernel's argument.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::element))
}

/// Lets kernels call a function, or the methods of a trait or an `impl` block.
#[proc_macro_attribute]
pub fn device(_: TokenStream, item: TokenStream) -> TokenStream {
    struct Inline;
    impl syn::visit_mut::VisitMut for Inline {
        fn visit_impl_item_fn_mut(&mut self, item: &mut syn::ImplItemFn) {
            item.attrs.push(syn::parse_quote!(#[inline(always)]));
        }
        fn visit_item_fn_mut(&mut self, item: &mut syn::ItemFn) {
            item.attrs.push(syn::parse_quote!(#[inline(always)]));
        }
    }
    finish(syn::parse(item).map(|mut item: syn::Item| {
        syn::visit_mut::VisitMut::visit_item_mut(&mut Inline, &mut item);
        quote::quote!(#item)
    }))
}
