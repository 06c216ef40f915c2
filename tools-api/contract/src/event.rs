//! What tools learn about everything but kernels.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Device, Label, Path, Time};

/// A thread, numbered from 0 in order of first use. No number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread(usize);

impl Thread {
    /// The calling thread. This works in an exit handler too.
    #[inline]
    pub fn current() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static CURRENT: Cell<Option<Thread>> = const { Cell::new(None) });
        CURRENT.get().unwrap_or_else(|| {
            let thread = Self(COUNT.fetch_add(1, Ordering::Relaxed));
            CURRENT.set(Some(thread));
            thread
        })
    }

    /// The thread's number.
    pub fn index(self) -> usize {
        self.0
    }
}

/// A named stretch of one thread's time. The regions and kernels of a thread nest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Region {
    /// Its name.
    pub label: Label,
    /// Its place among regions and kernels. The last step is the region itself.
    pub path: Path,
    /// Whether it lies inside another with the same path, whose time includes its own.
    pub recursive: bool,
    /// The thread that began it. Only a region still open at the finish ends on another.
    pub thread: Thread,
    /// When it began.
    pub start: Time,
    /// Whether it stands for a `tracing` span that the program has entered.
    pub from_span: bool,
}

impl Region {
    /// The region that `path` ends in, begun on the calling thread.
    #[inline]
    pub fn new(path: Path, start: Time) -> Self {
        Self {
            label: path.label(),
            path,
            recursive: false,
            thread: Thread::current(),
            start,
            from_span: false,
        }
    }
}

/// A named stopwatch. Sections may overlap, restart, and stop on another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// Its name.
    pub label: Label,
    /// A number that no other section in the process has.
    pub number: u64,
}

impl Section {
    /// The section with this name and number.
    pub fn new(label: impl Into<Label>, number: u64) -> Self {
        let label = label.into();
        Self { label, number }
    }
}

/// A wait for a device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fence {
    /// Why the program waits.
    pub reason: Label,
    /// What it waits for.
    pub device: Device,
    /// The regions and kernels that it waits inside.
    pub path: Path,
    /// Whether it waits only because a tool asked.
    pub for_tool: bool,
}

impl Fence {
    /// A wait of the program's own.
    pub fn new(reason: impl Into<Label>, device: Device, path: Path) -> Self {
        Self {
            reason: reason.into(),
            device,
            path,
            for_tool: false,
        }
    }
}

/// Some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The memory space: `Host` for ordinary memory.
    pub space: Label,
    /// The name of the view, which may be empty.
    pub label: Label,
    /// A number that identifies the memory within its space. Never dereference it.
    pub address: u64,
}

/// A view's memory, when it is allocated or freed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Allocation {
    /// The memory.
    pub place: Place,
    /// Its size.
    pub bytes: u64,
    /// The regions and kernels that this happened inside.
    pub path: Path,
    /// When it happened.
    pub time: Time,
}

impl Allocation {
    /// An allocation or a free.
    pub fn new(place: Place, bytes: u64, path: Path, time: Time) -> Self {
        Self {
            place,
            bytes,
            path,
            time,
        }
    }
}

/// A copy from one view to another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transfer {
    /// The destination.
    pub to: Place,
    /// The source.
    pub from: Place,
    /// The size of what is copied.
    pub bytes: u64,
    /// The regions and kernels that this happened inside.
    pub path: Path,
    /// Whether the bytes may still be on their way at the end event, whose span then gives no
    /// bandwidth. This is known at the end event.
    pub queued: bool,
}

impl Transfer {
    /// A copy of `bytes`.
    pub fn new(to: Place, from: Place, bytes: u64, path: Path) -> Self {
        Self {
            to,
            from,
            bytes,
            path,
            queued: false,
        }
    }
}
