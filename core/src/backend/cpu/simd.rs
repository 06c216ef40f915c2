//! Compiles a loop twice, and picks one at run time.
//!
//! One copy is for dense data and wide vectors, and the other is for anything. Rust never fuses
//! or reorders float operations, so both give the same bits.

use crate::data::Hint;
use crate::kernel::Source;
use crate::space::Partition;

/// Calls `body(kernel, hint)`, where the hint is a constant. Mark `body` `#[inline(always)]`.
///
/// `kernel` is a parameter of its own so that the optimiser knows that no store changes it, and
/// keeps its pointers and extents in registers.
#[inline(always)]
pub(super) fn specialise<P: Partition, S: Source, K>(
    kernel: &K,
    dense: bool,
    body: impl FnOnce(&K, Hint),
) {
    if dense && has_wide_vectors() {
        // SAFETY: `has_wide_vectors` has just found the features that `wide` is compiled for.
        unsafe {
            S::wide(
                kernel,
                #[inline(always)]
                |kernel| body(kernel, hint::<P>(true)),
            )
        }
    } else {
        S::general(
            kernel,
            #[inline(always)]
            |kernel| body(kernel, hint::<P>(false)),
        );
    }
}

#[inline(always)]
fn has_wide_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
        }
        _ => true,
    }
}

/// The hint of the loop for dense data, or of the other.
#[inline(always)]
pub(super) fn hint<P: Partition>(dense: bool) -> Hint {
    Hint {
        dense,
        column_major: P::COLUMN_MAJOR,
        ..Hint::GENERAL
    }
}
