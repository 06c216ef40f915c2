//! The types that the built-in reducers combine.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use crate::data::Value;

/// A primitive integer or float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    note = "a reduction's kernel returns its contribution by value, with no `;` after it; a \
        tuple needs a tuple of reducers, as in `(Sum, Max)`"
)]
pub trait Number:
    Value
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    sealed!();

    /// 1.
    const ONE: Self;
    /// The least value: negative infinity for a float.
    const LEAST: Self;
    /// The greatest value: infinity for a float.
    const GREATEST: Self;

    /// The sum, which for integers wraps.
    #[doc(hidden)]
    fn wrapping_add(self, other: Self) -> Self;

    /// The product, which for integers wraps.
    #[doc(hidden)]
    fn wrapping_mul(self, other: Self) -> Self;

    /// Whether this is a float that is not a number.
    #[doc(hidden)]
    fn is_nan(self) -> bool;
}

/// A primitive integer.
pub trait Integer:
    Number + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
}

macro_rules! numbers {
    ($($T:ty),*: $one:literal, $least:ident, $greatest:ident, $add:ident, $mul:ident) => {$(
        impl Number for $T {
            seal!();

            const ONE: Self = $one;
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;

            #[inline]
            fn wrapping_add(self, other: Self) -> Self {
                self.$add(other)
            }

            #[inline]
            fn wrapping_mul(self, other: Self) -> Self {
                self.$mul(other)
            }

            #[inline]
            fn is_nan(self) -> bool {
                self.partial_cmp(&self).is_none()
            }
        }
    )*};
}

macro_rules! integers {
    ($($T:ty),*) => {
        numbers!($($T),*: 1, MIN, MAX, wrapping_add, wrapping_mul);
        $(impl Integer for $T {})*
    };
}

numbers!(f32, f64: 1.0, NEG_INFINITY, INFINITY, add, mul);
integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);
