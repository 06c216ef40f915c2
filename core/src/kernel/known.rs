//! The kinds of type whose methods the printer has. The macro has the table of those methods.

use std::cmp::Ordering;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::{array, iter, slice};

use crate::data::{Atomic, AtomicValue, Extremes, Iter, Located, Part, Prefix, Private, Scratch};
use crate::space::Team;

/// A type that is not a generic parameter, so that what it lacks can be refused at once.
pub trait Known {
    /// One of [`kind`].
    type Kind;
}

/// The kinds of [`Known`] type.
#[allow(missing_docs)]
pub mod kind {
    macro_rules! kinds {
        ($($(#[$doc:meta])* $name:ident)*) => {$(
            $(#[$doc])*
            #[derive(Debug)]
            pub enum $name {}
        )*};
    }

    kinds! {
        Float
        /// An integer with the same width everywhere.
        Fixed
        /// `usize` or `isize`.
        Index
        Flag
        /// `()`, which also fills the gaps in a list of types.
        Unit
        Optional
        Array
        Range
        /// An iterator.
        Stream
        View
        Atomic
        /// A team or a phase.
        Team
        /// Anything whose only standard method is `clone`.
        Plain
    }
}

macro_rules! known {
    ($($kind:ident: $([$($generics:tt)*] $ty:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Known for $ty {
            type Kind = kind::$kind;
        }
    )*)*};
}

known! {
    Float: [] f32, [] f64;
    Fixed: [] i8, [] i16, [] i32, [] i64, [] i128, [] u8, [] u16, [] u32, [] u64, [] u128;
    Index: [] isize, [] usize;
    Flag: [] bool;
    Unit: [] ();
    Optional: [T] Option<T>;
    Array: [T, const N: usize] [T; N], [T] [T];
    Range: [T] Range<T>, [T] RangeInclusive<T>, [T] RangeFrom<T>, [T] RangeTo<T>,
        [T] RangeToInclusive<T>;
    Stream: [B] Iter<B>, [T, const N: usize] array::IntoIter<T, N>, [T] slice::Iter<'_, T>,
        [T] slice::IterMut<'_, T>, [T] slice::Windows<'_, T>, [I] iter::Cloned<I>,
        [I] iter::Copied<I>, [I] iter::Enumerate<I>, [I] iter::Rev<I>, [I] iter::Skip<I>,
        [I] iter::StepBy<I>, [I] iter::Take<I>, [I, J] iter::Chain<I, J>, [I, J] iter::Zip<I, J>,
        [I, F] iter::Filter<I, F>, [I, F] iter::FilterMap<I, F>, [I, F] iter::Map<I, F>,
        [I, F] iter::SkipWhile<I, F>, [I, F] iter::TakeWhile<I, F>,
        [I, J: IntoIterator, F] iter::FlatMap<I, J, F>;
    View: [B, const R: usize] Part<B, R>, [T, const R: usize] Scratch<T, R>;
    Atomic: [T: AtomicValue] Atomic<T>;
    Team: [const R: usize] Team<R>;
    Plain: [] Ordering, [T, I] Located<T, I>, [T] Extremes<T>, [T] Prefix<T>,
        [T, const R: usize] Private<T, R>,
        [A] (A,), [A, B] (A, B), [A, B, C] (A, B, C), [A, B, C, D] (A, B, C, D);
}

#[diagnostic::do_not_recommend]
impl<T: Known + ?Sized> Known for &T {
    type Kind = T::Kind;
}

#[diagnostic::do_not_recommend]
impl<T: Known + ?Sized> Known for &mut T {
    type Kind = T::Kind;
}
