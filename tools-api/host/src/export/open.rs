//! What C has begun and not yet ended.
//!
//! It is kept under a lock, because a thread-local would be gone in an exit handler. Things are
//! taken out first and dropped afterwards, so that no hook runs under the lock.
//!
//! A kernel or a copy that throws an exception gets no end from Kokkos. It ends here with whatever
//! it was inside.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::host::{OpenCopy, OpenDispatch, OpenFence, OpenSection};
use granum_contract::{Device, DeviceKind, Thread};

/// Something that ends when it is dropped.
#[expect(dead_code, reason = "fences and copies are held only to be dropped")]
pub(super) enum Open {
    Kernel(Box<OpenDispatch>),
    Fence(Box<OpenFence>),
    Copy(Box<OpenCopy>),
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
        // The stock kernel filter mixes ids of its own, from 0 up, with those of its child.
        last_id: 1 << 62,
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

/// Ends the thing with this id, if it is open, after passing it to `last_look`.
pub(super) fn end(id: u64, last_look: impl FnOnce(&mut Open)) {
    if let Some(mut open) = take(|entry| entry.id == id) {
        last_look(&mut open);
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

/// Ends the calling thread's newest copy.
pub(super) fn end_copy() {
    let thread = Thread::current();
    take(|entry| entry.thread == thread && matches!(entry.open, Open::Copy(_)));
}

/// Takes the newest entry that is `wanted`, after ending the newer ones of the same thread.
fn take(wanted: impl Fn(&Entry) -> bool) -> Option<Open> {
    loop {
        let mut table = table();
        let found = table.entries.iter().rposition(&wanted)?;
        let newest = table.newest_of(table.entries[found].thread)?;
        let entry = table.entries.remove(newest);
        drop(table);
        if newest == found {
            return Some(entry.open);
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
        let _ended = table.entries.remove(newest);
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
pub(super) fn end_all() {
    let thread = Thread::current();
    while take(|entry| entry.thread == thread).is_some() {}
    let _sections = mem::take(&mut table().sections);
}
