//! Reductions that give the same bits on any number of threads.
//!
//! The index space is cut into leaves by its size alone. Each leaf is folded from the identity by
//! one thread, and the caller joins the leaves in order. A schedule only groups leaves.

use std::ops::Range;

use super::fold::{LANES, Lanes, fold_run};
use super::partials::{MOST_LEAVES, join_leaves};
use super::simd;
use crate::backend::Schedule;
use crate::data::{Hint, Operand};
use crate::kernel::{Folds, Reducer, Returns};
use crate::space::{Iteration, Partition, Space};

/// The units in a leaf. There are 64 leaves, or one for each unit if there are fewer, until they
/// hold 1,024 items each. Large values get fewer.
#[inline]
fn units_in_leaf(units: usize, items: usize, value_bytes: usize, vectorises: bool) -> usize {
    const PARTIAL_BYTES: usize = 4 << 20;
    // A team is counted as 64 items of work.
    let weight = items.saturating_mul(if vectorises { 1 } else { 64 });
    let leaves = (weight / 1024).clamp(64, MOST_LEAVES);
    let leaves = leaves.min((PARTIAL_BYTES / value_bytes.max(1)).max(16));
    match units.div_ceil(leaves) {
        short @ ..LANES => short.max(1),
        long => long.next_multiple_of(LANES),
    }
}

/// Calls `kernel` once for each index.
///
/// # Safety
///
/// The schedule must be one for `space` and `kernel`, and the kernel must not run again.
#[inline(always)]
pub(crate) unsafe fn for_each<S, K>(schedule: &Schedule<'_>, space: &S, kernel: &K)
where
    S: Space,
    K: Returns<Index = S::Iteration, Value = ()>,
{
    let partition = space.partition(schedule.shape, schedule.items.threads);
    let dense = partition.allows_dense() && kernel.is_dense(S::Partition::COLUMN_MAJOR);
    schedule.items.run_over(partition.units(), move |units| {
        simd::specialise::<S::Partition, K::Source, _>(
            kernel,
            dense,
            #[inline(always)]
            move |kernel, hint| {
                // SAFETY: The plan checked the cover, the pool gives each unit to one thread, and
                // the hint is dense only if the kernel is.
                unsafe { fold(partition, units, &Nothing, kernel, hint) };
            },
        );
    });
}

/// Makes a `parallel_for` a reduction, so that one loop serves both.
struct Nothing;

impl Reducer<()> for Nothing {
    #[inline]
    fn identity(&self) {}

    #[inline]
    fn join(&self, (): (), (): ()) {}
}

/// Combines the contribution of each index, and gives the finished total.
///
/// # Safety
///
/// As for [`for_each`].
#[inline(always)]
pub(crate) unsafe fn reduce<S, K, R>(
    schedule: &Schedule<'_>,
    space: &S,
    reducer: &R,
    kernel: &K,
) -> K::Value
where
    S: Space,
    K: Folds<Index = S::Iteration, Value: Send>,
    R: Reducer<K::Value>,
{
    let partition = space.partition(schedule.shape, schedule.items.threads);
    let dense = partition.allows_dense() && kernel.is_dense(S::Partition::COLUMN_MAJOR);
    let (units, bytes) = (partition.units(), reducer.value_bytes());
    let leaf_len = units_in_leaf(units, schedule.items.items, bytes, S::Partition::VECTORISES);
    let leaves = schedule.over(units.div_ceil(leaf_len), leaf_len);
    reducer.finish(join_leaves(&leaves, reducer, move |leaves, partials| {
        simd::specialise::<S::Partition, K::Source, _>(
            kernel,
            dense,
            #[inline(always)]
            move |kernel, hint| {
                for leaf in leaves {
                    let first = leaf * leaf_len;
                    let units = first..first + leaf_len.min(units - first);
                    // SAFETY: The plan checked the cover, the pool gives each leaf to one thread,
                    // and the hint is dense only if the kernel is.
                    unsafe { partials.put(leaf, fold(partition, units, reducer, kernel, hint)) };
                }
            },
        );
    }))
}

/// Folds the contributions of `units` from the identity.
///
/// # Safety
///
/// `kernel` must cover `units` and agree with `hint`, and must not have run on them before.
#[inline(always)]
unsafe fn fold<P: Partition, K: Folds<Index = P::Iteration>>(
    partition: P,
    units: Range<usize>,
    reducer: &impl Reducer<K::Value>,
    kernel: &K,
    hint: Hint,
) -> K::Value {
    partition.fold_runs(
        units,
        reducer.identity(),
        #[inline(always)]
        |total, first, len| {
            // SAFETY: The runs are disjoint, non-empty parts of `units`, which the kernel covers.
            // Its data is used only as an operand, and `with_run` only if that is dense.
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
unsafe fn fold_from<P: Partition, K: Folds<Index = P::Iteration>>(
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
            // SAFETY: `data` covers the run, and `fold_run` takes each of its steps once.
            unsafe { kernel.fold(data, reducer, total, P::advance(first, step, hint), hint) }
        },
    )
}
