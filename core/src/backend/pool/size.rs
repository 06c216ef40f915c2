//! The size of the current rayon pool, without starting the global pool for nothing.
//!
//! Asking rayon for the size starts its global pool, after which the program's own `build_global`
//! fails. Rayon cannot be asked whether that pool is running, so we remember having seen it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use granum_host::variable;

/// Whether the global pool is known to be running.
static IS_STARTED: AtomicBool = AtomicBool::new(false);

#[inline]
fn is_running() -> bool {
    IS_STARTED.load(Relaxed) || rayon::current_thread_index().is_some()
}

/// Notes that the calling thread hands work to rayon, which starts the global pool if need be.
#[inline]
pub(crate) fn note_use() {
    if !is_running() {
        IS_STARTED.store(true, Relaxed);
    }
}

/// The threads that may share some work. Unless a pool is running or the work `needs_pool`, that is
/// the caller alone. The answer of `needs_pool` must not depend on a tool or on a measured time.
#[inline]
pub(crate) fn size_for(needs_pool: impl FnOnce() -> bool) -> usize {
    if !is_running() {
        if !needs_pool() {
            return 1;
        }
        note_use();
    }
    rayon::current_num_threads()
}

/// The size of the current pool, if one is known to be running.
#[inline]
pub(crate) fn running_size() -> Option<usize> {
    is_running().then(rayon::current_num_threads)
}

/// The size of the current pool, or the size that rayon would give it by default.
pub(crate) fn expected_size() -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(variable::rayon_threads);
    running_size().unwrap_or_else(|| *DEFAULT)
}
