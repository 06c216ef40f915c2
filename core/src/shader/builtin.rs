//! The shaders of the built-in kernels, whose closures are in `kernel::builtin`.
//!
//! They are written as trees, since those kernels must exist without the `macros` feature too.

use std::any::TypeId;

use super::Expr::{
    self, Apply, Assign, Cast, Deref, Fact as Known, Field, If, Index, Local, Refuse, Tuple,
};
use super::{Fact, Function, Pattern, Role, Shader, Type};
use crate::{Prefix, Value};

/// A kernel over a range, whose parameters are `i` and then these.
macro_rules! shader {
    (|$($name:ident: $role:ident($ty:ty)),*| $body:expr $(, $fact:expr)?) => {
        Shader {
            function: Function {
                parameters: const { &[name("i"), $(name(stringify!($name))),*] },
                body: $body,
                facts: vec![$($fact)?],
                fast_math: false,
            },
            roles: vec![Role::Index(usize::TYPE), $(Role::$role(<$ty>::TYPE)),*],
        }
    };
}

const fn name(name: &'static str) -> Pattern {
    Pattern::Name {
        name,
        mutable: false,
    }
}

const FROM: Expr = Deref(&Local("from"));
const TO: Expr = Deref(&Local("to"));
const BEFORE: Expr = Field(&Local("prefix"), "before");
const AFTER: Expr = Field(&Local("prefix"), "after");

pub(crate) fn store<V: Value>() -> Shader {
    shader!(|to: Argument(V), total: Result(V)| &Assign(&TO, None, &Local("total")))
}

pub(crate) fn read<T: Value, V: Value>() -> Shader {
    let body = match (T::TYPE, V::TYPE) {
        _ if TypeId::of::<T>() == TypeId::of::<V>() => &FROM,
        (Type::Scalar(_), Type::Scalar(_)) => &Cast(&FROM, 0),
        _ => &Refuse(
            "on a GPU, a scan converts only numbers; \
             write `Scan::new` with a `#[kernel]` that converts",
        ),
    };
    shader!(|from: Argument(T)| body, Fact::Type(V::TYPE))
}

pub(crate) fn write_after<V: Value>() -> Shader {
    shader!(|to: Argument(V), prefix: Result(Prefix<V>)| &Assign(&TO, None, &AFTER))
}

pub(crate) fn write_before<V: Value>() -> Shader {
    shader!(|to: Argument(V), prefix: Result(Prefix<V>)| &Assign(&TO, None, &BEFORE))
}

pub(crate) fn key_changes<T: Value>() -> Shader {
    const PREVIOUS: Expr = Index(&Local("keys"), &Apply("-", &[Local("i"), Known(0)]));
    let body = match T::TYPE {
        Type::Scalar(_) => &Apply("!=", &[Local("key"), PREVIOUS]),
        _ => &Refuse(
            "on a GPU, `by_key` compares only numbers; \
             write `restart_where` with a `#[kernel]` that compares",
        ),
    };
    shader!(
        |key: Argument(T), keys: Argument(T)| body,
        Fact::constant(&1_usize)
    )
}

pub(crate) fn compaction<T: Value>() -> Shader {
    const KEPT: Expr = Apply("!=", &[AFTER, BEFORE]);
    const FITS: Expr = Apply("<", &[BEFORE, Apply("len", &[Local("to")])]);
    const COPY: Expr = Assign(&Index(&Local("to"), &BEFORE), None, &FROM);
    let body = &If(&Apply("&", &[KEPT, FITS]), &COPY, &Tuple(&[]));
    shader!(|from: Argument(T), to: Argument(T), prefix: Result(Prefix<usize>)| body)
}
