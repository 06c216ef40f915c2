//! Elements that many iterations may update at once.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};

use super::{Part, ViewMut, ViewRef};
use crate::data::Value;

/// An element that any iteration may read and update, from [`atomic`](ViewMut::atomic).
///
/// Updates return the old value. They order nothing else: other writes become visible when the
/// kernel or the phase ends. Integers wrap, and a float sum's rounding depends on the order in
/// which threads arrive.
#[repr(transparent)]
pub struct Atomic<T: AtomicValue>(T::Cell);

impl<'a, T: AtomicValue, const R: usize> ViewMut<'a, T, R> {
    /// The same elements as atomics, which any iteration may update.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let (digits, mut counts) = ([3, 1, 3, 3, 0], [0_u32; 4]);
    /// let bins = (&mut counts).into_view().atomic();
    /// parallel_for("histogram", 5, digits.each(|_, &digit| _ = bins[[digit]].fetch_add(1)));
    /// assert_eq!(counts, [1, 1, 0, 3]);
    /// ```
    #[inline]
    pub fn atomic(self) -> ViewRef<'a, Atomic<T>, R> {
        const { assert!(align_of::<T>() == align_of::<Atomic<T>>()) };
        // SAFETY: An atomic has the size of its value and, as asserted, the alignment. The
        // elements were borrowed exclusively, so every access while this lives is atomic.
        unsafe { Part::from_raw(self.raw) }
    }
}

/// A number that has atomic operations: `u32`, `i32`, `u64`, `i64`, `usize`, `f32` or `f64`.
pub trait AtomicValue: Value + sealed::Operations {}

/// An [`AtomicValue`] that has bitwise operations too.
pub trait AtomicInteger: AtomicValue + sealed::Bitwise {}

mod sealed {
    pub trait Operations: Sized {
        type Cell: Default + Send + Sync;
        fn load(cell: &Self::Cell) -> Self;
        fn store(cell: &Self::Cell, value: Self);
        fn compare_exchange(cell: &Self::Cell, expected: Self, new: Self) -> Self;
        fn swap(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_add(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_sub(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_min(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_max(cell: &Self::Cell, value: Self) -> Self;
    }

    pub trait Bitwise: Operations {
        fn fetch_and(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_or(cell: &Self::Cell, value: Self) -> Self;
        fn fetch_xor(cell: &Self::Cell, value: Self) -> Self;
    }
}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&self, value: T) -> T {
            T::$name(&self.0, value)
        }
    )*};
}

impl<T: AtomicValue> Atomic<T> {
    pub(crate) fn zero() -> Self {
        Self(T::Cell::default())
    }

    /// Reads the value.
    #[inline]
    pub fn load(&self) -> T {
        T::load(&self.0)
    }

    /// Replaces the value.
    #[inline]
    pub fn store(&self, value: T) {
        T::store(&self.0, value);
    }

    /// Stores `new` if the value has the bits of `expected`, and returns the old value either way.
    #[inline]
    pub fn compare_exchange(&self, expected: T, new: T) -> T {
        T::compare_exchange(&self.0, expected, new)
    }

    updates! {
        /// Replaces the value.
        swap
        /// Adds to the value.
        fetch_add
        /// Subtracts from the value.
        fetch_sub
        /// Keeps the lesser value, ignoring a NaN.
        fetch_min
        /// Keeps the greater value, ignoring a NaN.
        fetch_max
    }
}

impl<T: AtomicInteger> Atomic<T> {
    updates! {
        /// Keeps the bits that both values have.
        fetch_and
        /// Sets the bits that either value has.
        fetch_or
        /// Flips the bits that `value` has.
        fetch_xor
    }
}

impl<T: AtomicValue + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}

/// The operations that need only the bits, given the conversions to and from them.
macro_rules! on_bits {
    ($cell:ty, $to_bits:expr, $from_bits:expr) => {
        type Cell = $cell;

        #[inline]
        fn load(cell: &$cell) -> Self {
            $from_bits(cell.load(Relaxed))
        }

        #[inline]
        fn store(cell: &$cell, value: Self) {
            cell.store($to_bits(value), Relaxed);
        }

        #[inline]
        fn swap(cell: &$cell, value: Self) -> Self {
            $from_bits(cell.swap($to_bits(value), Relaxed))
        }

        #[inline]
        fn compare_exchange(cell: &$cell, expected: Self, new: Self) -> Self {
            let (Ok(old) | Err(old)) =
                cell.compare_exchange($to_bits(expected), $to_bits(new), Relaxed, Relaxed);
            $from_bits(old)
        }
    };
}

macro_rules! native {
    ($($name:ident)*) => {$(
        #[inline]
        fn $name(cell: &Self::Cell, value: Self) -> Self {
            cell.$name(value, Relaxed)
        }
    )*};
}

macro_rules! retried {
    ($($name:ident: $combine:expr),*) => {$(
        #[inline]
        fn $name(cell: &Self::Cell, value: Self) -> Self {
            let new = |old| $combine(Self::from_bits(old), value).to_bits();
            Self::from_bits(cell.update(Relaxed, Relaxed, new))
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty: $cell:ty),*) => {$(
        impl AtomicValue for $integer {}
        impl AtomicInteger for $integer {}
        impl sealed::Operations for $integer {
            on_bits!($cell, std::convert::identity, std::convert::identity);
            native!(fetch_add fetch_sub fetch_min fetch_max);
        }
        impl sealed::Bitwise for $integer {
            native!(fetch_and fetch_or fetch_xor);
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $cell:ty),*) => {$(
        impl AtomicValue for $float {}
        impl sealed::Operations for $float {
            on_bits!($cell, Self::to_bits, Self::from_bits);
            retried! {
                fetch_add: std::ops::Add::add,
                fetch_sub: std::ops::Sub::sub,
                fetch_min: Self::min,
                fetch_max: Self::max
            }
        }
    )*};
}

integers!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, usize: AtomicUsize);
floats!(f32: AtomicU32, f64: AtomicU64);
