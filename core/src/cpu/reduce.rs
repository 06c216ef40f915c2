//! Reductions that give the same bits on any number of threads.
//!
//! The index space is cut into leaves by its size alone. Each leaf is folded from the identity by
//! one thread, and the caller joins the leaves in order. A schedule only groups leaves.

use std::ops::Range;

use super::fold::{LANES, Lanes, fold_run};
use super::partials::{MOST_LEAVES, join_leaves};
use super::{Running, simd};
use crate::Reducer;
use crate::kernel::Folds;
use crate::operand::{Hint, Operand};
use crate::policy::{Iteration, Plan, Space};

/// The units in a leaf. There are 64 leaves, or one for each unit if there are fewer, until they
/// hold 1,024 items each. Large values get fewer.
#[inline]
fn units_in_leaf(units: usize, items: usize, value_bytes: usize, vectorises: bool) -> usize {
    const PARTIAL_BYTES: usize = 4 << 20;
    // A team is taken to be as much work as many items.
    let weight = items.saturating_mul(if vectorises { 1 } else { 64 });
    let leaves = (weight / 1024).clamp(64, MOST_LEAVES);
    let leaves = leaves.min((PARTIAL_BYTES / value_bytes.max(1)).max(16));
    match units.div_ceil(leaves) {
        short @ ..LANES => short.max(1),
        long => long.next_multiple_of(LANES),
    }
}

impl Running {
    /// Combines the contribution of each index, and gives the finished total.
    ///
    /// # Safety
    ///
    /// `space` and `kernel` must be those of the call that began, and the kernel must not run again.
    #[inline(always)]
    pub(crate) unsafe fn reduce<S, K, R>(&self, space: &S, reducer: &R, kernel: &K) -> K::Value
    where
        S: Space,
        K: Folds<Index = S::Iteration, Value: Send>,
        R: Reducer<K::Value>,
    {
        let plan = space.plan(&self.shape, self.threads);
        let dense = plan.allows_dense() && kernel.is_dense(S::Plan::COLUMN_MAJOR);
        let (units, bytes) = (plan.units(), reducer.value_bytes());
        let leaf_len = units_in_leaf(units, self.items, bytes, S::Plan::VECTORISES);
        let leaves = self.over(units.div_ceil(leaf_len), leaf_len);
        reducer.finish(join_leaves(&leaves, reducer, move |leaves, partials| {
            simd::specialise::<S::Plan, _>(
                kernel,
                dense,
                #[inline(always)]
                move |kernel, hint| {
                    for leaf in leaves {
                        let first = leaf * leaf_len;
                        let units = first..first + leaf_len.min(units - first);
                        // SAFETY: The kernel covers the space, and this thread has the leaf.
                        unsafe { partials.put(leaf, fold(plan, units, reducer, kernel, hint)) };
                    }
                },
            );
        }))
    }
}

/// Folds the contributions of `units` from the identity.
///
/// # Safety
///
/// `kernel` must cover `units` and agree with `hint`, and must not have run on them before.
#[inline(always)]
pub(super) unsafe fn fold<P: Plan, K: Folds<Index = P::Iteration>>(
    plan: P,
    units: Range<usize>,
    reducer: &impl Reducer<K::Value>,
    kernel: &K,
    hint: Hint,
) -> K::Value {
    plan.fold_runs(
        units,
        reducer.identity(),
        #[inline(always)]
        |total, first, len| {
            // SAFETY: The caller's promise, and a run is never empty.
            unsafe {
                if !hint.dense {
                    return fold_from::<P, K>(
                        total,
                        first,
                        len,
                        reducer,
                        (kernel, kernel.data()),
                        hint,
                    );
                }
                kernel.data().with_run(
                    first.index(),
                    len,
                    hint,
                    #[inline(always)]
                    move |data| {
                        fold_from::<P, K>(
                            total,
                            first,
                            len,
                            reducer,
                            (kernel, data),
                            simd::hint::<P>(true),
                        )
                    },
                )
            }
        },
    )
}

/// # Safety
///
/// As for [`fold`], for the run of `len` from `first`.
#[inline(always)]
unsafe fn fold_from<P: Plan, K: Folds<Index = P::Iteration>>(
    total: K::Value,
    first: P::Iteration,
    len: usize,
    reducer: &impl Reducer<K::Value>,
    (kernel, data): (&K, &K::Data),
    hint: Hint,
) -> K::Value {
    let lanes = const {
        match (P::VECTORISES, K::Data::IS_PLAIN) {
            (false, _) => Lanes::Never,
            (true, true) => Lanes::Direct,
            (true, false) => Lanes::Staged,
        }
    };
    fold_run(
        reducer,
        total,
        0..len,
        lanes,
        #[inline(always)]
        |total, step| {
            // SAFETY: The caller's promise.
            unsafe { kernel.fold(data, reducer, total, P::advance(first, step, hint), hint) }
        },
    )
}
