//! `#[derive(Views)]`: a struct whose fields are a kernel's parameters.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Result, parse_quote};

use crate::parameter::{Binding, Parameter, nested};

pub(crate) fn derive(item: DeriveInput) -> Result<TokenStream> {
    let (
        Data::Struct(DataStruct {
            fields: Fields::Named(fields),
            ..
        }),
        [life],
    ) = (&item.data, &*Vec::from_iter(item.generics.lifetimes()))
    else {
        let advice = "write a struct with named fields and one lifetime, as in `Fields<'a>`";
        return Err(Error::new_spanned(&item.ident, advice));
    };
    let (mut bindings, mut names, mut is_shared) = (Vec::new(), Vec::new(), true);
    for field in &fields.named {
        let (name, parameter) = (
            field.ident.as_ref().expect("it is named"),
            Parameter::of(&field.ty)?,
        );
        is_shared &= matches!(parameter, Parameter::Whole { .. } | Parameter::Shared(_));
        if let Parameter::Scratch { .. } = parameter {
            return Err(Error::new_spanned(
                &field.ty,
                "write scratch as a parameter of its own",
            ));
        }
        bindings.push(parameter.bind(name, &life.lifetime, &quote!(__I)));
        names.push(name);
    }
    let each = |part: fn(&Binding) -> &TokenStream| Vec::from_iter(bindings.iter().map(part));
    let (takes, roles) = (each(|each| &each.takes), each(|each| &each.role));
    let operands = nested(each(|each| &each.operand));
    let (items, parts) = (
        nested(fields.named.iter().map(|field| &field.ty)),
        nested(&names),
    );
    let labels = names.iter().map(|name| name.to_string());

    let (ident, visibility) = (&item.ident, &item.vis);
    let (generics, arguments, clause) = item.generics.split_for_impl();
    let mut indexed = item.generics.clone();
    indexed
        .params
        .push(parse_quote!(__I: ::granum::generic::Index));
    let indexed = indexed.split_for_impl().0;
    let passed = is_shared.then(|| {
        quote! {
            #[automatically_derived]
            impl #indexed ::granum::generic::Pass<__I> for #ident #arguments #clause {
                type Item = Self;

                #[inline]
                fn pass(self) -> impl ::granum::generic::IntoOperand<
                    Operand: ::granum::generic::Operand<__I, Item = Self>
                > {
                    Self::zip::<__I>(#(self.#names),*)
                }
            }
        }
    });
    Ok(quote! {
        #[automatically_derived]
        impl #generics #ident #arguments #clause {
            /// Binds each field as a kernel binds a parameter of that type.
            #[inline]
            #[allow(clippy::too_many_arguments, dead_code)]
            #visibility fn zip<__I: ::granum::generic::Index>(#(#names: #takes),*)
                -> ::granum::generic::Zipped<
                    Self,
                    impl ::granum::generic::Operand<__I, Item = #items>,
                >
            {
                ::granum::generic::Zipped::new(#operands)
            }
        }

        #[automatically_derived]
        impl #generics ::granum::Views for #ident #arguments #clause {
            type Items = #items;

            #[inline(always)]
            fn assemble(#parts: Self::Items) -> Self {
                Self { #(#names),* }
            }
        }

        #[automatically_derived]
        impl #generics ::granum::__private::Parameter for #ident #arguments #clause {
            fn role() -> ::granum::__private::Role {
                ::granum::__private::Role::Fields(::std::vec![#((#labels, #roles)),*])
            }
        }

        #[automatically_derived]
        impl #generics ::granum::__private::Known for #ident #arguments #clause {
            type Kind = ::granum::__private::kind::Plain;
        }

        #passed
    })
}
