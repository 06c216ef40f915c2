//! The innermost loop of every reduction.

use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::{array, ptr};

use crate::kernel::Reducer;

/// The accumulators that a long run uses in rotation: enough to hide the latency of an addition. It
/// is the same on every processor, since it decides the rounding.
pub(crate) const LANES: usize = 16;

/// The steps that [`stage`] buffers at a time.
const STRIP: usize = 16 * LANES;

/// How a long run of a reducer that commutes is divided among [`LANES`] accumulators.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    Never,
    /// Each step goes straight into its lane. This vectorises only if no step can panic.
    Direct,
    /// A plain loop, which vectorises with bounds checks in it too, first fills a buffer.
    Staged,
}

impl Lanes {
    pub(crate) fn direct_if(allowed: bool) -> Self {
        if allowed { Self::Direct } else { Self::Never }
    }
}

/// Whether values are small and plain enough for lanes, and may be reordered.
const fn suits_lanes<V, R: Reducer<V>>() -> bool {
    R::COMMUTES && size_of::<V>() <= 32 && !mem::needs_drop::<V>()
}

/// Folds `steps` into `total` with `step`, which must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn fold_run<V, R: Reducer<V>>(
    reducer: &R,
    mut total: V,
    steps: Range<usize>,
    lanes: Lanes,
    step: impl Fn(V, usize) -> V,
) -> V {
    let Range { mut start, end } = steps;
    if const { suits_lanes::<V, R>() } && end - start >= 2 * LANES && lanes != Lanes::Never {
        let (first, len) = (start, (end - start) / LANES * LANES);
        let mut accumulators = array::from_fn(|_| reducer.identity());
        if lanes == Lanes::Staged {
            stage(reducer, &mut accumulators, first, len, &step);
        } else {
            deal(&mut accumulators, first, len, &step);
        }
        total = reducer.join(total, join_lanes(reducer, accumulators));
        start += len;
    }
    for index in start..end {
        total = step(total, index);
    }
    total
}

/// Folds `len` steps, a multiple of [`LANES`], from `first` into the lanes. `V` must need no drop.
#[inline(always)]
fn deal<V>(lanes: &mut [V; LANES], first: usize, len: usize, step: &impl Fn(V, usize) -> V) {
    assert!(!mem::needs_drop::<V>());
    for turn in 0..len / LANES {
        #[expect(
            clippy::needless_range_loop,
            reason = "this is the form that vectorises"
        )]
        for lane in 0..LANES {
            // SAFETY: The value is replaced at once. If `step` panics first, the old one has no
            // destructor and is never read.
            let value = unsafe { ptr::read(&lanes[lane]) };
            lanes[lane] = step(value, first + turn * LANES + lane);
        }
    }
}

/// As [`deal`], through a buffer.
#[inline(always)]
fn stage<V>(
    reducer: &impl Reducer<V>,
    lanes: &mut [V; LANES],
    first: usize,
    len: usize,
    step: &impl Fn(V, usize) -> V,
) {
    let mut buffer = [const { MaybeUninit::uninit() }; STRIP];
    for done in (0..len).step_by(STRIP) {
        let strip = &mut buffer[..STRIP.min(len - done)];
        for (offset, slot) in strip.iter_mut().enumerate() {
            slot.write(step(reducer.identity(), first + done + offset));
        }
        deal(lanes, 0, strip.len(), &|lane, offset| {
            // SAFETY: The offset is within the strip, which was just written, and is read once.
            reducer.join(lane, unsafe {
                strip.get_unchecked(offset).assume_init_read()
            })
        });
    }
}

/// Joins the lanes as a tree whose upper levels are vector operations.
#[inline(always)]
fn join_lanes<V>(reducer: &impl Reducer<V>, lanes: [V; LANES]) -> V {
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = lanes;
    let four = |a, b, c, d| reducer.join(reducer.join(a, c), reducer.join(b, d));
    four(
        four(a, e, i, m),
        four(b, f, j, n),
        four(c, g, k, o),
        four(d, h, l, p),
    )
}
