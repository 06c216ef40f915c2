//! How rustc tells what an operator or a method in a body stands for.
//!
//! The macro makes a [`Site`] of each, with the types that the witness gave it, and calls `resolve`.
//! A site dereferences to that of the next level, so rustc takes the first level whose bounds hold:
//!
//! | Level | The call is to |
//! |---|---|
//! | 0 | what the printer has for this kind of type |
//! | 1, 2, 3 | a method of a `#[kernel]` inherent `impl`, trait `impl` or trait |
//! | 4, 5 | a `==` that is taken to be derived |
//! | 6 | nothing that a GPU has, on a type that is known: a compile error |
//! | 7 | a method of a generic parameter, which the registry may have |

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

use super::equality::is_structural;
use super::known::{Known, kind};
use super::witness::Slot;
use crate::compiler::{Call, Code, Fact, Fallback, Function};
use crate::data::Value;

/// How a call is written.
pub mod style {
    /// `x.name(..)` or `Type::name(..)`.
    #[derive(Debug)]
    pub enum Method {}

    /// A comparison, an index, a `for` or `<Type as Trait>::name(..)`, which only traits have. It
    /// looks through references.
    #[derive(Debug)]
    pub enum Forwarded {}

    /// The `==` that `contains` needs if it is an array's. A type may lack it.
    #[derive(Debug)]
    pub enum Implied {}

    /// Any other operator, or a conversion. Each operand's type counts as it is.
    #[derive(Debug)]
    pub enum Operator {}

    /// The `Sum` or `Product` of a type, which matters only if the argument is an iterator.
    #[derive(Debug)]
    pub enum Total {}
}

/// Where a method is written.
pub mod place {
    /// In an `impl` of no trait.
    #[derive(Debug)]
    pub enum Inherent {}

    /// In an `impl` of a trait.
    #[derive(Debug)]
    pub enum Implemented {}

    /// In a trait.
    #[derive(Debug)]
    pub enum Provided {}
}

/// The type for which every [`Callee`] is implemented.
#[derive(Debug)]
pub enum Lookup {}

/// A method with `#[kernel]`, whose name has the hash `NAME`, on the type `Owner`.
///
/// `Marker` is a type of the method's own crate, which satisfies the orphan rule and is inferred.
/// `Types` lists the result's type and then each argument's, as in `(R, (A, (B, ())))`.
pub trait Callee<Marker, Place, Style, const NAME: u64, Owner: ?Sized, Types> {
    /// The name of its trait, if it has one.
    const TRAIT: &'static str;

    /// Its code.
    fn function() -> Function;
}

/// The marker of a method that is called through a reference.
#[derive(Debug)]
pub struct Behind<M>(PhantomData<M>);

/// The styles that look through references.
pub trait Dereferences {}

impl Dereferences for style::Method {}
impl Dereferences for style::Forwarded {}
impl Dereferences for style::Implied {}

/// The styles in which `eq` can only be that of `PartialEq`.
pub trait Compares {}

impl Compares for style::Forwarded {}
impl Compares for style::Implied {}

macro_rules! references {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M, P, S, const N: u64, O: ?Sized, T> Callee<Behind<M>, P, S, N, $reference, T> for Lookup
        where
            S: Dereferences,
            Self: Callee<M, P, S, N, O, T>,
        {
            const TRAIT: &'static str = <Self as Callee<M, P, S, N, O, T>>::TRAIT;

            fn function() -> Function {
                <Self as Callee<M, P, S, N, O, T>>::function()
            }
        }
    )*};
}

references!(&O, &mut O);

/// A list of kinds that has `K` at `Position`, which is inferred.
pub trait Has<K, Position> {}

impl<K, Rest> Has<K, ()> for (K, Rest) {}
impl<K, First, Rest: Has<K, P>, P> Has<K, (P,)> for (First, Rest) {}

/// The kinds that operators apply to.
pub trait Numeric {}

impl Numeric for kind::Float {}
impl Numeric for kind::Fixed {}
impl Numeric for kind::Index {}
impl Numeric for kind::Flag {}
impl Numeric for kind::Unit {}

/// A list of types that lets a call of the style `S` be a standard one.
pub trait Ordinary<S> {}

impl<T, S: Dereferences> Ordinary<S> for T {}
impl<T> Ordinary<style::Total> for T {}
impl Ordinary<style::Operator> for () {}
impl<T: Known<Kind: Numeric>, Rest: Ordinary<style::Operator>> Ordinary<style::Operator>
    for (T, Rest)
{
}

/// A list of types with which a call of the style `S` cannot be through a generic bound.
pub trait Settled<S> {}

impl<T> Settled<style::Method> for T {}
impl<T> Settled<style::Forwarded> for T {}
impl<R, I: Known<Kind = kind::Stream>> Settled<style::Total> for (R, (I, ())) {}
impl Settled<style::Operator> for () {}
impl<T: Known, Rest: Settled<style::Operator>> Settled<style::Operator> for (T, Rest) {}

/// A list of types.
pub trait Types {
    /// The name of each.
    fn names() -> Vec<&'static str>;
}

impl Types for () {
    fn names() -> Vec<&'static str> {
        Vec::new()
    }
}

impl<T, Rest: Types> Types for (T, Rest) {
    fn names() -> Vec<&'static str> {
        [vec![type_name::<T>()], Rest::names()].concat()
    }
}

/// No type has this.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot do this with a `{Self}`",
    label = "a GPU has no code for this",
    note = "if the method or the operator is your own, write `#[kernel]` above its `impl`; \
        if not, write it out, and consume an iterator in the expression that makes it"
)]
pub trait Translated {}

/// A call of the method whose name has the hash `NAME`, in the style `S`, on the type `O`, with
/// the list of types `T`. The printer has it for the list of kinds `K`. A level infers `M`.
#[derive(Debug)]
pub struct Site<const LEVEL: u8, M, S, const NAME: u64, K, O: ?Sized, T> {
    types: PhantomData<(M, S, K, T, O)>,
}

impl<M, S, const NAME: u64, K, O: ?Sized, T> Site<0, M, S, NAME, K, O, T> {
    /// The first level.
    pub fn new(_owner: Slot<O>, _types: Slot<T>) -> Self {
        Self { types: PhantomData }
    }
}

macro_rules! levels {
    ($($level:literal => $next:literal),*) => {$(
        impl<M, S, const N: u64, K, O: ?Sized, T> Deref for Site<$level, M, S, N, K, O, T> {
            type Target = Site<$next, M, S, N, K, O, T>;

            fn deref(&self) -> &Self::Target {
                // It has no size, so nothing is allocated.
                Box::leak(Box::new(Site { types: PhantomData }))
            }
        }
    )*};
}

levels!(0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6, 6 => 7);

/// Declares `resolve` for one level: its generics, its type's arguments, its bounds and its code.
macro_rules! resolutions {
    ($([$($generics:tt)*] [$($site:tt)*] [$($bounds:tt)*] |$name:pat_param| $code:expr;)*) => {$(
        impl<const N: u64, K, T, $($generics)*> Site<$($site)*>
        where
            $($bounds)*
        {
            /// What the method called `name` stands for.
            pub fn resolve(&self, $name: &'static str) -> Fact {
                Fact::Code($code)
            }
        }
    )*};
}

resolutions! {
    [M, S, O: ?Sized] [0, M, S, N, K, O, T] [O: Known, K: Has<O::Kind, M>, T: Ordinary<S>]
    |name| standard(type_name::<O>(), name);

    [M, O: ?Sized] [1, M, style::Method, N, K, O, T]
    [Lookup: Callee<M, place::Inherent, style::Method, N, O, T>]
    |_| Code::Own(<Lookup as Callee<M, place::Inherent, style::Method, N, O, T>>::function);

    [M, S, O: ?Sized] [2, M, S, N, K, O, T] [Lookup: Callee<M, place::Implemented, S, N, O, T>]
    |_| Code::Own(<Lookup as Callee<M, place::Implemented, S, N, O, T>>::function);

    [M, S, O: ?Sized] [3, M, S, N, K, O, T] [Lookup: Callee<M, place::Provided, S, N, O, T>, T: Types]
    |name| open::<O, T>(name, Fallback::Provided(
        <Lookup as Callee<M, place::Provided, S, N, O, T>>::TRAIT,
        <Lookup as Callee<M, place::Provided, S, N, O, T>>::function,
    ));

    [S: Compares, O] [4, (), S, N, K, O, T] [O: Value + PartialEq, Name<N>: IsEq, T: Types]
    |name| open::<O, T>(name, Fallback::Equality(O::TYPE, is_structural::<O>));

    [S: Compares, O] [5, (), S, N, K, &O, T] [O: Value + PartialEq, Name<N>: IsEq, T: Types]
    |name| open::<O, T>(name, Fallback::Equality(O::TYPE, is_structural::<O>));

    [S, O: ?Sized] [7, (), S, N, K, O, T] [T: Types]
    |name| open::<O, T>(name, Fallback::Standard);
}

impl<S, const N: u64, K, O: Known + ?Sized, T: Settled<S>> Site<6, (), S, N, K, O, T> {
    /// Does not compile.
    pub fn resolve(&self, _name: &'static str) -> Fact
    where
        O: Translated,
    {
        unreachable!("no type is `Translated`")
    }
}

/// The hash of a method's name.
#[derive(Debug)]
pub enum Name<const HASH: u64> {}

/// The name `eq`, by its FNV-1a hash.
pub trait IsEq {}

impl IsEq for Name<0x088e_3b07_b539_4bc3> {}

fn open<O: ?Sized, T: Types>(method: &'static str, fallback: Fallback) -> Code {
    Code::Open(Call {
        method,
        owner: type_name::<O>(),
        arguments: T::names().split_off(1),
        fallback,
    })
}

/// A standard method. An array borrows most of its methods from slices, so a trait may hide them.
fn standard(owner: &'static str, method: &'static str) -> Code {
    let is_array = owner
        .trim_start_matches(['&'])
        .trim_start_matches("mut ")
        .starts_with('[');
    if !is_array || ["index", "index_mut", "map"].contains(&method) {
        return Code::Standard;
    }
    Code::Open(Call {
        method,
        owner,
        arguments: Vec::new(),
        fallback: Fallback::Slice,
    })
}
