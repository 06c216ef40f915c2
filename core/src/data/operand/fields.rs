//! A struct of views, as one operand.

use std::marker::PhantomData;
use std::ptr;

use super::{Argument, Hint, IntoOperand, Operand, ScratchBytes, Uniform};
use crate::data::Value;

/// A struct whose fields are what a kernel's parameters can be, so that it can take them as one.
///
/// Derive it. A struct of whole views and values is passed as it is. One with elements, rows or
/// tiles is what an iteration gets: the kernel writes its lifetime, as in `Cell<'_>`, and the caller
/// passes `Cell::zip(..)` with an argument for each field.
///
/// ```
/// use granum::prelude::*;
///
/// #[derive(Clone, Copy, Views)]
/// struct Flow<'a> {
///     density: ViewRef<'a, f32, 1>,
///     speed: ViewRef<'a, f32, 1>,
/// }
///
/// #[derive(Views)]
/// struct Flux<'a> {
///     mass: &'a mut f32,
///     momentum: &'a mut f32,
/// }
///
/// #[kernel]
/// fn fluxes(i: usize, flux: Flux<'_>, flow: Flow) {
///     *flux.mass = flow.density[i] * flow.speed[i];
///     *flux.momentum = *flux.mass * flow.speed[i];
/// }
///
/// let (density, speed) = (View::from_fn("ρ", [2], |_| 2.0)?, View::from_fn("u", [2], |_| 3.0)?);
/// let (mut mass, mut momentum) = (View::new("mass", [2])?, View::new("momentum", [2])?);
/// let flow = Flow { density: density.view(), speed: speed.view() };
/// parallel_for("fluxes", 2, fluxes(Flux::zip(&mut mass, &mut momentum), flow))?;
/// assert_eq!(momentum.to_vec()?, [18.0; 2]);
/// # Ok::<(), granum::Error>(())
/// ```
pub trait Views {
    /// A tuple of the fields.
    #[doc(hidden)]
    type Items;

    #[doc(hidden)]
    fn assemble(items: Self::Items) -> Self;
}

/// Gives each iteration the struct `S`, made of its items of the data `D`. See [`Views`].
#[repr(transparent)]
pub struct Zipped<S, D>(D, PhantomData<fn() -> S>);

impl<S, D> Zipped<S, D> {
    #[doc(hidden)]
    #[inline]
    pub fn new(fields: impl IntoOperand<Operand = D>) -> Self {
        Self(fields.into_operand(), PhantomData)
    }
}

/// Implements a method that lends a changed operand.
macro_rules! lend_fields {
    ($method:ident($($argument:ident: $ty:ty),*)) => {
        #[inline(always)]
        unsafe fn $method<T>(&self, $($argument: $ty,)* body: impl FnOnce(&Self) -> T) -> T {
            // SAFETY: What holds for this holds for `D`, over which `Self` is transparent.
            unsafe {
                self.0.$method(
                    $($argument,)*
                    #[inline(always)]
                    |data| body(&*ptr::from_ref(data).cast()),
                )
            }
        }
    };
}

// SAFETY: An item holds the items of the same index of `D`, and nothing else.
unsafe impl<I, S: Views, D: Operand<I, Item = S::Items>> Operand<I> for Zipped<S, D> {
    seal!();

    type Item = S;

    const IS_PLAIN: bool = D::IS_PLAIN;
    const CASES: usize = D::CASES;

    fn covers(&self, end: &[usize]) -> bool {
        self.0.covers(end)
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.0.is_dense(column_major)
    }

    fn scratch(&self) -> ScratchBytes {
        self.0.scratch()
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        self.0.describe(visit);
    }

    #[inline(always)]
    unsafe fn item(&self, index: I, hint: Hint) -> S {
        // SAFETY: Each index comes once, and this covers it or is dense only if `D` is.
        S::assemble(unsafe { self.0.item(index, hint) })
    }

    #[inline(always)]
    fn case(&self) -> usize {
        self.0.case()
    }

    #[inline(always)]
    fn prefetch(&self, index: I) {
        self.0.prefetch(index);
    }

    lend_fields!(with_run(first: I, len: usize, hint: Hint));
    lend_fields!(with_buffers(first: I));

    #[inline(always)]
    unsafe fn flush(&self, to: &Self, first: I, len: usize) {
        // SAFETY: The data of `to` made that of this.
        unsafe { self.0.flush(&to.0, first, len) };
    }
}

/// What a kernel takes for a value or for a struct of [`Views`], over an index of type `I`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to this parameter",
    note = "pass a `Value`; for a struct of `Views` that has elements, rows or tiles, write the \
        parameter with its lifetime, as in `Cell<'_>`, and pass `Cell::zip(..)`"
)]
pub trait Pass<I> {
    /// What each iteration gets.
    type Item;

    #[doc(hidden)]
    fn pass(self) -> impl IntoOperand<Operand: Operand<I, Item = Self::Item>>;
}

#[diagnostic::do_not_recommend]
impl<I, T: Value> Pass<I> for T {
    type Item = T;

    #[inline]
    fn pass(self) -> impl IntoOperand<Operand: Operand<I, Item = T>> {
        Uniform(self)
    }
}

#[diagnostic::do_not_recommend]
impl<I, S: Views, D: Operand<I, Item = S::Items>> Pass<I> for Zipped<S, D> {
    type Item = S;

    #[inline]
    fn pass(self) -> impl IntoOperand<Operand: Operand<I, Item = S>> {
        self
    }
}
