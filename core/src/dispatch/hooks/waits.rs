//! Waits for the devices on behalf of the tools.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use granum_host::Host;
use granum_tools_api::Device;

use crate::backend::{Backend, BackendInterface, with_backend};

static EXITING: AtomicBool = AtomicBool::new(false);

fn devices() -> Vec<Backend> {
    if EXITING.load(Ordering::Relaxed) {
        return Vec::new();
    }
    Backend::open_devices()
}

/// Stops all later waits for devices: a driver called from an exit handler hangs or crashes.
pub(super) fn forget_devices() {
    EXITING.store(true, Ordering::Relaxed);
}

pub(super) fn collect_times() {
    for backend in devices() {
        with_backend!(backend, |backend| backend.collect_times());
    }
}

pub(super) fn print_unheard_faults() {
    for backend in devices() {
        with_backend!(backend, |backend| backend.print_unheard_faults());
    }
}

/// Waits for every device, each as a fence with this `reason`. If a tool asked, the CPU gets one.
pub(super) fn wait_for_all(host: &'static Host, reason: &str, was_asked: bool) {
    thread_local!(static WAITING: Cell<bool> = const { Cell::new(false) });
    // A tool may ask for a fence from its fence hook.
    if WAITING.get() {
        return;
    }
    crate::scoped::with_value(&WAITING, true, || {
        if was_asked {
            drop(host.begin_fence(reason, Device::CPU, true));
        }
        for backend in devices() {
            let _fence = host.begin_fence(reason, backend.device(), true);
            with_backend!(backend, |backend| backend.wait());
        }
    });
}
