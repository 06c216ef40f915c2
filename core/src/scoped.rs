//! Changes a thread-local for the length of one call.

use std::cell::Cell;
use std::thread::LocalKey;

/// Runs `work` with `value` in `key`, and puts the old value back, also after a panic.
#[inline]
pub(crate) fn with_value<T: Copy, R>(
    key: &'static LocalKey<Cell<T>>,
    value: T,
    work: impl FnOnce() -> R,
) -> R {
    struct Restore<T: Copy + 'static>(&'static LocalKey<Cell<T>>, T);
    impl<T: Copy> Drop for Restore<T> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(key, key.replace(value));
    work()
}
