//! Labels for rayon's own iterators, `join` and `scope`.

mod iter;
mod plumbing;
mod tasks;
mod tuned;

use std::panic::Location;

use granum_host::{Carried, OpenDispatch};
use granum_tools_api::{Device, KernelKind, Shape, Thread};

pub use iter::{Labelled, LabelledExt};
pub use tasks::{Scope, join, scope};
pub use tuned::Tuned;

use crate::backend::{Header, pool};
use crate::dispatch::{KernelLabel, header, hooks};

/// The label and call site of a piece of rayon work.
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

    /// Remembers the calling thread's path. `chain` and `ThreadPool::install` drive an iterator on
    /// some worker, which does not have that path.
    #[inline]
    fn made_here(self) -> Self {
        let origin = hooks::host().map(|host| (Thread::current(), host.here()));
        Self { origin, ..self }
    }

    /// Begins the dispatch, if a tool is on. Its clock is not started.
    #[inline]
    fn begin(&self, kind: KernelKind, len: Option<usize>) -> Option<OnPool> {
        let was_moved = |&(maker, _): &(Thread, _)| maker != Thread::current() && is_worker();
        let _origin = self
            .origin
            .filter(was_moved)
            .map(|(_, place)| place.enter());
        let header = Header {
            site: self.site,
            ..header(&self.label, "", kind)
        };
        hooks::begin(&header, Device::CPU, len.as_slice()).map(OnPool)
    }

    /// Begins a dispatch that has no shape, and gives the path to carry to its workers.
    #[inline]
    fn start(&self, kind: KernelKind, len: Option<usize>) -> (Option<OnPool>, Option<Carried>) {
        let mut open = self.begin(kind, len);
        let carried = open.as_mut().map(|OnPool(open)| {
            open.start(Shape::NONE);
            open.carried()
        });
        (open, carried)
    }
}

/// A dispatch that takes the size of its pool as it ends, since its work may start the pool.
struct OnPool(OpenDispatch);

impl Drop for OnPool {
    #[inline]
    fn drop(&mut self) {
        self.0.set_threads(pool::running_size().unwrap_or(0));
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
