//! The serial and threaded back ends, which share their code: serial is a pool of one thread.
//!
//! Checks, shapes and scheduling are compiled once, in `plan`. Each pattern has a generic loop,
//! which is compiled with its kernel and reaches the plan as [`Dispatch::host_loops`].

mod block;
mod fold;
mod partials;
mod plan;
mod reduce;
mod run;
mod scan;
mod simd;
mod sort;
mod tile;
mod version;

use std::alloc::Layout;

use granum_host::{Carried, OpenDispatch};
use granum_tools_api::Device;

pub(crate) use self::{
    fold::{Lanes, fold_run},
    partials::join_leaves,
    reduce::{for_each, reduce},
    scan::Stages,
    version::streams_by_default,
};
use super::builtin::{Pairs, Sorting, SpareLens, unshaped};
use super::dispatch::Dispatch;
use super::interface::{BackendInterface, Plan};
use super::pool::{self, Loop};
use crate::data::{HostBlock, IntoView, SortKey, Storage, Value, ViewMut, ViewRef, index};
use crate::error::{Result, error};
use crate::space::Limits;
use plan::CpuPlan;

/// Filling, copying or sorting up to this many elements does not start the global pool.
const FEW_ELEMENTS: usize = 1 << 14;

/// The host's threads, or only the calling one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu {
    pub(crate) is_serial: bool,
}

impl Cpu {
    /// Tells `open` how many threads there are, and returns what they carry of it.
    #[inline(always)]
    fn carry(self, open: &mut OpenDispatch) -> Carried {
        open.set_threads(self.pool_size());
        open.carried()
    }

    /// How many threads share some work. See [`pool::size_for`].
    #[inline]
    fn threads(self, needs_pool: impl FnOnce() -> bool) -> usize {
        if self.is_serial {
            1
        } else {
            pool::size_for(needs_pool)
        }
    }

    /// The size of the pool, as the tools are told it: 0 if there is none.
    #[inline]
    fn pool_size(self) -> usize {
        if self.is_serial {
            0
        } else {
            pool::running_size().unwrap_or(0)
        }
    }

    /// Writes `element(index)` at each index of a view on the host, which need not be initialised.
    /// Tools see it as the work of the `carried` dispatch, if there is one.
    pub(crate) fn fill<T: Value, const R: usize>(
        self,
        to: ViewMut<'_, T, R>,
        carried: Option<&Carried>,
        element: impl Fn([usize; R]) -> T + Sync,
    ) {
        assert!(to.is_reachable());
        let threads = self.threads(|| to.len() > FEW_ELEMENTS);
        let elements = Loop {
            carried,
            ..Loop::unwatched(to.len(), threads)
        };
        elements.run(|places| {
            let to = to.view();
            index::for_each_position(&to.extents(), places, |index| {
                // SAFETY: The view is borrowed exclusively, the index is in range, and no other
                // block has it.
                unsafe { to.address(&index).write(element(index)) };
            });
        });
    }
}

// SAFETY: `CpuPlan::new` checks the cover, and `CpuPlan::run` calls the loops once. Host storage is
// allocated with the layout of the whole array.
unsafe impl BackendInterface for Cpu {
    type Plan<'a> = CpuPlan<'a>;

    fn device(self) -> Device {
        if self.is_serial {
            Device::SERIAL
        } else {
            Device::CPU
        }
    }

    #[inline(always)]
    fn check<'a>(self, dispatch: &'a Dispatch<'a>) -> Result<CpuPlan<'a>> {
        CpuPlan::new(self, dispatch)
    }

    fn limits(self, dispatch: &Dispatch<'_>) -> Result<Limits> {
        plan::limits(dispatch)
    }

    fn allocate<T: Value>(self, _label: &str, shape: &[usize]) -> Result<Storage> {
        let layout = index::count(shape).and_then(|len| Layout::array::<T>(len).ok());
        layout
            .and_then(HostBlock::new)
            .map(Storage::Host)
            .ok_or_else(|| {
                error!(
                    OutOfMemory,
                    "there is not enough memory for shape {shape:?} of {}-byte elements; use a \
                 smaller view",
                    size_of::<T>()
                )
            })
    }

    fn copy<T: Value, const R: usize>(
        self,
        to: ViewMut<'_, T, R>,
        from: ViewRef<'_, T, R>,
    ) -> Result<()> {
        assert!(to.extents() == from.extents() && from.is_reachable());
        // SAFETY: The assertion shows that `from` is on the host, and has every index of `to`.
        self.fill(to, None, move |index| unsafe { *from.into_element(&index) });
        Ok(())
    }

    fn check_fill<T: Value, const R: usize>(
        self,
        _label: &str,
        mut to: ViewMut<'_, T, R>,
        value: T,
    ) -> Result<impl Plan> {
        Ok(unshaped(move |open| {
            let carried = open.map(|open| self.carry(open));
            match to.as_mut_slice() {
                // One long row is quicker than many short ones.
                Some(dense) => self.fill(dense.into_view(), carried.as_ref(), move |_| value),
                None => self.fill(to, carried.as_ref(), move |_| value),
            }
            Ok(())
        }))
    }

    fn spare_lens<K: SortKey, V: Value>(self, pairs: &Pairs<'_, K, V>) -> Result<SpareLens> {
        Ok(sort::spare_lens(pairs))
    }

    fn check_sort<K: SortKey, V: Value>(
        self,
        _label: &str,
        sorting: Sorting<'_, K, V>,
    ) -> Result<impl Plan> {
        Ok(unshaped(move |open| {
            sort::sort(self, sorting, open.map(|open| self.carry(open)).as_ref())
        }))
    }
}
