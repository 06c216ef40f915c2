//! The built-in reducers.
//!
//! Integer sums and products wrap, so the order of combining cannot matter. Minima and maxima
//! ignore NaN, on every back end.

use super::{Integer, Number, Reducer};
use crate::{Extremes, Located};

/// Adds. Integers wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<T> for Sum {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::ZERO
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        left.wrapping_add(right)
    }
}

/// Multiplies. Integers wrap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Product;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<T> for Product {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::ONE
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        left.wrapping_mul(right)
    }
}

/// The least value, ignoring NaN. With none, it is the greatest that the type has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<T> for Min {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::GREATEST
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        if right < left || left.is_nan() {
            right
        } else {
            left
        }
    }
}

/// The greatest value, ignoring NaN. With none, it is the least that the type has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<T> for Max {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::LEAST
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        if right > left || left.is_nan() {
            right
        } else {
            left
        }
    }
}

/// [`Min`] and [`Max`] at once.
///
/// ```
/// use granum::{Extremes, MinMax, prelude::*};
///
/// let both = [4, 9, 2].each(|_, &x| Extremes { min: x, max: x });
/// assert_eq!(parallel_reduce("range", 3, MinMax, both), Extremes { min: 2, max: 9 });
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct MinMax;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<Extremes<T>> for MinMax {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> Extremes<T> {
        Extremes {
            min: T::GREATEST,
            max: T::LEAST,
        }
    }

    #[inline(always)]
    fn join(&self, left: Extremes<T>, right: Extremes<T>) -> Extremes<T> {
        let lower = right.min < left.min || left.min.is_nan();
        let higher = right.max > left.max || left.max.is_nan();
        Extremes {
            min: if lower { right.min } else { left.min },
            max: if higher { right.max } else { left.max },
        }
    }
}

/// As [`Min`], with the index that the kernel gave: the lowest of a tie, or `usize::MAX` for none.
///
/// ```
/// use granum::{Located, MinLoc, prelude::*};
///
/// let located = [4, 2, 2].each(|index, &value| Located { value, index });
/// assert_eq!(parallel_reduce("least", 3, MinLoc, located), Located { value: 2, index: 1 });
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct MinLoc;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<Located<T>> for MinLoc {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> Located<T> {
        Located {
            value: T::GREATEST,
            index: usize::MAX,
        }
    }

    #[inline(always)]
    fn join(&self, left: Located<T>, right: Located<T>) -> Located<T> {
        let wins_tie = right.value == left.value && right.index < left.index;
        if right.value < left.value || wins_tie || left.value.is_nan() {
            right
        } else {
            left
        }
    }
}

/// As [`Max`], with the index that the kernel gave: the lowest of a tie, or `usize::MAX` for none.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxLoc;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Number> Reducer<Located<T>> for MaxLoc {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> Located<T> {
        Located {
            value: T::LEAST,
            index: usize::MAX,
        }
    }

    #[inline(always)]
    fn join(&self, left: Located<T>, right: Located<T>) -> Located<T> {
        let wins_tie = right.value == left.value && right.index < left.index;
        if right.value > left.value || wins_tie || left.value.is_nan() {
            right
        } else {
            left
        }
    }
}

/// Logical and.
#[derive(Clone, Copy, Debug, Default)]
pub struct All;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl Reducer<bool> for All {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> bool {
        true
    }

    #[inline(always)]
    fn join(&self, left: bool, right: bool) -> bool {
        left & right
    }
}

/// Logical or.
#[derive(Clone, Copy, Debug, Default)]
pub struct Any;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl Reducer<bool> for Any {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> bool {
        false
    }

    #[inline(always)]
    fn join(&self, left: bool, right: bool) -> bool {
        left | right
    }
}

/// Bitwise and.
#[derive(Clone, Copy, Debug, Default)]
pub struct BitAnd;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Integer> Reducer<T> for BitAnd {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        !T::ZERO
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        left & right
    }
}

/// Bitwise or.
#[derive(Clone, Copy, Debug, Default)]
pub struct BitOr;

#[cfg_attr(feature = "gpu", crate::kernel)]
impl<T: Integer> Reducer<T> for BitOr {
    const COMMUTES: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::ZERO
    }

    #[inline(always)]
    fn join(&self, left: T, right: T) -> T {
        left | right
    }
}
