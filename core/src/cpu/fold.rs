//! The innermost loop of every reduction.

use std::{array, mem};

use crate::Reducer;

/// The accumulators that take turns in a long run: enough to hide the latency of an addition.
/// It is the same on every processor, since it decides the rounding.
pub(super) const LANES: usize = 16;

/// Whether values are small and plain enough for lanes, and may be reordered.
const fn suits_lanes<V, R: Reducer<V>>() -> bool {
    R::COMMUTES && size_of::<V>() <= 32 && !mem::needs_drop::<V>()
}

/// Folds the steps `0..len` into `total` with `step`, which must be `#[inline(always)]`.
///
/// If `interleave` allows it and the reducer commutes, a long run is dealt out to [`LANES`].
#[inline(always)]
pub(super) fn fold_run<V, R: Reducer<V>>(
    reducer: &R,
    mut total: V,
    len: usize,
    interleave: bool,
    step: impl Fn(V, usize) -> V,
) -> V {
    let mut done = 0;
    if const { suits_lanes::<V, R>() } && interleave && len >= 2 * LANES {
        let take = |lane: &mut V| mem::replace(lane, reducer.identity());
        let mut lanes: [V; LANES] = array::from_fn(|_| reducer.identity());
        for _ in 0..len / LANES {
            for (offset, lane) in lanes.iter_mut().enumerate() {
                *lane = step(take(lane), done + offset);
            }
            done += LANES;
        }
        for halvings in 1..=LANES.ilog2() {
            let width = LANES >> halvings;
            for lane in 0..width {
                lanes[lane] = reducer.join(take(&mut lanes[lane]), take(&mut lanes[lane + width]));
            }
        }
        total = reducer.join(total, take(&mut lanes[0]));
    }
    for offset in done..len {
        total = step(total, offset);
    }
    total
}
