//! `#[derive(Buffers)]`: a struct of buffers as one kernel argument.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Error, Field, Fields, Ident, Result, parse_quote};

use crate::member_name;

pub(crate) fn derive(input: DeriveInput) -> Result<TokenStream> {
    let fields: Vec<&Field> = match &input.data {
        Data::Struct(DataStruct {
            fields: Fields::Named(fields),
            ..
        }) if !fields.named.is_empty() => fields.named.iter().collect(),
        _ => {
            let message = "`Buffers` needs a struct with named fields, and at least one";
            return Err(Error::new(input.ident.span(), message));
        }
    };
    let names = fields.iter().filter_map(|field| field.ident.as_ref());
    let source = Source {
        input: &input,
        names: names.collect(),
        fields,
    };
    let (shared, exclusive) = (source.view(false), source.view(true));
    let host = source.host();
    Ok(quote!(#host #shared #exclusive))
}

struct Source<'a> {
    input: &'a DeriveInput,
    fields: Vec<&'a Field>,
    names: Vec<&'a Ident>,
}

impl Source<'_> {
    fn named(&self, suffix: &str) -> Ident {
        format_ident!("{}{suffix}", self.input.ident)
    }

    /// The struct's generics, after the lifetime of a view.
    fn borrowing(&self) -> syn::Generics {
        let mut generics = self.input.generics.clone();
        generics.params.insert(0, parse_quote!('a));
        generics
    }

    /// The `impl` of `Buffers`, which goes field by field.
    fn host(&self) -> TokenStream {
        let (name, names) = (&self.input.ident, &self.names);
        let (generics, arguments, bounds) = self.input.generics.split_for_impl();
        let (view, view_mut) = (self.named("View"), self.named("ViewMut"));
        let borrowing = self.borrowing();
        let (_, borrowed, _) = borrowing.split_for_impl();
        let (each, result) = (quote!(::alpaka::Buffers), quote!(::alpaka::Result));
        quote! {
            #[automatically_derived]
            impl #generics #each for #name #arguments #bounds {
                type View<'a> = #view #borrowed;
                type ViewMut<'a> = #view_mut #borrowed;

                fn zeros(queue: &::alpaka::Queue, len: usize) -> #result<Self> {
                    #result::Ok(Self { #(#names: #each::zeros(queue, len)?),* })
                }

                fn truncate(&mut self, len: usize) {
                    #(#each::truncate(&mut self.#names, len);)*
                }

                fn reserve(&mut self, queue: &::alpaka::Queue, additional: usize) -> #result<()> {
                    #(#each::reserve(&mut self.#names, queue, additional)?;)*
                    #result::Ok(())
                }

                fn __lengths(&self) -> (usize, usize) {
                    let each = [#(#each::__lengths(&self.#names)),*].into_iter();
                    each.fold((usize::MAX, 0), |all, one| (all.0.min(one.0), all.1.max(one.1)))
                }

                fn __add_zeros(&mut self, queue: &::alpaka::Queue, count: usize) -> #result<()> {
                    #(#each::__add_zeros(&mut self.#names, queue, count)?;)*
                    #result::Ok(())
                }

                fn __add(&mut self, queue: &::alpaka::Queue, from: &Self) -> #result<()> {
                    #(#each::__add(&mut self.#names, queue, &from.#names)?;)*
                    #result::Ok(())
                }

                fn __split(&mut self, index: usize) -> #result<Self> {
                    #result::Ok(Self { #(#names: #each::__split(&mut self.#names, index)?),* })
                }

                fn __can_join(&self, next: &Self) -> #result<()> {
                    #(#each::__can_join(&self.#names, &next.#names)?;)*
                    #result::Ok(())
                }

                fn __join(&mut self, next: &mut Self) -> #result<()> {
                    #(#each::__join(&mut self.#names, &mut next.#names)?;)*
                    #result::Ok(())
                }
            }
        }
    }

    /// A view, the item that a loop over it hands out, and their traits. Each is as sound as its fields' are.
    fn view(&self, mutable: bool) -> TokenStream {
        let (kind, item, borrow) = match mutable {
            true => ("ViewMut", "Mut", quote!(mut)),
            false => ("View", "Ref", quote!()),
        };
        let (name, visibility, names) = (&self.input.ident, &self.input.vis, &self.names);
        let (view, item, first) = (self.named(kind), self.named(item), names[0]);
        let (view_doc, item_doc) = (
            format!("A [`{name}`] as a kernel's parameter."),
            format!("What an element loop over a [`{view}`] hands out."),
        );
        let kind = Ident::new(kind, Span::call_site());
        let types = self.fields.iter().map(|field| &field.ty);
        let views: Vec<_> = types
            .map(|ty| quote!(<#ty as ::alpaka::Buffers>::#kind<'a>))
            .collect();
        let heads = self.fields.iter().map(
            |Field {
                 attrs, vis, ident, ..
             }| {
                let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
                quote!(#(#docs)* #vis #ident)
            },
        );
        let heads: Vec<_> = heads.collect();
        let texts = names
            .iter()
            .map(|name| member_name(&(*name).clone().into()));
        let (borrowing, (_, plain, _)) = (self.borrowing(), self.input.generics.split_for_impl());
        let (generics, arguments, bounds) = borrowing.split_for_impl();
        let (zip, lead) = (quote!(::alpaka::Zip<1>), &views[0]);
        let copy = (!mutable).then(|| {
            quote! {
                impl #generics ::core::marker::Copy for #view #arguments #bounds {}
                #[automatically_derived]
                impl #generics ::core::clone::Clone for #view #arguments #bounds {
                    fn clone(&self) -> Self { *self }
                }
            }
        });
        quote! {
            #[doc = #view_doc]
            #[allow(dead_code)]
            #visibility struct #view #borrowing #bounds { #(#heads: #views),* }
            #copy

            #[doc = #item_doc]
            #[allow(dead_code)]
            #visibility struct #item #borrowing #bounds { #(#heads: <#views as #zip>::Item),* }

            unsafe impl #generics ::alpaka::Param for #view #arguments #bounds {
                fn param_layout() -> ::alpaka::ir::Type {
                    ::alpaka::ir::Type::record::<Self>([#((
                        #texts,
                        ::core::mem::offset_of!(Self, #names),
                        <#views as ::alpaka::Param>::param_layout(),
                    )),*])
                }
            }

            unsafe impl #generics ::alpaka::Arg<'a, #view #arguments> for &'a #borrow #name #plain #bounds {
                #[inline(always)]
                fn bind(self, accesses: &mut ::alpaka::Accesses<'a>) -> #view #arguments {
                    #view { #(#names: ::alpaka::Arg::bind(&#borrow self.#names, accesses)),* }
                }
            }

            impl #generics #view #arguments #bounds {
                #[inline(always)]
                fn __meet_outputs(&mut self, outputs: &mut ::alpaka::__private::Outputs) {
                    #(<#views as #zip>::MEET_OUTPUTS(&mut self.#names, outputs);)*
                }
            }

            #[::alpaka::device]
            unsafe impl #generics #zip for #view #arguments #bounds {
                type Item = #item #arguments;
                const SMALLEST: usize = ::alpaka::__private::least(&[#(<#views as #zip>::SMALLEST),*]);
                const OUTPUT_BYTES: usize = <#lead as #zip>::OUTPUT_BYTES;
                const OUTPUT_AT: unsafe fn(&Self, [usize; 1]) -> *mut u8 =
                    |all, at| unsafe { <#lead as #zip>::OUTPUT_AT(&all.#first, at) };
                const MEET_OUTPUTS: fn(&mut Self, &mut ::alpaka::__private::Outputs) = Self::__meet_outputs;

                #[track_caller]
                fn check(&self, shape: [usize; 1]) {
                    #(<#views as #zip>::check(&self.#names, shape);)*
                }

                unsafe fn item(&self, at: [usize; 1]) -> Self::Item {
                    unsafe { #item { #(#names: <#views as #zip>::item(&self.#names, at)),* } }
                }
            }

            #[::alpaka::device]
            unsafe impl #generics ::alpaka::Domain<1> for #view #arguments #bounds {
                fn extents(&self) -> [usize; 1] {
                    <#lead as ::alpaka::Domain<1>>::extents(&self.#first)
                }
            }

            #[::alpaka::device]
            #[allow(dead_code)]
            impl #generics #view #arguments #bounds {
                /// The length of the first field.
                pub fn len(&self) -> usize {
                    <Self as ::alpaka::Domain<1>>::extents(self)[0]
                }

                /// Whether the first field is empty.
                pub fn is_empty(&self) -> bool {
                    self.len() == 0
                }
            }
        }
    }
}
