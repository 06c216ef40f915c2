//! A shared library with a copy of Granum of its own, as a Python module has.

/// Runs the kernel `plugin` seven times.
#[unsafe(no_mangle)]
extern "C" fn plugin_run() {
    for _ in 0..7 {
        granum::join("plugin", || (), || ());
    }
}
