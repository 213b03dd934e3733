//! The macros of alpaka-rs, which re-exports them.
//!
//! A function gets two faces. The *native* one is the Rust that was written. The other, called just
//! the *face*, hands the function's syntax and types to `alpaka-ir`; `docs/architecture.md` tells how.

mod buffers;
mod closure;
mod derive;
mod desugar;
mod device;
mod face;
mod hoist;
mod kernel;
mod maths;
mod native;
mod overwrite;

use proc_macro::TokenStream;
use syn::ext::IdentExt;

/// Lets a struct of elements live in buffers and be a kernel's argument.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::element))
}

/// Makes a struct of buffers one kernel argument, with one ownership loop.
#[proc_macro_derive(Buffers)]
pub fn derive_buffers(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(buffers::derive))
}

/// Lets kernels call a function, or the methods of a trait or an `impl` block.
///
/// The item stays ordinary Rust, and is always inlined. Its body is in the same language as a kernel's. Every
/// `impl` of a `#[device]` trait is `#[device]` too. `#[device(unsafe)]` opens the unsafe tier's `on_host!`.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(syn::parse(options).and_then(|options| device::expand(options, syn::parse(item)?)))
}

/// Turns a function into a kernel, which a queue can launch on any device.
///
/// The function takes `acc: &Acc` first, then views and plain values, and returns nothing. The host calls it
/// without `acc`, with `&data` for each `View` and `&mut data` for each `ViewMut`, and gives the result to
/// `Queue::launch`.
///
/// The body may use numbers, structs, tuples, arrays, closures, Rust's control flow and `#[device]` items. It has
/// no heap, enums, slices, iterator chains or recursion. `docs/kernels.md` has the whole language.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(syn::parse(options).and_then(|options| kernel::expand(options, syn::parse(item)?)))
}

/// Turns a closure into a `Function`, which a kernel or an algorithm can call on any device.
///
/// It copies the variables that it uses, which must be elements. Its body is device code.
#[proc_macro]
pub fn closure(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(closure::expand))
}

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

/// The last segment of a path, as text.
fn last_name(path: &syn::Path) -> String {
    let last = path.segments.last();
    last.map(|last| last.ident.unraw().to_string())
        .unwrap_or_default()
}

/// Whether a name is written as types and constants are.
fn is_capitalised(name: &syn::Ident) -> bool {
    let name = name.unraw().to_string();
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}
