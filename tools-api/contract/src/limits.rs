//! How fast a device can go.

use crate::Device;

/// A GPU's limits, as its runtime measured them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// The bandwidth of a triad on data that fits in the device's cache, in GB/s.
    pub cache_gb_per_s: f64,
    /// The size of that data.
    pub cache_bytes: u64,
    /// The bandwidth of a triad on data that does not fit.
    pub memory_gb_per_s: f64,
    /// The peak of fused multiply-adds on `f32`, in GFLOP/s.
    pub f32_gflop_per_s: f64,
    /// The same on `f64`, if the device has that type.
    pub f64_gflop_per_s: Option<f64>,
    /// The time that each of many tiny queued kernels takes.
    pub launch_ns: f64,
}

/// A device that the program has just obtained, and has run nothing on.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct NewDevice<'a> {
    /// Which it is.
    pub device: Device,
    /// Its name, its driver and its API.
    pub description: &'a str,
    /// Measures its limits, in about a second. Tools see that as a fence made for them.
    pub measure: &'a dyn Fn() -> Option<DeviceLimits>,
}

impl<'a> NewDevice<'a> {
    /// A device that `measure` can measure.
    pub fn new(
        device: Device,
        description: &'a str,
        measure: &'a dyn Fn() -> Option<DeviceLimits>,
    ) -> Self {
        Self {
            device,
            description,
            measure,
        }
    }
}

impl std::fmt::Debug for NewDevice<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("NewDevice").field(&self.description).finish()
    }
}
