//! The derive macros of the `falx` crate, which documents them.

mod args;
mod data;

use proc_macro::TokenStream;
use syn::{Error, Field, Result, parse_macro_input};

/// Implements `falx::Data` for a struct or an enum whose fields are all `Data`.
#[proc_macro_derive(Data, attributes(data))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    data::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[allow(missing_docs, reason = "`falx` has them, where their examples can run")]
#[proc_macro_derive(Args, attributes(args))]
pub fn derive_args(input: TokenStream) -> TokenStream {
    args::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Which of `options` a field is marked with, as in `#[attribute(option)]`.
fn option<'a>(field: &Field, attribute: &str, options: &[&'a str]) -> Result<Option<&'a str>> {
    let mut found = None;
    for mark in field.attrs.iter().filter(|mark| mark.path().is_ident(attribute)) {
        mark.parse_nested_meta(|meta| {
            let own = options.iter().find(|option| meta.path.is_ident(option) && found.is_none());
            let own = own.ok_or_else(|| {
                meta.error(format!("expected `{}`, once", options.join("` or `")))
            })?;
            found = Some(*own);
            Ok(())
        })?;
    }
    Ok(found)
}
