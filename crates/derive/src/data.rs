//! `#[derive(Data)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Error, Result, parse_quote_spanned, spanned::Spanned};

pub fn derive(DeriveInput { ident, mut generics, data, .. }: DeriveInput) -> Result<TokenStream> {
    let (fields, is_struct): (Vec<_>, _) = match &data {
        Data::Struct(data) => (data.fields.iter().collect(), true),
        Data::Enum(data) => {
            (data.variants.iter().flat_map(|variant| &variant.fields).collect(), false)
        }
        Data::Union(_) => {
            return Err(Error::new(ident.span(), "a union cannot derive `Data`; use an enum"));
        }
    };
    let stored = |field: &&syn::Field| {
        let ty = &field.ty;
        Ok(match crate::option(field, "data", &["pod"])? {
            Some(_) => quote_spanned!(ty.span()=> ::falx::Pod<#ty>),
            None => quote!(#ty),
        })
    };
    let types = fields.iter().map(stored).collect::<Result<Vec<_>>>()?;

    let bounds = &mut generics.make_where_clause().predicates;
    for ty in &types {
        bounds.push(parse_quote_spanned!(ty.span()=> #ty: ::falx::Data));
    }
    bounds.push(parse_quote_spanned!(ident.span()=>
        Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // The bounds keep pointers out. Only an enum's tag, or a field, can have bits that are invalid.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::falx::Data for #ident #arguments #bounds {
            const ANY_BITS: bool = #is_struct #(&& <#types as ::falx::Data>::ANY_BITS)*;
        }
    })
}
