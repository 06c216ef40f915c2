//! Labels for rayon's own iterators, `join` and `scope`.

mod iter;
mod plumbing;
mod tasks;
mod tuned;

use std::panic::Location;

use granum_tools_api::{Device, KernelKind, Thread};

pub use iter::{Labelled, LabelledExt};
pub use tasks::{Scope, join, scope};
pub use tuned::Tuned;

use crate::seam::{self, Carried, KernelLabel, Launch, Watch};

/// What the user said about a piece of rayon work, and where.
#[derive(Clone, Debug)]
struct Tag<L> {
    label: L,
    site: &'static Location<'static>,
    /// Where an iterator was made, if tools were on.
    origin: Option<(Thread, Carried)>,
}

impl<L: KernelLabel> Tag<L> {
    #[track_caller]
    fn new(label: L) -> Self {
        Self {
            label,
            site: Location::caller(),
            origin: None,
        }
    }

    /// Remembers the calling thread's place. `chain` and `ThreadPool::install` drive an iterator
    /// on some worker, which knows nothing of it.
    #[inline]
    fn made_here(self) -> Self {
        let origin = seam::host().map(|host| (Thread::current(), host.here()));
        Self { origin, ..self }
    }

    /// Begins the kernel. Its clock is not started.
    #[inline]
    fn begin(&self, kind: KernelKind, len: Option<usize>) -> Watch {
        let was_moved = |&(maker, _): &(Thread, _)| maker != Thread::current() && is_worker();
        let _origin = self
            .origin
            .filter(was_moved)
            .map(|(_, place)| place.enter());
        let label = self.label.text();
        let site = if label.is_empty() && seam::is_on() {
            self.site.to_string()
        } else {
            String::new()
        };
        seam::begin(|| Launch {
            label,
            fallback: &site,
            kind,
            device: Device::CPU,
            extents: len.as_slice(),
            work: self.label.work(),
        })
    }
}

/// Runs `work` as the calling thread's share of a kernel.
#[inline]
fn share<R>(carried: Option<Carried>, work: impl FnOnce() -> R) -> R {
    let _inside = carried.as_ref().map(Carried::enter);
    work()
}

/// Runs `drive`, which hands a kernel's work to rayon and waits for it.
///
/// A second label in the same chain begins in there, and should be a child of the first. But a
/// worker steals unrelated jobs as it waits, so only other threads wait inside the kernel.
#[inline]
fn wait<R>(carried: Option<Carried>, drive: impl FnOnce() -> R) -> R {
    let carried = carried.filter(|_| !is_worker());
    share(carried.map(Carried::idle), drive)
}

fn is_worker() -> bool {
    rayon::current_thread_index().is_some()
}
