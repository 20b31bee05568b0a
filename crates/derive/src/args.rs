//! `#[derive(Args)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Field, Fields, Result, parse_quote};

/// `(first, (second, ()))`, as a type, a value or a pattern.
fn list(parts: impl DoubleEndedIterator<Item = impl quote::ToTokens>) -> TokenStream {
    parts.rfold(quote!(()), |rest, part| quote!((#part, #rest)))
}

/// The type and the value of the argument for a field, if the struct is passed as `borrow` says.
fn argument(field: &Field, borrow: &TokenStream) -> Result<(TokenStream, TokenStream)> {
    let Field { ty, ident, .. } = field;
    Ok(match crate::option(field, "args", &["copy", "read"])? {
        Some("copy") => {
            (quote!(::falx::args::Value<#ty>), quote!(::falx::args::Value(self.#ident)))
        }
        _ if borrow.is_empty() => (quote!(#ty), quote!(self.#ident)),
        None if borrow.to_string().ends_with("mut") => {
            (quote!(&'falx mut #ty), quote!(&mut self.#ident))
        }
        _ => (quote!(&'falx #ty), quote!(&self.#ident)),
    })
}

pub fn derive(DeriveInput { ident, vis, generics, data, .. }: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) = &data else {
        let why =
            "only a struct with named fields can derive `Args`; a tuple of buffers needs none";
        return Err(Error::new(ident.span(), why));
    };
    let (fields, mut with_borrow) = (Vec::from_iter(&fields.named), generics.clone());
    let borrows = if generics.lifetimes().next().is_some() {
        vec![quote!()]
    } else {
        with_borrow.params.insert(0, parse_quote!('falx));
        vec![quote!(&'falx), quote!(&'falx mut)]
    };

    let named = format_ident!("{ident}Args");
    let (parameters, (_, arguments, bounds)) =
        (with_borrow.split_for_impl().0, generics.split_for_impl());
    let implement = |borrow: &TokenStream| {
        let parts =
            fields.iter().map(|field| argument(field, borrow)).collect::<Result<Vec<_>>>()?;
        let (types, values) =
            (list(parts.iter().map(|part| &part.0)), list(parts.iter().map(|part| &part.1)));
        Ok(quote! {
            #[automatically_derived]
            impl #parameters ::falx::args::Fields for #borrow #ident #arguments #bounds {
                type List = #types;
                type Names = FalxNames;

                fn into_list(self) -> Self::List {
                    #values
                }
            }
        })
    };
    let implementations = borrows.iter().map(implement).collect::<Result<Vec<_>>>()?;

    let types = Vec::from_iter((0..fields.len()).map(|index| format_ident!("F{index}")));
    let (names, visibilities): (Vec<_>, Vec<_>) =
        fields.iter().map(|field| (&field.ident, &field.vis)).unzip();
    let (type_list, name_list) = (list(types.iter()), list(names.iter()));
    Ok(quote! {
        #[allow(dead_code, missing_docs, missing_debug_implementations)]
        const _: () = {
            #[derive(Clone, Copy)]
            #vis struct #named<#(#types),*> {
                #(#visibilities #names: #types,)*
            }

            #vis struct FalxNames;

            impl<#(#types),*> ::falx::args::Rename<#type_list> for FalxNames {
                type Output = #named<#(#types),*>;

                #[inline]
                fn rename(#name_list: #type_list) -> Self::Output {
                    #named { #(#names),* }
                }
            }

            #(#implementations)*
        };
    })
}
