//! Fences, and the devices that the seam may have to wait for.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use granum_tools_api::Device;
use granum_tools_api::host::Host;

use super::session;

/// What the seam needs from a back end that queues work. None is called from the exit handler.
pub(crate) trait DeviceHooks: Send + Sync {
    /// The device, for the fence events that the seam reports.
    fn device(&self) -> Device;

    /// Waits for all queued work on behalf of a tool. It reports no event, and keeps any error
    /// for the program's own next fence.
    fn wait(&self);

    /// Delivers every outstanding device time, waiting if need be.
    fn collect(&self);

    /// As [`collect`](Self::collect), and prints the errors that the program has not heard of.
    fn finish(&self);
}

static DEVICES: Mutex<Vec<Weak<dyn DeviceHooks>>> = Mutex::new(Vec::new());

static EXITING: AtomicBool = AtomicBool::new(false);

/// Makes a device known for as long as it lives.
#[cfg(feature = "gpu")]
pub(crate) fn add_device(hooks: Weak<dyn DeviceHooks>) {
    let mut devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
    devices.retain(|device| device.strong_count() > 0);
    devices.push(hooks);
}

fn devices() -> Vec<Arc<dyn DeviceHooks>> {
    if EXITING.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let devices = DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
    devices.iter().filter_map(Weak::upgrade).collect()
}

/// Leaves the devices alone from now on: a driver called from an exit handler hangs or crashes.
pub(super) fn forget_all() {
    EXITING.store(true, Ordering::Relaxed);
}

pub(super) fn collect_times() {
    devices().iter().for_each(|device| device.collect());
}

pub(super) fn finish() {
    devices().iter().for_each(|device| device.finish());
}

/// Reports `wait` as the program's own wait for `device`.
#[inline]
pub(crate) fn fence<R>(reason: &str, device: Device, wait: impl FnOnce() -> R) -> R {
    let _fence = session::host().map(|host| host.begin_fence(reason, device, false));
    wait()
}

/// Waits for every device because a tool's settings ask for it.
pub(super) fn quiesce(host: &'static Host) {
    // Stock Kokkos tools hide fences with these words in their names.
    wait_for_tool(host, "granum: Kokkos Profile Tool Fence", false);
}

/// Waits for every device because a tool called for it.
pub(super) fn requested_by_tool() {
    if let Some(host) = session::host() {
        wait_for_tool(host, "granum: Tool Requested Fence", true);
    }
}

fn wait_for_tool(host: &'static Host, reason: &str, report_cpu: bool) {
    thread_local!(static WAITING: Cell<bool> = const { Cell::new(false) });
    struct Waiting;
    impl Drop for Waiting {
        fn drop(&mut self) {
            WAITING.set(false);
        }
    }

    // A tool may ask for a fence from its fence hook.
    if WAITING.replace(true) {
        return;
    }
    let _waiting = Waiting;
    if report_cpu {
        drop(host.begin_fence(reason, Device::CPU, true));
    }
    for device in devices() {
        let _fence = host.begin_fence(reason, device.device(), true);
        device.wait();
    }
}
