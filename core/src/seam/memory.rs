//! Allocations and copies.

use granum_tools_api::host::Host;
use granum_tools_api::{Label, Place};

use super::session;

/// A view's memory, as a back end names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory<'a> {
    /// `Host` for ordinary memory.
    pub(crate) space: &'static str,
    pub(crate) label: &'a str,
    /// Tells the live allocations of a space apart.
    pub(crate) address: u64,
}

impl Memory<'_> {
    fn interned(self) -> Place {
        Place {
            space: Label::new(self.space),
            label: Label::new(self.label),
            address: self.address,
        }
    }
}

/// Reports the free of an allocation when it is dropped, to the tools that saw it made.
#[derive(Debug, Default)]
pub(crate) struct Allocated(Option<Box<(&'static Host, Place, u64)>>);

/// Reports an allocation. Drop the result just before the memory is freed.
#[inline]
pub(crate) fn allocate(space: &'static str, label: &str, address: u64, bytes: u64) -> Allocated {
    Allocated(session::host().map(|host| {
        let place = Memory {
            space,
            label,
            address,
        }
        .interned();
        host.allocate(place, bytes);
        Box::new((host, place, bytes))
    }))
}

impl Drop for Allocated {
    fn drop(&mut self) {
        if let Some(&(host, place, bytes)) = self.0.as_deref() {
            host.deallocate(place, bytes);
        }
    }
}

/// Reports `work` as a copy.
#[inline]
pub(crate) fn copy<R>(to: Memory<'_>, from: Memory<'_>, bytes: u64, work: impl FnOnce() -> R) -> R {
    let _copy = session::host().map(|host| host.begin_copy(to.interned(), from.interned(), bytes));
    work()
}
