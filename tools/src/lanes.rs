//! State for each thread that outlives the thread.
//!
//! Thread-locals with destructors are gone when an exit handler runs, so a tool keeps each
//! thread's state in a [`Lanes`] table and the thread keeps only its [`Slot`]. A slot is reused
//! once its thread has ended, so memory follows the threads alive at once, not all that ever were.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

/// A thread's place in every [`Lanes`] table.
///
/// Two threads have the same slot only if one is already running its thread-local destructors,
/// or if more threads are alive than there are slots. So a lane needs a lock, but seldom waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(pub(crate) u16);

/// The slots of threads that have ended, and the next new one.
static FREE: Mutex<(Vec<Slot>, u16)> = Mutex::new((Vec::new(), 0));

/// Frees its thread's slot.
struct Lease;

thread_local! {
    static SLOT: Cell<Option<Slot>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

impl Drop for Lease {
    fn drop(&mut self) {
        // In a forked child, the lock may belong to a thread that exists only in the parent.
        if let Some(mut free) = FREE.try_lock_for(Duration::from_secs(1)) {
            free.0.extend(SLOT.get());
        }
    }
}

impl Slot {
    #[inline]
    pub(crate) fn current() -> Self {
        SLOT.get().unwrap_or_else(Self::lease)
    }

    #[cold]
    fn lease() -> Self {
        let (freed, next) = &mut *FREE.lock();
        let slot = freed
            .pop()
            .unwrap_or_else(|| Self(std::mem::replace(next, next.wrapping_add(1))));
        SLOT.set(Some(slot));
        // The first use registers the destructor. If it is too late for that, the slot stays taken.
        let _ = LEASE.try_with(|_| ());
        slot
    }
}

/// The lanes that lie in the table itself. Most kernels come from the first thread, and reaching
/// its lane through the pages takes nanoseconds longer.
const NEAR: usize = 4;

const PAGE_LEN: usize = 64;
const PAGES: usize = (u16::MAX as usize + 1) / PAGE_LEN;

type Page<T> = OnceLock<Box<[CachePadded<T>]>>;

/// One `T` for each [`Slot`], made in pages as threads arrive.
#[derive(Debug)]
pub(crate) struct Lanes<T> {
    near: [CachePadded<T>; NEAR],
    pages: Box<[Page<T>]>,
}

impl<T: Default> Default for Lanes<T> {
    fn default() -> Self {
        Self {
            near: Default::default(),
            pages: defaults(PAGES),
        }
    }
}

impl<T: Default> Lanes<T> {
    #[inline]
    pub(crate) fn get(&self, slot: Slot) -> &T {
        let slot = usize::from(slot.0);
        match self.near.get(slot) {
            Some(lane) => lane,
            None => self.far(slot - NEAR),
        }
    }

    #[inline(never)]
    fn far(&self, index: usize) -> &T {
        &self.pages[index / PAGE_LEN].get_or_init(|| defaults(PAGE_LEN))[index % PAGE_LEN]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        let far = self.pages.iter().filter_map(OnceLock::get).flatten();
        self.near.iter().chain(far).map(|lane| &**lane)
    }
}

fn defaults<T: Default>(len: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(len).collect()
}
