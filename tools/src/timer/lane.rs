//! One thread's begins and ends. An end takes the lane's lock, and a begin usually takes none.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use granum_tools_api::{Span, Time};
use parking_lot::{Mutex, MutexGuard};

use super::rows::{Key, Rows};
use crate::lanes::Slot;

/// How many rows a thread can begin calls of without a lock.
const SHORTCUTS: usize = 64;

#[derive(Debug)]
pub(super) struct Lane {
    rows: Mutex<Rows>,
    /// The time that ended calls have covered on this thread, each moment counted once. How far
    /// it grows during a call is the time of that call's children, so no stack is needed.
    covered_ns: AtomicU64,
    shortcuts: [Shortcut; SHORTCUTS],
}

/// A recently used row. Only `begun` changes without the lock, and only on the lane's thread.
#[derive(Debug, Default)]
struct Shortcut {
    /// The row's [`tag`], or 0 for none.
    tag: AtomicUsize,
    row: AtomicUsize,
    begun: AtomicU64,
}

/// A number above 0 for each key.
#[inline]
fn tag((path, device): Key) -> usize {
    path.index() << 4 | device.map_or(0, |kind| kind as usize + 1)
}

/// The covered time wraps in a [`Token`] after this many nanoseconds, which are 3.26 days.
const LAP_NS: u64 = 1 << (u64::BITS - u16::BITS);

/// What a call keeps from its begin to its end, which may be on another thread: its slot, and its
/// lane's covered time within the current lap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token(pub(super) u64);

impl Token {
    #[inline]
    fn new(slot: Slot, covered_ns: u64) -> Self {
        Self(covered_ns << u16::BITS | u64::from(slot.0))
    }

    #[inline]
    pub(super) fn slot(self) -> Slot {
        Slot(self.0 as u16)
    }

    /// How far the lane's covered time has grown during the call. The token holds that time modulo
    /// [`LAP_NS`], so a longer call finds its first lap from the laps' end times in `laps`.
    #[inline]
    fn inner_ns(self, span: Span, covered_ns: u64, laps: &[Time]) -> u64 {
        let into_lap_ns = self.0 >> u16::BITS;
        if span.nanos() < LAP_NS {
            return covered_ns.wrapping_sub(into_lap_ns) % LAP_NS;
        }
        let lap = laps.partition_point(|&end| end <= span.start) as u64;
        covered_ns.saturating_sub(lap * LAP_NS + into_lap_ns)
    }
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            rows: Mutex::default(),
            covered_ns: AtomicU64::new(0),
            shortcuts: std::array::from_fn(|_| Shortcut::default()),
        }
    }
}

impl Lane {
    /// Begins a call on the lane's own thread, whose slot is `slot`.
    #[inline]
    pub(super) fn begin(&self, key: Key, slot: Slot) -> Token {
        let shortcut = self.shortcut(key);
        if shortcut.tag.load(Relaxed) != tag(key) {
            self.redirect(shortcut, key);
        }
        shortcut
            .begun
            .store(shortcut.begun.load(Relaxed) + 1, Relaxed);
        Token::new(slot, self.covered_ns.load(Relaxed))
    }

    /// Ends a call. Returns the rows, and the index of its own.
    #[inline(always)]
    pub(super) fn end(
        &self,
        key: Key,
        token: Token,
        span: Span,
        recursive: bool,
    ) -> (MutexGuard<'_, Rows>, usize) {
        let mut rows = self.rows.lock();
        let covered_ns = self.covered_ns.load(Relaxed);
        let inner_ns = token.inner_ns(span, covered_ns, &rows.laps);
        let self_ns = span.nanos().saturating_sub(inner_ns);
        let covered_ns = covered_ns.saturating_add(self_ns);
        self.covered_ns.store(covered_ns, Relaxed);
        let laps = (covered_ns / LAP_NS) as usize;
        if laps > rows.laps.len() {
            rows.laps.resize(laps, span.end);
        }
        let shortcut = self.shortcut(key);
        let index = if shortcut.tag.load(Relaxed) == tag(key) {
            shortcut.row.load(Relaxed)
        } else {
            rows.index_of(key)
        };
        rows.rows[index].end(span, self_ns, recursive);
        (rows, index)
    }

    pub(super) fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock()
    }

    /// The rows, each with its count of begun calls up to date.
    pub(super) fn settled_rows(&self) -> MutexGuard<'_, Rows> {
        let mut rows = self.rows.lock();
        self.shortcuts
            .iter()
            .for_each(|shortcut| shortcut.settle(&mut rows));
        rows
    }

    #[inline]
    fn shortcut(&self, (path, _): Key) -> &Shortcut {
        &self.shortcuts[path.index() % SHORTCUTS]
    }

    #[cold]
    fn redirect(&self, shortcut: &Shortcut, key: Key) {
        let mut rows = self.rows.lock();
        shortcut.settle(&mut rows);
        let index = rows.index_of(key);
        shortcut.tag.store(tag(key), Relaxed);
        shortcut.row.store(index, Relaxed);
        shortcut.begun.store(rows.rows[index].begun, Relaxed);
    }
}

impl Shortcut {
    fn settle(&self, rows: &mut Rows) {
        if self.tag.load(Relaxed) != 0 {
            rows.rows[self.row.load(Relaxed)].begun = self.begun.load(Relaxed);
        }
    }
}
