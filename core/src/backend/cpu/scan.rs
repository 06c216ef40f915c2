//! A scan that reads its input once, and in which no thread waits for another.
//!
//! The range is cut into leaves by its length alone, and these are taken a *wave* at a time: as
//! many as fit in the threads' caches. In one loop, each leaf of a wave buffers its own running
//! values. The caller then joins the leaves' totals in order, which gives each its carry. In the
//! next loop, each buffer is joined to its carry and given to the output, while it is refilled
//! from the next wave, so that reads and writes stream together.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::simd;
use super::version::scan_streams;
use crate::backend::Schedule;
use crate::data::{Hint, IntoOperand, IntoView, Operand, Prefix, Shared, streaming};
use crate::kernel::{Flag, Receives, Reducer, Restart, Returns, Scan, Source};
use crate::space::Interval;

/// The buffer for each thread, which should stay in cache. A smaller one means more waves.
const BYTES_FOR_THREAD: usize = 512 << 10;
const LONGEST_LEAF: usize = 2048;
/// The items that are written before as many are read.
const STRIP: usize = streaming::STRIP;

/// How many items ahead memory is prefetched, so that it arrives while the joins run.
const AHEAD: usize = 384;

/// The combination of some neighbouring indices.
#[derive(Clone, Copy)]
struct Run<V, F> {
    /// Since the last restart.
    value: V,
    /// Whether the scan restarts at any of them.
    restarts: F,
    /// Whether it restarts at the last.
    restarts_last: F,
}

impl<V, F: Flag> Run<V, F> {
    fn new(value: V, restarts: F) -> Self {
        Self {
            value,
            restarts,
            restarts_last: restarts,
        }
    }
}

/// Everything that a scan's leaves need, behind one reference.
pub(crate) struct Stages<V, C, O, K, R> {
    pub(crate) scan: Scan<V, C, O, K>,
    pub(crate) reducer: R,
    initial: V,
    range: Interval,
}

impl<V, C, O, K, R, F> Stages<V, C, O, K, R>
where
    V: Copy + Send + Sync,
    C: Returns<Index = usize, Value = V>,
    O: Receives<Value = Prefix<V>>,
    K: Restart<Flag = F>,
    R: Reducer<V>,
    F: Flag,
{
    #[inline]
    fn join(&self, left: Run<V, F>, right: Run<V, F>) -> Run<V, F> {
        if right.restarts.is_set() {
            return right;
        }
        Run {
            value: self.reducer.join(left.value, right.value),
            restarts: left.restarts,
            ..right
        }
    }

    /// # Safety
    ///
    /// As for [`Returns::call`].
    #[inline(always)]
    unsafe fn contribution(&self, index: usize, hint: Hint) -> Run<V, F> {
        let restarts = if index == self.range.start {
            F::default()
        } else {
            // SAFETY: The scan's kernels cover `index` and agree with `hint`; it comes once.
            unsafe { self.scan.restart.at(index, hint) }
        };
        // SAFETY: The scan's kernels cover `index` and agree with `hint`; it comes once.
        let value = unsafe { self.scan.contribution.call(index, hint) };
        if restarts.is_set() {
            Run::new(self.reducer.join(self.initial, value), restarts)
        } else {
            Run::new(value, restarts)
        }
    }

    /// Replaces each of `runs` by its running value, which goes on from `total`. Four at a time
    /// are joined among themselves first, so that the chain of dependent joins is short.
    #[inline(always)]
    fn accumulate(&self, mut total: Run<V, F>, runs: &mut [Run<V, F>]) -> Run<V, F> {
        let (fours, rest) = runs.as_chunks_mut::<4>();
        for [a, b, c, d] in fours {
            let ab = self.join(*a, *b);
            let abc = self.join(ab, *c);
            let abcd = self.join(abc, *d);
            (*a, *b, *c) = (
                self.join(total, *a),
                self.join(total, ab),
                self.join(total, abc),
            );
            total = self.join(total, abcd);
            *d = total;
        }
        for run in rest {
            total = self.join(total, *run);
            *run = total;
        }
        total
    }

    /// Gives the indices `old` their outputs from `buffer` and `carry`, and refills the buffer
    /// from the indices `new`. Returns their total.
    ///
    /// # Safety
    ///
    /// The buffer must hold the running values of `old`. The kernels must cover both ranges and
    /// agree with `hint`, and no index may come twice as `old` or twice as `new`. `outputs` is the
    /// output's data, or if it `STREAMS`, the buffers of that.
    #[inline(always)]
    unsafe fn turn_over<const STREAMS: bool>(
        &self,
        outputs: &O::Data,
        buffer: &mut [MaybeUninit<Run<V, F>>],
        carry: Run<V, F>,
        [old, new]: [Range<usize>; 2],
        hint: Hint,
    ) -> Run<V, F> {
        let mut before = carry.value;
        let mut total = Run::new(self.reducer.identity(), F::default());
        let mut offset = 0;
        for strip in buffer[..old.len().max(new.len())].chunks_mut(STRIP) {
            for step in (offset + AHEAD..offset + AHEAD + STRIP).step_by(8) {
                // SAFETY: The data is used only through `Operand::prefetch`, which takes any index.
                unsafe {
                    if !STREAMS {
                        outputs.prefetch(old.start.wrapping_add(step));
                    }
                    (self.scan.contribution.data()).prefetch(new.start.wrapping_add(step));
                }
            }
            let held = old.len().saturating_sub(offset).min(strip.len());
            let first = old.start + offset;
            let for_output = if STREAMS {
                hint.buffered(&[first])
            } else {
                hint
            };
            for (step, run) in strip[..held].iter().enumerate() {
                // SAFETY: The first `old.len()` slots hold running values, and `held` stops there.
                let run = self.join(carry, unsafe { run.assume_init() });
                if run.restarts_last.is_set() {
                    before = self.initial;
                }
                let (index, after) = (first + step, run.value);
                // SAFETY: The output covers `old`, and each index of that is received once.
                unsafe {
                    self.scan
                        .output
                        .receive(outputs, index, Prefix { before, after }, for_output)
                };
                before = after;
            }
            if STREAMS && held > 0 {
                // SAFETY: The buffers hold those outputs, and the caller fences.
                unsafe { outputs.flush(self.scan.output.data(), first, held) };
            }
            let fresh = new.len().saturating_sub(offset).min(strip.len());
            for (step, run) in strip[..fresh].iter_mut().enumerate() {
                // SAFETY: The kernels cover `new`, and each index of that is taken once.
                run.write(unsafe { self.contribution(new.start + offset + step, hint) });
            }
            // SAFETY: The loop above wrote the first `fresh` slots.
            total = self.accumulate(total, unsafe { strip[..fresh].assume_init_mut() });
            offset += STRIP;
        }
        total
    }

    /// As [`Self::turn_over`], for the output's own data.
    #[inline(always)]
    unsafe fn turn(
        &self,
        streams: bool,
        buffer: &mut [MaybeUninit<Run<V, F>>],
        carry: Run<V, F>,
        [old, new]: [Range<usize>; 2],
        hint: Hint,
    ) -> Run<V, F> {
        // SAFETY: The caller keeps the promises of `turn_over`. A built-in output overwrites its
        // element, which is a value, and a dense hint is only for processors that can stream.
        unsafe {
            let data = self.scan.output.data();
            if const { O::Source::ONLY_STORES } && hint.dense && streams && !old.is_empty() {
                let _fence = streaming::Fence;
                return data.with_buffers(
                    old.start,
                    #[inline(always)]
                    |buffers| self.turn_over::<true>(buffers, buffer, carry, [old, new], hint),
                );
            }
            self.turn_over::<false>(data, buffer, carry, [old, new], hint)
        }
    }

    #[inline]
    pub(crate) fn new(scan: Scan<V, C, O, K>, reducer: R, range: Interval) -> Self {
        Self {
            initial: scan.initial.unwrap_or_else(|| reducer.identity()),
            scan,
            reducer,
            range,
        }
    }

    /// Runs the scan, and gives its finished total. Each contribution is taken once, before that
    /// index's output.
    ///
    /// # Safety
    ///
    /// The schedule must be one for this scan, which must not run again.
    #[inline]
    pub(crate) unsafe fn run(&self, schedule: &Schedule<'_>) -> V {
        let Self {
            scan,
            initial,
            range,
            ..
        } = self;
        let (range, items) = (*range, schedule.items.items);
        let dense = scan.contribution.is_dense(false)
            && scan.output.is_dense(false)
            && (scan.restart.kernel()).is_none_or(|kernel| kernel.is_dense(false));

        let streams = scan_streams(&scan.contribution, &scan.output, items);

        let runs_for_thread = (BYTES_FOR_THREAD / size_of::<Run<V, K::Flag>>().max(1)).max(1);
        let leaf_len = items.div_ceil(64).next_power_of_two();
        let leaf_len = leaf_len.min(LONGEST_LEAF).min(runs_for_thread);
        let (leaves, leaves_for_thread) = (items.div_ceil(leaf_len), runs_for_thread / leaf_len);
        let wave_len = leaves.min(leaves_for_thread * schedule.items.threads);
        let mut wave = schedule.over(wave_len, leaf_len);
        (wave.items, wave.chunk) = (wave_len * leaf_len, wave.chunk.min(leaves_for_thread));
        let indices = move |leaf: usize| {
            let start = range.start + (leaf * leaf_len).min(range.end - range.start);
            start..start + leaf_len.min(range.end - start)
        };

        let mut total = Run::new(*initial, K::Flag::default());
        // Each leaf's carry when a loop begins, and its total when the loop ends.
        let mut links = vec![total; wave_len];
        let mut buffers = Box::new_uninit_slice(wave_len * leaf_len);
        for first_new in (0..leaves + wave_len).step_by(wave_len.max(1)) {
            let slots = (&mut links, (&mut buffers).into_view().chunks(leaf_len));
            let slots = &Shared::new(slots.into_operand());
            wave.run(move |places| {
                simd::specialise::<Interval, C::Source, _>(
                    self,
                    dense,
                    #[inline(always)]
                    move |stages, hint| {
                        for place in places {
                            let new = first_new + place;
                            let old = new.checked_sub(wave_len).map_or(0..0, indices);
                            // SAFETY: Each place goes to one thread, and its buffer was filled
                            // from `old` by the loop before. Each leaf is new once and old once.
                            unsafe {
                                let (link, mut buffer) = slots.get().item(place, Hint::GENERAL);
                                let buffer = buffer.as_mut_slice().expect("a chunk has no gaps");
                                *link =
                                    stages.turn(streams, buffer, *link, [old, indices(new)], hint);
                            }
                        }
                    },
                );
            });
            for link in links.iter_mut().take(leaves.saturating_sub(first_new)) {
                (*link, total) = (total, self.join(total, *link));
            }
        }
        self.reducer.finish(total.value)
    }
}
