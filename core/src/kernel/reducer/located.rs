//! [`MinLoc`] and [`MaxLoc`] over several dimensions.

use super::{MaxLoc, MinLoc, Number, Reducer};
use crate::data::Located;

/// Whether `index` is before `other` in row-major order.
#[cfg_attr(feature = "gpu", crate::kernel(helper))]
#[inline]
fn precedes<const R: usize>(index: [usize; R], other: [usize; R]) -> bool {
    let (mut is_before, mut is_tied) = (false, true);
    for axis in 0..R {
        is_before |= is_tied & (index[axis] < other[axis]);
        is_tied &= index[axis] == other[axis];
    }
    is_before
}

/// Each row has a reducer, its value for no contribution, and the comparison that a winner passes.
macro_rules! reducers {
    ($($Name:ident: $none:ident, $beats:tt;)*) => {$(
        #[cfg_attr(feature = "gpu", crate::kernel)]
        impl<T: Number, const R: usize> Reducer<Located<T, [usize; R]>> for $Name {
            const COMMUTES: bool = true;

            #[inline]
            fn identity(&self) -> Located<T, [usize; R]> {
                Located { value: T::$none, index: [usize::MAX; R] }
            }

            #[inline]
            fn join(
                &self,
                left: Located<T, [usize; R]>,
                right: Located<T, [usize; R]>,
            ) -> Located<T, [usize; R]> {
                let wins_tie = right.value == left.value && precedes(right.index, left.index);
                let wins = right.value $beats left.value || wins_tie || left.value.is_nan();
                if wins { right } else { left }
            }
        }
    )*};
}

reducers! {
    MinLoc: GREATEST, <;
    MaxLoc: LEAST, >;
}
