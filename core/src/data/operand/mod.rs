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
pub(crate) mod streaming;
mod tiles;
mod window;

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
pub(crate) use window::Window;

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
    /// A window that every whole view with the rank of the index holds around it.
    pub(crate) window: Option<Window>,
    /// Where along the innermost loop the [buffers](Operand::with_buffers) start, if there are any.
    pub(crate) buffered_from: Option<usize>,
    /// The operand's [case](Operand::case), so that its flags are constants.
    pub(crate) case: Option<usize>,
}

impl Hint {
    /// Assumes nothing.
    pub(crate) const GENERAL: Self = Self {
        dense: false,
        column_major: false,
        team_size: 1,
        window: None,
        buffered_from: None,
        case: None,
    };

    /// The hint for the next member of a tuple, which has `cases`. This is left with the others'.
    #[inline(always)]
    fn next_member(&mut self, cases: usize) -> Self {
        let case = self.case.map(|case| case % cases);
        self.case = self.case.map(|case| case / cases);
        Self { case, ..*self }
    }

    /// The same, for buffers that start at `first`.
    #[inline(always)]
    pub(crate) fn buffered(self, first: &[usize]) -> Self {
        Self {
            buffered_from: Some(first[Self::inner_axis(self.column_major, first.len())]),
            ..self
        }
    }

    #[inline(always)]
    fn place_in_buffer(self, index: &[usize]) -> usize {
        index[Self::inner_axis(self.column_major, index.len())] - self.buffered_from.unwrap_or(0)
    }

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

    /// How many combinations its flags and small enums have.
    #[doc(hidden)]
    const CASES: usize = 1;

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
    /// The operand must cover `index` and agree with `hint`, and no item of it may be alive.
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

    /// Which of the [`CASES`](Self::CASES) it holds.
    #[doc(hidden)]
    #[inline(always)]
    fn case(&self) -> usize {
        0
    }

    /// Calls `body` with an operand whose mutable elements are in buffers, for
    /// [`streaming::STRIP`] indices at a time. They start as copies of the element at `first`.
    ///
    /// # Safety
    ///
    /// The operand must cover `first`, and its elements must be [`Value`](crate::Value)s. `body`
    /// may ask for items only with a [buffered](Hint::buffered) hint, and none may outlive it.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn with_buffers<T>(&self, _first: I, body: impl FnOnce(&Self) -> T) -> T {
        body(self)
    }

    /// [Streams](streaming) the buffers of this operand to the run of `len` from `first` in `to`.
    ///
    /// # Safety
    ///
    /// `to` must have made it in [`with_buffers`](Self::with_buffers), and must be dense and cover
    /// the run, which the buffers must hold. The caller must then drop a [`streaming::Fence`].
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn flush(&self, _to: &Self, _first: I, _len: usize) {}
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

/// Calls `$method` on each operand in turn, and evaluates `$last` inside them all.
macro_rules! nest {
    ($method:ident $arguments:tt $last:block) => { $last };
    ($method:ident ($($argument:ident)*) $last:block $D:ident $($rest:ident)*) => {
        $D.$method($($argument,)* #[inline(always)] move |$D| {
            nest!($method ($($argument)*) $last $($rest)*)
        })
    };
}

/// Implements a method that lends a changed operand, for a tuple of `$D`.
macro_rules! lend_tuple {
    ($method:ident($($argument:ident: $ty:ty),*) $($D:ident)*) => {
        #[inline(always)]
        unsafe fn $method<T>(&self, $($argument: $ty,)* body: impl FnOnce(&Self) -> T) -> T {
            let ($($D,)*) = self;
            // SAFETY: What holds for the tuple holds for each member. The copies are used only as
            // the originals would be, and are not dropped.
            unsafe {
                nest!($method ($($argument)*) {
                    body(&ManuallyDrop::new(($(ptr::read($D),)*)))
                } $($D)*)
            }
        }
    };
}

macro_rules! tuples {
    () => { tuples!(@impl); };
    ($First:ident $first:ident $($rest:ident)*) => {
        tuples!(@impl $First $first $($rest)*);
        tuples!($($rest)*);
    };
    (@impl $($D:ident $to:ident)*) => {
        #[allow(non_snake_case, clippy::unused_unit)]
        impl<$($D: IntoOperand),*> IntoOperand for ($($D,)*) {
            seal!();

            type Operand = ($($D::Operand,)*);

            fn into_operand(self) -> Self::Operand {
                let ($($D,)*) = self;
                ($($D.into_operand(),)*)
            }
        }

        #[allow(non_snake_case, unused, clippy::unused_unit)]
        // SAFETY: Each member gives disjoint items, and the borrow checker keeps members apart.
        unsafe impl<Ix: Copy, $($D: Operand<Ix>),*> Operand<Ix> for ($($D,)*) {
            seal!();

            type Item = ($($D::Item,)*);

            const IS_PLAIN: bool = true $(&& $D::IS_PLAIN)*;
            const CASES: usize = 1_usize $(.saturating_mul($D::CASES))*;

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
            fn case(&self) -> usize {
                let (($($D,)*), mut case, mut before) = (self, 0, 1);
                $((case, before) = (case + before * $D.case(), before * $D::CASES);)*
                case
            }

            #[inline(always)]
            unsafe fn item(&self, index: Ix, mut hint: Hint) -> Self::Item {
                let ($($D,)*) = self;
                // SAFETY: Each index comes once, and a tuple covers it or is dense only if all do.
                ($(unsafe { $D.item(index, hint.next_member($D::CASES)) },)*)
            }

            #[inline(always)]
            fn prefetch(&self, index: Ix) {
                let ($($D,)*) = self;
                $($D.prefetch(index);)*
            }

            lend_tuple!(with_run(first: Ix, len: usize, hint: Hint) $($D)*);
            lend_tuple!(with_buffers(first: Ix) $($D)*);

            #[inline(always)]
            unsafe fn flush(&self, to: &Self, first: Ix, len: usize) {
                let (($($D,)*), ($($to,)*)) = (self, to);
                // SAFETY: Each member of `to` made the same member of this.
                $(unsafe { $D.flush($to, first, len) };)*
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
