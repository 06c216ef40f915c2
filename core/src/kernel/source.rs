//! Where a kernel's code came from, and so where it can run.

use std::any::type_name;

use granum_tools_api::Site;

use super::Kernel;
use super::bound::{Bound, Folding, Receiving, Returning};
use crate::compiler::Shader;
use crate::data::{IntoOperand, Operand};
use crate::error::Result;
use crate::space::Iteration;

/// The item that zipped data `D` gives an iteration of type `I`.
pub(super) type Item<D, I> =
    <<D as IntoOperand>::Operand as Operand<<I as Iteration>::Index>>::Item;

crate::__loops!();

/// The source of a kernel. `#[kernel]` makes a type of this trait for each function.
pub trait Source: Sized {
    /// Where the kernel can run.
    type Reach: Reach;
    /// The function's name. It is empty for a closure.
    const NAME: &'static str;
    /// A hash of the function's tokens.
    const HASH: u64;
    /// Builds its code for a GPU. A closure has none.
    const SHADER: Option<fn() -> Shader> = None;
    /// Where the function is written.
    const SITE: Option<Site> = None;
    /// Whether it is a built-in output, whose one operand is an element that it overwrites.
    const ONLY_STORES: bool = false;

    crate::__loops!(impl);

    /// Binds a function that returns its value.
    fn returning<I, D, F, V>(data: D, function: F) -> Bound<Returning, Self, I, V, D::Operand, F>
    where
        I: Iteration,
        D: IntoOperand<Operand: Operand<I::Index>>,
        F: Fn(I, Item<D, I>) -> V + Sync,
    {
        Bound::new(data.into_operand(), function)
    }

    /// Binds a function that folds into an accumulator.
    fn folding<I, D, F, V>(data: D, function: F) -> Bound<Folding, Self, I, V, D::Operand, F>
    where
        I: Iteration,
        D: IntoOperand<Operand: Operand<I::Index>>,
        F: Fn(I, Item<D, I>, &mut V) + Sync,
    {
        Bound::new(data.into_operand(), function)
    }

    /// Binds a function that receives a result.
    fn receiving<D, F, V>(data: D, function: F) -> Bound<Receiving, Self, usize, V, D::Operand, F>
    where
        D: IntoOperand<Operand: Operand<usize>>,
        F: Fn(usize, Item<D, usize>, V) + Sync,
    {
        Bound::new(data.into_operand(), function)
    }
}

/// The source of every closure.
#[derive(Debug)]
pub(super) enum Closure {}

impl Source for Closure {
    type Reach = OnHost;
    const NAME: &'static str = "";
    const HASH: u64 = 0;
}

/// A [`Source`] as data.
#[derive(Debug)]
pub struct Origin {
    /// Empty for a closure.
    pub(crate) name: &'static str,
    pub(crate) is_portable: bool,
    pub(crate) shader: Option<fn() -> Shader>,
    pub(crate) site: Option<Site>,
    pub(crate) only_stores: bool,
    /// The name of the function's type, and a hash of its tokens and the size of its captures.
    pub(super) type_name: fn() -> &'static str,
    pub(super) hash: u64,
}

impl Origin {
    pub(super) const fn of<S: Source, F>() -> Self {
        Self {
            name: S::NAME,
            is_portable: S::Reach::IS_PORTABLE,
            shader: S::SHADER,
            site: S::SITE,
            only_stores: S::ONLY_STORES,
            type_name: type_name::<F>,
            hash: S::HASH ^ size_of::<F>() as u64,
        }
    }
}

/// Where a kernel can run, and so how its dispatch reports failure.
pub trait Reach {
    sealed!();

    /// What a dispatch with the result `T` returns.
    type Outcome<T>;

    #[doc(hidden)]
    const IS_PORTABLE: bool;

    #[doc(hidden)]
    fn settle<T>(result: Result<T>) -> Self::Outcome<T>;
}

/// What a dispatch of the kernel `K` returns: `T` for a closure, else `Result<T>`.
pub type Outcome<K, T> = <<K as Kernel>::Reach as Reach>::Outcome<T>;

/// A closure runs only on the CPU. It fails only by a mistake in the program, so it panics.
#[derive(Debug)]
pub enum OnHost {}

/// A `#[kernel]` function runs on any back end, and a device can fail.
#[derive(Debug)]
pub enum Anywhere {}

impl Reach for OnHost {
    seal!();

    type Outcome<T> = T;
    const IS_PORTABLE: bool = false;

    #[track_caller]
    fn settle<T>(result: Result<T>) -> T {
        match result {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }
}

impl Reach for Anywhere {
    seal!();

    type Outcome<T> = Result<T>;
    const IS_PORTABLE: bool = true;

    fn settle<T>(result: Result<T>) -> Result<T> {
        result
    }
}
