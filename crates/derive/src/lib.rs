//! The derive macro of the `falx` crate, which documents it.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, parse_macro_input, parse_quote_spanned, spanned::Spanned};

/// Implements `falx::Data` for a struct whose fields are all `Data`.
#[proc_macro_derive(Data)]
pub fn derive_data(input: TokenStream) -> TokenStream {
    let DeriveInput { ident, mut generics, data, .. } = parse_macro_input!(input);
    let Data::Struct(data) = data else {
        let why = "only a struct can derive `Data`, because every bit pattern must be a valid \
                   value; store an enum as an integer";
        return syn::Error::new(ident.span(), why).into_compile_error().into();
    };
    let bounds = &mut generics.make_where_clause().predicates;
    for syn::Field { ty, .. } in &data.fields {
        bounds.push(parse_quote_spanned!(ty.span()=> #ty: ::falx::Data));
    }
    bounds.push(parse_quote_spanned!(ident.span()=>
        Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        unsafe impl #parameters ::falx::Data for #ident #arguments #bounds {}
    }
    .into()
}
