//! Reductions that give the same bits on any number of threads.
//!
//! The index space is cut into leaves by its size alone. Each leaf is folded from the identity by
//! one thread, and the caller joins the leaves in order. A schedule only groups leaves.

use std::iter;

use super::block::Blocks;
use super::fold::LANES;
use super::partials::{MOST_LEAVES, join_leaves};
use crate::backend::Schedule;
use crate::kernel::{Erased, Folds, Reducer, Returns};
use crate::space::{Partition, Space};

#[inline(always)]
fn blocks<'a, S: Space, R>(
    schedule: &Schedule<'a>,
    space: &S,
    reducer: &'a R,
    kernel: &impl Erased,
) -> Blocks<'a, S::Partition, R> {
    let partition = space.partition(schedule.shape, schedule.items.threads);
    Blocks {
        partition,
        reducer,
        version: schedule.version,
        is_dense: partition.allows_dense() && kernel.is_dense(S::Partition::COLUMN_MAJOR),
    }
}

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
    let blocks = blocks(schedule, space, &Nothing, kernel);
    schedule
        .items
        .run_over(blocks.partition.units(), move |units| {
            // SAFETY: The plan checked the cover, and the pool gives each unit to one thread.
            unsafe { blocks.run(kernel, iter::once((0, units)), |_, ()| ()) };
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
    let blocks = blocks(schedule, space, reducer, kernel);
    let (units, bytes) = (blocks.partition.units(), reducer.value_bytes());
    let leaf_len = units_in_leaf(units, schedule.items.items, bytes, S::Partition::VECTORISES);
    let leaves = schedule.over(units.div_ceil(leaf_len), leaf_len);
    reducer.finish(join_leaves(&leaves, reducer, move |leaves, partials| {
        let leaves = leaves.map(move |leaf| {
            let first = leaf * leaf_len;
            (leaf, first..first + leaf_len.min(units - first))
        });
        // SAFETY: The plan checked the cover, and the pool gives each leaf to one thread.
        unsafe { blocks.run(kernel, leaves, |leaf, total| partials.put(leaf, total)) };
    }))
}
