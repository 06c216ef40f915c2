//! What C has begun and not yet ended.
//!
//! It is kept under a lock, because a thread-local would be gone in an exit handler. Things are
//! taken out first and dropped afterwards, so that no hook runs under the lock.
//!
//! A kernel or a copy that throws an exception gets no end from Kokkos. It ends here with whatever
//! it was inside.
//!
//! On HPX, a kernel or a copy may end on another thread than the one that began it. The first
//! thread then leaves the kernel at its next event.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::host::{Detached, Host, OpenCopy, OpenDispatch, OpenFence, OpenSection};
use granum_contract::{Device, DeviceKind, Thread};

/// The stock kernel filter mixes ids of its own, from 0 up, with those of its child.
const FIRST_ID: u64 = 1 << 62;

const OVERLAP: &str = "kernels or copies overlap, and end out of order or on other threads, so \
    their nesting, their self times and the times of copies are not to be trusted";

/// The number of [`Open::Ended`] entries.
static ENDED: AtomicUsize = AtomicUsize::new(0);

/// Something that ends when it is dropped.
#[expect(dead_code, reason = "some are held only to be dropped")]
pub(super) enum Open {
    Kernel(Box<OpenDispatch>),
    Fence(Box<OpenFence>),
    Copy(Box<OpenCopy>),
    /// A kernel that another thread has ended, and that this one has yet to leave.
    Ended(Detached),
}

struct Entry {
    id: u64,
    thread: Thread,
    /// The regions that are open directly inside it.
    regions: usize,
    open: Open,
}

impl Entry {
    fn kernel_device(&self) -> Option<Device> {
        match &self.open {
            Open::Kernel(kernel) => Some(kernel.kernel().device),
            _ => None,
        }
    }

    fn is_copy(&self) -> bool {
        matches!(self.open, Open::Copy(_))
    }
}

struct Table {
    /// Oldest first.
    entries: Vec<Entry>,
    last_id: u64,
    sections: BTreeMap<u32, OpenSection>,
    last_section: u32,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: Mutex<Table> = Mutex::new(Table {
        entries: Vec::new(),
        last_id: FIRST_ID,
        sections: BTreeMap::new(),
        last_section: 0,
    });
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Table {
    fn newest_of(&self, thread: Thread) -> Option<usize> {
        self.entries
            .iter()
            .rposition(|entry| entry.thread == thread)
    }

    fn remove(&mut self, index: usize) -> Open {
        let open = self.entries.remove(index).open;
        if matches!(open, Open::Ended(_)) {
            ENDED.fetch_sub(1, Relaxed);
        }
        open
    }

    /// Removes another thread's entry, and leaves that thread its way out of a kernel.
    fn remove_for_other(&mut self, index: usize) -> Open {
        let open = &mut self.entries[index].open;
        if let Open::Kernel(kernel) = open
            && let Some(detached) = kernel.detach()
        {
            ENDED.fetch_add(1, Relaxed);
            return mem::replace(open, Open::Ended(detached));
        }
        self.remove(index)
    }
}

/// Keeps something open, and returns its id.
pub(super) fn begin(open: Open) -> u64 {
    let mut table = table();
    table.last_id += 1;
    let id = table.last_id;
    table.entries.push(Entry {
        id,
        thread: Thread::current(),
        regions: 0,
        open,
    });
    id
}

/// Takes the calling thread out of the kernels that other threads have ended.
#[inline]
pub(super) fn catch_up() {
    while ENDED.load(Relaxed) > 0 {
        let mut table = table();
        let is_over = |&newest: &usize| {
            let entry = &table.entries[newest];
            matches!(entry.open, Open::Ended(_)) && entry.regions == 0
        };
        let Some(newest) = table.newest_of(Thread::current()).filter(is_over) else {
            return;
        };
        let _left = table.remove(newest);
        drop(table);
    }
}

/// Ends the thing with this id, if it is open, after passing it to `last_look`.
pub(super) fn end(host: &Host, id: u64, last_look: impl FnOnce(&mut Open)) {
    let has_id = |entry: &Entry| entry.id == id && !matches!(entry.open, Open::Ended(_));
    match take(host, has_id) {
        Some(mut open) => last_look(&mut open),
        // It was taken for one that threw, and so has been ended too early.
        None if id > FIRST_ID => host.warn(OVERLAP),
        None => {}
    }
}

/// The device of the kernel with this id, if one is open.
pub(super) fn kernel_device(id: u64) -> Option<Device> {
    let table = table();
    let entry = table.entries.iter().rfind(|entry| entry.id == id)?;
    entry.kernel_device()
}

/// Whether any thread has a kernel open on the host, other than the one with the id `except`.
pub(super) fn has_host_kernel(except: Option<u64>) -> bool {
    (table().entries.iter())
        .filter(|entry| Some(entry.id) != except)
        .filter_map(Entry::kernel_device)
        .any(|device| device.kind != DeviceKind::Gpu)
}

/// Notes that the calling thread waits for a device, and so for the copy that it has open.
pub(super) fn note_wait() {
    let thread = Thread::current();
    for entry in (table().entries.iter_mut()).filter(|entry| entry.thread == thread) {
        if let Open::Copy(copy) = &mut entry.open {
            copy.set_queued(false);
        }
    }
}

/// Ends the calling thread's newest copy, or else another's oldest: a copy has no id.
pub(super) fn end_copy(host: &Host) {
    let thread = Thread::current();
    if take(host, |entry| entry.thread == thread && entry.is_copy()).is_some() {
        return;
    }
    let copies = |table: &Table| -> Vec<u64> {
        let copies = table.entries.iter().filter(|entry| entry.is_copy());
        copies.map(|entry| entry.id).collect()
    };
    let others = copies(&table());
    if others.len() != 1 {
        host.warn(OVERLAP);
    }
    take(host, |entry| Some(&entry.id) == others.first());
}

/// Takes the newest entry that is `wanted`. If it is the calling thread's, the newer ones of this
/// thread threw, and end first.
fn take(host: &Host, wanted: impl Fn(&Entry) -> bool) -> Option<Open> {
    loop {
        let mut table = table();
        let found = table.entries.iter().rposition(&wanted)?;
        let owner = table.entries[found].thread;
        let newest = table.newest_of(owner)?;
        if owner != Thread::current() {
            let open = table.remove_for_other(found);
            drop(table);
            if newest != found {
                host.warn(OVERLAP);
            }
            return Some(open);
        }
        let open = table.remove(newest);
        drop(table);
        if newest == found {
            return Some(open);
        }
    }
}

/// Notes that the calling thread begins a region.
pub(super) fn push_region() {
    let mut table = table();
    if let Some(newest) = table.newest_of(Thread::current()) {
        table.entries[newest].regions += 1;
    }
}

/// Ends whatever is still open inside the calling thread's newest region.
pub(super) fn pop_region() {
    loop {
        let mut table = table();
        let Some(newest) = table.newest_of(Thread::current()) else {
            return;
        };
        if let regions @ 1.. = &mut table.entries[newest].regions {
            *regions -= 1;
            return;
        }
        let _ended = table.remove(newest);
        drop(table);
    }
}

/// Calls `change` with the dispatch that the calling thread has just begun.
pub(super) fn with_kernel<R>(change: impl FnOnce(&mut OpenDispatch) -> R) -> Option<R> {
    let mut entry = {
        let mut table = table();
        let newest = table.newest_of(Thread::current())?;
        table.entries.remove(newest)
    };
    let result = match &mut entry.open {
        Open::Kernel(kernel) => Some(change(kernel)),
        _ => None,
    };
    table().entries.push(entry);
    result
}

/// Keeps a section, and returns its id.
pub(super) fn add_section(section: OpenSection) -> u32 {
    let mut table = table();
    table.last_section = table.last_section.wrapping_add(1);
    let id = table.last_section;
    let _forgotten = table.sections.insert(id, section);
    drop(table);
    id
}

/// Takes the section with this id, if there is one. Dropping it destroys it.
pub(super) fn take_section(id: u32) -> Option<OpenSection> {
    table().sections.remove(&id)
}

pub(super) fn with_section(id: u32, change: fn(&mut OpenSection)) {
    if let Some(mut section) = take_section(id) {
        change(&mut section);
        table().sections.insert(id, section);
    }
}

/// Ends all that the calling thread has open, and every section.
pub(super) fn end_all(host: &Host) {
    let thread = Thread::current();
    while take(host, |entry| entry.thread == thread).is_some() {}
    let _sections = mem::take(&mut table().sections);
}
