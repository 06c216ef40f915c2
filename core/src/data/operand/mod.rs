//! Data zipped over an index space, so that each iteration gets its own item.
//!
//! This is what keeps kernels safe: an operand gives different indices disjoint items, and a
//! pattern visits each index once.

mod argument;
mod fields;
mod lines;
mod positions;
mod private;
mod scratch;
mod simple;
mod tiles;

pub(crate) use argument::{Argument, Select};
pub use fields::{Pass, Views, Zipped};
pub use lines::{Chunks, Rows, Segments};
pub use positions::{Distinct, Offsets, Position, Scatter};
pub use private::Private;
pub(crate) use scratch::ScratchBytes;
pub use scratch::{Scratch, ScratchElement, ScratchSize};
use simple::Uniform;
pub use simple::Whole;
pub use tiles::Tiles;

use std::mem::ManuallyDrop;
use std::{fmt, ptr};

/// What a loop knows about its operands when it is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    /// Whether [`Operand::is_dense`] holds, so that innermost strides are the constant 1.
    pub(crate) dense: bool,
    /// Whether the innermost loop runs along the first axis.
    pub(crate) column_major: bool,
    /// The size of the team that the item is for.
    pub(crate) team_size: usize,
}

impl Hint {
    /// Assumes nothing.
    pub(crate) const GENERAL: Self = Self {
        dense: false,
        column_major: false,
        team_size: 1,
    };

    /// The axis of a view of `rank` that the innermost loop runs along.
    #[inline]
    fn inner_axis(column_major: bool, rank: usize) -> usize {
        if column_major {
            0
        } else {
            rank.saturating_sub(1)
        }
    }

    /// The axis of a view of `rank` whose stride is known to be 1.
    #[inline]
    fn unit_axis(self, rank: usize) -> Option<usize> {
        self.dense
            .then_some(Self::inner_axis(self.column_major, rank))
    }
}

/// Data that gives each index of type `I` an item. It cannot be implemented outside Granum.
///
/// # Safety
///
/// The items of different indices that it [covers](Self::covers) must not conflict.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be zipped over an index of type `{I}`",
    note = "zipped data has the rank of the index space; `rows`, `chunks` and `whole` change that"
)]
pub unsafe trait Operand<I>: Send {
    sealed!();

    /// What one iteration gets.
    type Item;

    /// Whether an item is an element or a copy, so that using it takes no bounds check.
    #[doc(hidden)]
    const IS_PLAIN: bool = false;

    /// Whether the CPU can make the item of every index below `end`.
    #[doc(hidden)]
    fn covers(&self, end: &[usize]) -> bool;

    /// Whether the strides that the innermost loop follows are 1.
    #[doc(hidden)]
    fn is_dense(&self, column_major: bool) -> bool;

    #[doc(hidden)]
    #[inline]
    fn scratch(&self) -> ScratchBytes {
        ScratchBytes::default()
    }

    /// Gives `visit` one argument for each operand in this.
    #[doc(hidden)]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>));

    /// # Safety
    ///
    /// The operand must cover `index` and agree with `hint`, and no index may be asked for twice.
    #[doc(hidden)]
    unsafe fn item(&self, index: I, hint: Hint) -> Self::Item;

    /// Asks the processor to start fetching the item of `index`, which need not exist.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch(&self, _index: I) {}

    /// Calls `body` with an operand that gives the same items for the `len` indices from `first`
    /// along the innermost loop, and whose writes the optimiser knows not to alias.
    ///
    /// # Safety
    ///
    /// The operand must be dense and cover those indices, of which there must be some. `body` may
    /// ask for no others, and only with a dense hint.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn with_run<T>(
        &self,
        _first: I,
        _len: usize,
        _hint: Hint,
        body: impl FnOnce(&Self) -> T,
    ) -> T {
        body(self)
    }
}

/// Data that can become an [`Operand`]. [`Zip`](crate::Zip) lists the kinds.
pub trait IntoOperand {
    sealed!();

    /// What it becomes.
    type Operand;

    #[doc(hidden)]
    fn into_operand(self) -> Self::Operand;
}

impl<D: crate::data::IntoView> IntoOperand for D {
    seal!();

    type Operand = D::View;

    fn into_operand(self) -> D::View {
        self.into_view()
    }
}

/// Implements [`IntoOperand`] for types that are operands already.
macro_rules! already_operands {
    ($([$($generics:tt)*] $operand:ty;)*) => {$(
        impl<$($generics)*> fmt::Debug for $operand {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($operand))
            }
        }

        impl<$($generics)*> IntoOperand for $operand {
            seal!();

            type Operand = Self;

            fn into_operand(self) -> Self {
                self
            }
        }
    )*};
}

already_operands! {
    [T] Uniform<T>;
    [B, const R: usize] Whole<B, R>;
    [B, const R: usize] Rows<B, R>;
    [B] Chunks<B>;
    [B, P] Segments<'_, B, P>;
    [B, P] Scatter<'_, B, P>;
    [B, const R: usize] Tiles<B, R>;
    [S, D] Zipped<S, D>;
    [T, const R: usize] ScratchSize<T, R>;
}

/// Lets the threads of one dispatch share an operand, from which each takes its own items.
pub(crate) struct Shared<D>(D);

// SAFETY: Sharing gives other threads only items, each to one thread, which is what `Send` allows.
unsafe impl<D: Send> Sync for Shared<D> {}

impl<D> Shared<D> {
    pub(crate) fn new(operand: D) -> Self {
        Self(operand)
    }

    /// The operand, which must be used only through [`Operand`].
    pub(crate) fn get(&self) -> &D {
        &self.0
    }
}

/// Calls `with_run` on each operand in turn, and evaluates `$last` inside them all.
macro_rules! nest_runs {
    ($first:ident $len:ident $hint:ident $last:block) => { $last };
    ($first:ident $len:ident $hint:ident $last:block $D:ident $($rest:ident)*) => {
        $D.with_run($first, $len, $hint, #[inline(always)] move |$D| {
            nest_runs!($first $len $hint $last $($rest)*)
        })
    };
}

macro_rules! tuples {
    () => { tuples!(@impl); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@impl $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($D:ident)*) => {
        #[allow(non_snake_case, clippy::unused_unit)]
        impl<$($D: IntoOperand),*> IntoOperand for ($($D,)*) {
            seal!();

            type Operand = ($($D::Operand,)*);

            fn into_operand(self) -> Self::Operand {
                let ($($D,)*) = self;
                ($($D.into_operand(),)*)
            }
        }

        #[allow(non_snake_case, unused_variables, unused_unsafe, clippy::unused_unit)]
        // SAFETY: Each member gives disjoint items, and the borrow checker keeps members apart.
        unsafe impl<Ix: Copy, $($D: Operand<Ix>),*> Operand<Ix> for ($($D,)*) {
            seal!();

            type Item = ($($D::Item,)*);

            const IS_PLAIN: bool = true $(&& $D::IS_PLAIN)*;

            fn covers(&self, end: &[usize]) -> bool {
                let ($($D,)*) = self;
                true $(& $D.covers(end))*
            }

            fn is_dense(&self, column_major: bool) -> bool {
                let ($($D,)*) = self;
                true $(& $D.is_dense(column_major))*
            }

            fn scratch(&self) -> ScratchBytes {
                let ($($D,)*) = self;
                ScratchBytes::default() $(.plus($D.scratch()))*
            }

            #[inline]
            fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
                let ($($D,)*) = self;
                $($D.describe(visit);)*
            }

            #[inline(always)]
            unsafe fn item(&self, index: Ix, hint: Hint) -> Self::Item {
                let ($($D,)*) = self;
                // SAFETY: Each index comes once, and a tuple covers it or is dense only if all do.
                ($(unsafe { $D.item(index, hint) },)*)
            }

            #[inline(always)]
            fn prefetch(&self, index: Ix) {
                let ($($D,)*) = self;
                $($D.prefetch(index);)*
            }

            #[inline(always)]
            unsafe fn with_run<T>(
                &self,
                first: Ix,
                len: usize,
                hint: Hint,
                body: impl FnOnce(&Self) -> T,
            ) -> T {
                let ($($D,)*) = self;
                // SAFETY: The tuple is dense and covers the run, so each member does too. The
                // copies are used only as the originals would be, and are not dropped.
                unsafe {
                    nest_runs!(first len hint {
                        body(&ManuallyDrop::new(($(ptr::read($D),)*)))
                    } $($D)*)
                }
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P);
