//! The innermost loop of every reduction.

use std::hint::black_box;
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::{array, ptr};

use crate::kernel::Reducer;

/// The accumulators that a long run uses in rotation: enough to hide the latency of an addition. It
/// is the same on every processor, since it decides the rounding.
pub(crate) const LANES: usize = 16;

/// The steps that [`stage`] buffers at a time.
const STRIP: usize = 16 * LANES;

/// The steps in each turn of a short [nested](Lanes::Nested) loop.
const UNROLLED: usize = 4;

/// How a long run of a reducer that commutes is divided among [`LANES`] accumulators.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    Never,
    /// Each step goes straight into its lane. This vectorises only if no step can panic.
    Direct,
    /// A plain loop, which vectorises with bounds checks in it too, first fills a buffer.
    Staged,
    /// As `Direct`, in a team's vector loop. Most are short, and many gather, as a sparse row does.
    Nested,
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
    if lanes == Lanes::Nested {
        // LLVM unrolls no loop that a bounds check can leave, unless its length is a constant.
        while end - start >= UNROLLED {
            for index in 0..UNROLLED {
                total = step(total, start + index);
            }
            start += UNROLLED;
        }
        for index in 0..UNROLLED - 1 {
            if start + index == end {
                break;
            }
            total = step(total, start + index);
        }
        return total;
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
    let join = |left, right| reducer.join(left, right);
    let eight = [
        join(a, i),
        join(b, j),
        join(c, k),
        join(d, l),
        join(e, m),
        join(f, n),
        join(g, o),
        join(h, p),
    ];
    let [a, b, c, d, e, f, g, h] = side_by_side(eight);
    let [a, b, c, d] = side_by_side([join(a, e), join(b, f), join(c, g), join(d, h)]);
    join(join(a, c), join(b, d))
}

/// Passes values that fill a vector through memory. LLVM then computes them, and the lanes that
/// they come from, in whole vectors. From the root of the tree it would find only pairs.
#[inline(always)]
fn side_by_side<V, const N: usize>(values: [V; N]) -> [V; N] {
    if const { size_of::<[V; N]>() == 32 } {
        black_box(values)
    } else {
        values
    }
}
