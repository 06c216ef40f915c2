//! One thread's block of a `parallel_for` or a reduction, and the versions of its loop.
//!
//! | Version | For | Compiled for |
//! |---|---|---|
//! | General | Any data | The program's target |
//! | Dense | Data whose innermost strides are 1 | AVX2 |
//! | Stencil | Dense data, cut to a [window](crate::data::Window), so that no bounds check is left in the loop | AVX2 and AVX-512 |
//! | Streaming | A stencil whose outputs bypass the cache | AVX2 |
//!
//! Only a `#[kernel]` function over a range has the last two. Rust never fuses or reorders float
//! operations, so all give the same bits.

use std::ops::Range;

use super::run::{DENSE, GENERAL, Run, STENCIL, STREAMING, WIDEST, cases};
use super::simd;
use crate::backend::Version;
use crate::data::{Operand, streaming};
use crate::inline;
use crate::kernel::{Folds, Reach, Reducer, Source};
use crate::space::Partition;

/// What all blocks of a dispatch have in common.
pub(super) struct Blocks<'a, P, R> {
    pub(super) partition: P,
    pub(super) reducer: &'a R,
    pub(super) version: &'a Version,
    /// Whether the kernel's data is [dense](Operand::is_dense), and the partition allows for that.
    pub(super) is_dense: bool,
}

impl<P: Partition, R> Blocks<'_, P, R> {
    /// Folds the units of each of `leaves` from the identity, and gives `put` its number and total.
    ///
    /// # Safety
    ///
    /// The version must be one that a plan chose for `kernel`, which must cover the leaves' units
    /// and must not have run on them before.
    #[inline(always)]
    pub(super) unsafe fn run<K>(
        &self,
        kernel: &K,
        leaves: impl Iterator<Item = (usize, Range<usize>)>,
        put: impl Fn(usize, K::Value),
    ) where
        K: Folds<Index = P::Iteration>,
        R: Reducer<K::Value>,
    {
        let Self {
            partition,
            reducer,
            version,
            ..
        } = *self;
        macro_rules! run_in {
            ($function:ident, $version:expr) => {{
                let body = inline::thoroughly(
                    #[inline(always)]
                    move |kernel: &K| {
                        let run = Run::<_, _, { $version }>::new(reducer, kernel, version);
                        for (leaf, units) in leaves {
                            put(leaf, run.fold(partition, units));
                        }
                    },
                );
                return K::Source::$function(kernel, body);
            }};
        }
        macro_rules! run_case_in {
            ($function:ident, $version:expr) => {{
                run_case_in!($function, $version, 1 2 3);
                run_in!($function, $version)
            }};
            ($function:ident, $version:expr, $($case:literal)*) => {$(
                if const { cases::<_, K::Data>() > $case } && kernel.data().case() == $case {
                    run_in!($function, $version + $case);
                }
            )*};
        }
        // SAFETY: The caller passes covered, fresh units. The versions follow `is_dense` and the
        // plan, which has fitted the window, and has found AVX-512 if it asks for that.
        unsafe {
            if !(self.is_dense && simd::has_wide_vectors()) {
                run_in!(general, GENERAL);
            }
            if const { K::Reach::IS_PORTABLE && P::VECTORISES } && version.window.is_some() {
                if const { size_of::<K::Value>() == 0 } && version.streams {
                    let _fence = streaming::Fence;
                    run_case_in!(wide, STREAMING);
                }
                if const { simd::HAS_WIDEST_LOOPS } && version.is_widest {
                    run_case_in!(widest, WIDEST);
                }
                if const { !K::Data::IS_PLAIN || cases::<_, K::Data>() > 1 } {
                    run_case_in!(wide, STENCIL);
                }
            }
            run_in!(wide, DENSE);
        }
    }
}
