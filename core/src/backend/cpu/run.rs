//! The loop over the runs of some units, in one of its [versions](super::block).

use std::ops::Range;

use super::fold::{Lanes, fold_run};
use super::simd;
use crate::backend::Version;
use crate::data::index::Index;
use crate::data::{Argument, Hint, Operand, Select, Window, streaming};
use crate::kernel::{Folds, Reducer};
use crate::space::{Iteration, Partition};

/// The versions as constants, so that each is compiled by itself. A stencil's has its case added.
pub(super) const GENERAL: usize = 0;
pub(super) const DENSE: usize = MOST_CASES;
pub(super) const STENCIL: usize = 2 * MOST_CASES;
pub(super) const WIDEST: usize = 3 * MOST_CASES;
pub(super) const STREAMING: usize = 4 * MOST_CASES;

/// A branch on a flag can keep a loop from using vectors. So a stencil's loop is compiled for each
/// combination of its flags and small enums, if there are no more than this.
const MOST_CASES: usize = 4;

/// The cases for which a stencil over `D` is compiled.
pub(super) const fn cases<I, D: Operand<I>>() -> usize {
    if D::CASES > MOST_CASES || cfg!(debug_assertions) {
        1
    } else {
        D::CASES
    }
}

/// A run whose items may overlap starts and ends with this many. What is between is then aligned,
/// and there is no scalar tail.
const OVERLAP: usize = 8;
const WORTH_ALIGNING: usize = 64;

pub(super) struct Run<'a, R, K, const VERSION: usize> {
    reducer: &'a R,
    kernel: &'a K,
    window: Window,
    overlaps: bool,
}

impl<R, K, const VERSION: usize> Clone for Run<'_, R, K, VERSION> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, K, const VERSION: usize> Copy for Run<'_, R, K, VERSION> {}

impl<'a, R: Reducer<K::Value>, K: Folds, const VERSION: usize> Run<'a, R, K, VERSION> {
    const IS_STENCIL: bool = VERSION >= STENCIL;

    #[inline(always)]
    pub(super) fn new(reducer: &'a R, kernel: &'a K, version: &Version) -> Self {
        Self {
            reducer,
            kernel,
            window: version
                .window
                .filter(|_| Self::IS_STENCIL)
                .unwrap_or_default(),
            overlaps: version.overlaps,
        }
    }

    /// All but the window is constant.
    #[inline(always)]
    fn hint<P: Partition>(self) -> Hint {
        let has_cases = const { Self::IS_STENCIL && cases::<_, K::Data>() > 1 };
        Hint {
            window: Self::IS_STENCIL.then_some(self.window),
            case: has_cases.then_some(VERSION % MOST_CASES),
            ..simd::hint::<P>(VERSION >= DENSE)
        }
    }

    /// Folds the contributions of `units` from the identity.
    ///
    /// # Safety
    ///
    /// The kernel must cover `units` and suit the version, and must not have run on them before.
    #[inline(always)]
    pub(super) unsafe fn fold<P: Partition<Iteration = K::Index>>(
        self,
        partition: P,
        units: Range<usize>,
    ) -> K::Value {
        // SAFETY: The data is used only as an operand.
        let data = unsafe { self.kernel.data() };
        partition.fold_runs(
            units,
            self.reducer.identity(),
            #[inline(always)]
            // SAFETY: The runs are disjoint, non-empty parts of `units`, which the kernel covers.
            // Only the general version is not dense.
            |total, first, len| unsafe {
                if const { VERSION == GENERAL } {
                    return self.fold_from::<P>(total, first, [len, 0], data);
                }
                if const { VERSION >= STREAMING } {
                    return self.stream::<P>(total, first, len, data);
                }
                // Inside `with_run`, taking an output's address would hide that nothing aliases it.
                let unaligned = past_line(data, first.index()).wrapping_neg() % OVERLAP;
                data.with_run(
                    first.index(),
                    len,
                    self.hint::<P>(),
                    #[inline(always)]
                    move |data| self.fold_from::<P>(total, first, [len, unaligned], data),
                )
            },
        )
    }

    /// # Safety
    ///
    /// As for [`Self::fold`], for the run of `len` from `first`. Its outputs are aligned after the
    /// `unaligned` items.
    #[inline(always)]
    unsafe fn fold_from<P: Partition<Iteration = K::Index>>(
        self,
        mut total: K::Value,
        first: K::Index,
        [len, unaligned]: [usize; 2],
        data: &K::Data,
    ) -> K::Value {
        let lanes = const {
            match (P::VECTORISES, K::Data::IS_PLAIN) {
                (false, _) => Lanes::Never,
                (true, true) => Lanes::Direct,
                (true, false) => Lanes::Staged,
            }
        };
        let can_overlap = const { Self::IS_STENCIL && size_of::<K::Value>() == 0 };
        let (mut steps, mut middle) = (0..len, 0..0);
        if can_overlap && self.overlaps && len > 2 * OVERLAP {
            let start = if len >= WORTH_ALIGNING { unaligned } else { 0 };
            middle = start..len - (len - start) % OVERLAP;
            steps = if start > 0 {
                0..OVERLAP
            } else {
                middle.clone()
            };
        }
        loop {
            total = fold_run(
                self.reducer,
                total,
                steps.clone(),
                lanes,
                #[inline(always)]
                |total, step| {
                    let hint = self.hint::<P>();
                    let index = P::advance(first, step, hint);
                    // SAFETY: `data` covers the run. A step comes twice only in a `#[kernel]`
                    // function, which has kept nothing of its first item.
                    unsafe { self.kernel.fold(data, self.reducer, total, index, hint) }
                },
            );
            if !can_overlap || steps.end == len {
                return total;
            }
            steps = if steps.end < middle.end {
                middle.clone()
            } else {
                len - OVERLAP..len
            };
        }
    }

    /// As [`Self::fold_from`], in strips whose outputs are streamed. The caller must hold a fence.
    #[inline(always)]
    unsafe fn stream<P: Partition<Iteration = K::Index>>(
        self,
        mut total: K::Value,
        first: K::Index,
        len: usize,
        data: &K::Data,
    ) -> K::Value {
        let hint = self.hint::<P>();
        // Every strip but the first starts a cache line.
        let (mut done, mut strip) = (0, streaming::STRIP - past_line(data, first.index()));
        // SAFETY: The elements of a `#[kernel]` function are values, and it keeps no reference. The
        // strips are disjoint parts of the run that fit the buffers.
        unsafe {
            data.with_buffers(
                first.index(),
                #[inline(always)]
                move |buffers| {
                    while done < len {
                        let (start, steps) = (P::advance(first, done, hint), strip.min(len - done));
                        let hint = hint.buffered(start.index().coordinates());
                        for step in 0..steps {
                            let index = P::advance(start, step, hint);
                            total = self.kernel.fold(buffers, self.reducer, total, index, hint);
                        }
                        buffers.flush(data, start.index(), steps);
                        (done, strip) = (done + steps, streaming::STRIP);
                    }
                    total
                },
            )
        }
    }
}

/// How many elements of an output come before that of `first` in its cache line.
#[inline(always)]
fn past_line<I: Index>(data: &impl Operand<I>, first: I) -> usize {
    let mut items = 0;
    data.describe(&mut |argument| {
        if let Argument::View {
            layout,
            writes: true,
            select: Select::Element,
        } = argument
        {
            let past_line = layout.address(first.coordinates()) % streaming::LINE;
            items = past_line / layout.element_bytes.max(1);
        }
    });
    items
}
