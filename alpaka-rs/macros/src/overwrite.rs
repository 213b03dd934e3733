//! Finds the element loops that only overwrite their output, which the host can then stream.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, ExprClosure, ExprMethodCall, Ident, Pat, Stmt, UnOp, parse_quote};

/// Turns such a call of `Acc::for_each` into one of `Acc::for_each_overwriting`.
pub(crate) fn mark(call: &mut ExprMethodCall) {
    if call.method == "for_each"
        && call.turbofish.is_none()
        && call.args.len() == 2
        && matches!(&call.args[1], Expr::Closure(closure) if only_overwrites(&call.args[0], closure))
    {
        // Only the real `Acc` may get the promise, whatever else has taken its name.
        let acc = &call.receiver;
        call.receiver = parse_quote!(::core::convert::identity::<&::alpaka::Acc>(#acc));
        call.method = Ident::new("for_each_overwriting", call.method.span());
        call.args.insert(
            1,
            parse_quote!(unsafe { ::alpaka::__private::Overwrites::promise() }),
        );
    }
}

/// Whether `closure` is `|_, out| { …; *out = … }`, with no other mention of `out` and no early return.
/// `out` may also lead a tuple, if that is the `domain`'s and not one element.
fn only_overwrites(domain: &Expr, closure: &ExprClosure) -> bool {
    let first = match closure.inputs.get(1) {
        Some(Pat::Tuple(items)) if matches!(domain, Expr::Tuple(_)) => items.elems.first(),
        other => other,
    };
    let Some(Pat::Ident(item)) = first else {
        return false;
    };
    let text = closure.body.to_token_stream();
    let is_plain =
        item.by_ref.is_none() && item.subpat.is_none() && count(text.clone(), "return") == 0;
    is_plain
        && count(text, &item.ident.to_string()) == 1
        && ends_by_assigning(&closure.body, &item.ident)
}

fn ends_by_assigning(body: &Expr, item: &Ident) -> bool {
    match body {
        Expr::Assign(assignment) => matches!(&*assignment.left, Expr::Unary(place)
            if matches!(place.op, UnOp::Deref(_))
                && matches!(&*place.expr, Expr::Path(path) if path.path.is_ident(item))),
        Expr::Block(block) if block.label.is_none() => {
            matches!(block.block.stmts.last(), Some(Stmt::Expr(last, _)) if ends_by_assigning(last, item))
        }
        _ => false,
    }
}

/// How often `word` occurs, as an identifier or as a format string's argument.
fn count(tokens: TokenStream, word: &str) -> usize {
    let word = word.trim_start_matches("r#");
    let occurrences = |token| match token {
        TokenTree::Group(group) => count(group.stream(), word),
        TokenTree::Ident(name) => usize::from(name.to_string().trim_start_matches("r#") == word),
        TokenTree::Literal(text) => text.to_string().matches(&format!("{{{word}")).count(),
        TokenTree::Punct(_) => 0,
    };
    tokens.into_iter().map(occurrences).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_certain_assignment_with_no_other_use_counts() {
        for (closure, expected) in [
            ("|i, a| *a = b[i]", true),
            ("|i, a| { let x = b[i]; *a = x * x; }", true),
            ("|i, a| *a += b[i]", false),
            ("|i, a| *a = *a + b[i]", false),
            ("|i, a| *a = *r#a + b[i]", false),
            ("|i, a| if i > 0 { *a = 1 }", false),
            ("|i, a| { if i > 0 { return; } *a = 1 }", false),
            ("|i, a| 'b: { if i > 0 { break 'b; } *a = 1 }", false),
            ("|i, a| a.x = 1", false),
            ("|i, a| { println!(\"{a}\"); *a = 1 }", false),
            ("|i, (a, b)| *a = *b", true),
            ("|i, (a, b)| *b = *a", false),
            ("|i, (.., a)| *a = 1", false),
        ] {
            assert_eq!(
                super::only_overwrites(
                    &syn::parse_quote!((x, y)),
                    &syn::parse_str(closure).unwrap()
                ),
                expected,
                "{closure}"
            );
        }
    }

    #[test]
    fn one_field_of_a_tuple_element_does_not_count() {
        let closure = syn::parse_quote!(|i, (key, _)| *key = 1);
        assert!(!super::only_overwrites(&syn::parse_quote!(pairs), &closure));
    }
}
