//! The vectors that the processor has, and a loop that is compiled with and without them.

use crate::data::Hint;
use crate::kernel::Source;
use crate::space::Partition;

/// Whether the processor has streaming stores.
pub(super) const CAN_STREAM: bool = cfg!(target_arch = "x86_64");

/// Whether loops are compiled for AVX-512 too. A debug build would gain nothing for the time.
pub(super) const HAS_WIDEST_LOOPS: bool = cfg!(all(target_arch = "x86_64", not(debug_assertions)));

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
pub(super) fn has_wide_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
        }
        _ => true,
    }
}

/// Whether there are loops for AVX-512, and the processor can run them.
pub(super) fn has_widest_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            HAS_WIDEST_LOOPS
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
        }
        _ => false,
    }
}

/// Whether AVX-512 is worth its use by default. The processors from before VBMI2 slow their clocks
/// for it.
#[inline]
pub(super) fn prefers_widest_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx512vbmi2") && has_widest_vectors(),
        _ => false,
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
