//! The built-in reducers.
//!
//! Integer sums and products wrap, so the order of combining cannot matter. Minima and maxima
//! ignore NaN, on every back end.

use super::{Integer, Number, Reducer};
use crate::data::{Extremes, Located};

/// Declares reducers that commute, each by its value's type, its identity and its join.
macro_rules! reducers {
    ($(
        $(#[$doc:meta])*
        $Name:ident $(<$T:ident: $bound:ident>)?: $V:ty = $identity:expr,
        |$left:ident, $right:ident| $join:expr;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $Name;

        #[cfg_attr(feature = "gpu", crate::kernel)]
        impl $(<$T: $bound>)? Reducer<$V> for $Name {
            const COMMUTES: bool = true;

            #[inline]
            fn identity(&self) -> $V {
                $identity
            }

            #[inline]
            fn join(&self, $left: $V, $right: $V) -> $V {
                $join
            }
        }
    )*};
}

reducers! {
    /// Adds. Integers wrap.
    Sum<T: Number>: T = T::ZERO,
    |left, right| left.wrapping_add(right);

    /// Multiplies. Integers wrap.
    Product<T: Number>: T = T::ONE,
    |left, right| left.wrapping_mul(right);

    /// The least value, ignoring NaN. With none, it is the greatest that the type has.
    Min<T: Number>: T = T::GREATEST,
    |left, right| if right < left || left.is_nan() { right } else { left };

    /// The greatest value, ignoring NaN. With none, it is the least that the type has.
    Max<T: Number>: T = T::LEAST,
    |left, right| if right > left || left.is_nan() { right } else { left };

    /// [`Min`] and [`Max`] at once.
    ///
    /// ```
    /// use granum::{Extremes, MinMax, prelude::*};
    ///
    /// let both = [4, 9, 2].each(|_, &x| Extremes { min: x, max: x });
    /// assert_eq!(parallel_reduce("range", 3, MinMax, both), Extremes { min: 2, max: 9 });
    /// ```
    MinMax<T: Number>: Extremes<T> = Extremes { min: T::GREATEST, max: T::LEAST },
    |left, right| {
        let lower = right.min < left.min || left.min.is_nan();
        let higher = right.max > left.max || left.max.is_nan();
        Extremes {
            min: if lower { right.min } else { left.min },
            max: if higher { right.max } else { left.max },
        }
    };

    /// As [`Min`], with the kernel's index: the lowest of a tie, or `usize::MAX` for none.
    ///
    /// ```
    /// use granum::{Located, MinLoc, prelude::*};
    ///
    /// let located = [4, 2, 2].each(|index, &value| Located { value, index });
    /// assert_eq!(parallel_reduce("least", 3, MinLoc, located), Located { value: 2, index: 1 });
    /// ```
    ///
    /// Over several dimensions the index is an array. A tie goes to the first in row-major order,
    /// whatever the tiles and their order, and none is `[usize::MAX; R]`.
    ///
    /// ```
    /// use granum::{Located, MinLoc, prelude::*};
    ///
    /// let grid = [5, 4, 1, 1, 8, 6].into_view().reshape([2, 3]);
    /// let located = grid.each(|index, &value| Located { value, index });
    /// assert_eq!(parallel_reduce("least", [2, 3], MinLoc, located).index, [0, 2]);
    /// ```
    MinLoc<T: Number>: Located<T> = Located { value: T::GREATEST, index: usize::MAX },
    |left, right| {
        let wins_tie = right.value == left.value && right.index < left.index;
        if right.value < left.value || wins_tie || left.value.is_nan() { right } else { left }
    };

    /// As [`Max`], with the kernel's index, which is chosen as for [`MinLoc`].
    MaxLoc<T: Number>: Located<T> = Located { value: T::LEAST, index: usize::MAX },
    |left, right| {
        let wins_tie = right.value == left.value && right.index < left.index;
        if right.value > left.value || wins_tie || left.value.is_nan() { right } else { left }
    };

    /// Logical and.
    All: bool = true,
    |left, right| left & right;

    /// Logical or.
    Any: bool = false,
    |left, right| left | right;

    /// Bitwise and.
    BitAnd<T: Integer>: T = !T::ZERO,
    |left, right| left & right;

    /// Bitwise or.
    BitOr<T: Integer>: T = T::ZERO,
    |left, right| left | right;
}
