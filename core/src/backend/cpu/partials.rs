//! Short-lived storage for partial results, which threads fill and the caller combines.

use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::slice;

use crate::backend::pool::Loop;
use crate::data::{Hint, IntoView, Operand, Shared, ViewMut};
use crate::kernel::Reducer;

/// The most partial results of a reduction.
pub(crate) const MOST_LEAVES: usize = 1024;

/// Enough for that many results of one word, so that most reductions allocate nothing.
type Stack = MaybeUninit<[u128; MOST_LEAVES]>;

/// Where threads put the result of each leaf.
pub(crate) struct Partials<'a, V>(Shared<ViewMut<'a, Option<V>, 1>>);

impl<V: Send> Partials<'_, V> {
    /// # Safety
    ///
    /// `leaf` must be one that the loop gave to this thread.
    #[inline]
    pub(crate) unsafe fn put(&self, leaf: usize, value: V) {
        // SAFETY: There is a slot for each leaf, and each leaf goes to one thread.
        *unsafe { self.0.get().item(leaf, Hint::GENERAL) } = Some(value);
    }
}

/// Runs `leaves`, whose body puts a result for each leaf, and joins the results in order.
///
/// It is not inlined, which keeps its large frame off the stack of a team that never calls it.
#[inline(never)]
pub(crate) fn join_leaves<V: Send>(
    leaves: &Loop<'_>,
    reducer: &impl Reducer<V>,
    body: impl Fn(Range<usize>, &Partials<'_, V>) + Sync,
) -> V {
    let (mut stack, mut heap) = (Stack::uninit(), Vec::new());
    let slots = empty_slots(&mut stack, &mut heap, leaves.units);
    let partials = Partials(Shared::new((&mut *slots).into_view()));
    leaves.run(move |range| body(range, &partials));
    let results = slots.iter_mut().filter_map(Option::take);
    results.fold(reducer.identity(), |total, next| reducer.join(total, next))
}

/// `len` empty slots: on the stack if they fit and need no drop, and else on the heap.
#[inline]
fn empty_slots<'a, V>(
    stack: &'a mut Stack,
    heap: &'a mut Vec<Option<V>>,
    len: usize,
) -> &'a mut [Option<V>] {
    let fits = len.saturating_mul(size_of::<Option<V>>()) <= size_of::<Stack>()
        && align_of::<Option<V>>() <= align_of::<Stack>();
    if !fits || mem::needs_drop::<V>() {
        heap.resize_with(len, || None);
        return heap;
    }
    let first = stack.as_mut_ptr().cast::<Option<V>>();
    // SAFETY: The slots fit and are aligned, and each is written before the slice is made.
    unsafe {
        (0..len).for_each(|slot| first.add(slot).write(None));
        slice::from_raw_parts_mut(first, len)
    }
}
