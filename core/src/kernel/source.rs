//! Where a kernel's code came from, and so where it can run.

use std::any::type_name;

use super::Kernel;
use super::bound::{Bound, Folding, Receiving, Returning};
use crate::error::Result;
use crate::operand::{IntoOperand, Operand};
use crate::policy::Iteration;
use crate::shader::Shader;

/// The item that zipped data `D` gives an iteration of type `I`.
pub(super) type Item<D, I> =
    <<D as IntoOperand>::Operand as Operand<<I as Iteration>::Index>>::Item;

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

    /// Binds a function that returns its value.
    #[inline(always)]
    fn returning<I, D, F, V>(data: D, function: F) -> Bound<Returning, Self, I, V, D::Operand, F>
    where
        I: Iteration,
        D: IntoOperand<Operand: Operand<I::Index>>,
        F: Fn(I, Item<D, I>) -> V + Sync,
    {
        Bound::new(data.into_operand(), function)
    }

    /// Binds a function that folds into an accumulator.
    #[inline(always)]
    fn folding<I, D, F, V>(data: D, function: F) -> Bound<Folding, Self, I, V, D::Operand, F>
    where
        I: Iteration,
        D: IntoOperand<Operand: Operand<I::Index>>,
        F: Fn(I, Item<D, I>, &mut V) + Sync,
    {
        Bound::new(data.into_operand(), function)
    }

    /// Binds a function that receives a result.
    #[inline(always)]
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
    #[cfg(feature = "gpu")]
    pub(crate) shader: Option<fn() -> Shader>,
    /// Tells kernels with one label apart, in every run of the same source.
    identity: fn() -> u64,
}

impl Origin {
    pub(super) const fn of<S: Source, F>() -> Self {
        Self {
            name: S::NAME,
            is_portable: S::Reach::IS_PORTABLE,
            #[cfg(feature = "gpu")]
            shader: S::SHADER,
            identity: identity::<S, F>,
        }
    }

    /// A number for this kernel with these `settings`, which is the same in every run.
    #[inline]
    pub(crate) fn identity(&self, settings: impl IntoIterator<Item = usize>) -> u64 {
        let settings = settings.into_iter().map(|setting| setting as u64);
        settings.fold((self.identity)(), mix)
    }
}

fn identity<S: Source, F>() -> u64 {
    // A word at a time, which the optimiser folds to a constant for all but very long names.
    let (words, rest) = type_name::<F>().as_bytes().as_chunks::<8>();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    let rest = rest.iter().map(|&byte| u64::from(byte));
    words.chain(rest).fold(S::HASH ^ size_of::<F>() as u64, mix)
}

#[inline(always)]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Where a kernel can run, and so how its dispatch reports failure.
pub trait Reach {
    /// What a dispatch with the result `T` returns.
    type Outcome<T>;

    #[doc(hidden)]
    const IS_PORTABLE: bool;

    #[doc(hidden)]
    fn settle<T>(result: Result<T>) -> Self::Outcome<T>;
}

/// What a dispatch of the kernel `K` returns: `T` for a closure, else `Result<T>`.
pub type Outcome<K, T> = <<K as Kernel>::Reach as Reach>::Outcome<T>;

/// A closure runs only on the CPU. Only a mistake in the program can stop it, which is a panic.
#[derive(Debug)]
pub enum OnHost {}

/// A `#[kernel]` function runs on any back end, and a device can fail.
#[derive(Debug)]
pub enum Anywhere {}

impl Reach for OnHost {
    type Outcome<T> = T;
    const IS_PORTABLE: bool = false;

    #[inline(always)]
    #[track_caller]
    fn settle<T>(result: Result<T>) -> T {
        match result {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }
}

impl Reach for Anywhere {
    type Outcome<T> = Result<T>;
    const IS_PORTABLE: bool = true;

    #[inline(always)]
    fn settle<T>(result: Result<T>) -> Result<T> {
        result
    }
}
