//! The `memory` tool's part of a profile.

use serde::{Deserialize, Serialize};

/// What was allocated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// Each memory space that had an allocation, by name.
    pub spaces: Vec<MemorySpace>,
}

/// One memory space, such as the host's or a GPU's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MemorySpace {
    /// Its name.
    pub name: String,
    /// How many allocations were made.
    pub allocations: u64,
    /// The sum of their sizes.
    pub allocated_bytes: u64,
    /// The most that was held at once.
    pub peak_bytes: u64,
    /// When that was first reached.
    pub peak_at_ns: u64,
    /// What was held then, largest first. These rows sum to `peak_bytes`.
    pub at_peak: Vec<Allocations>,
    /// What is held now.
    pub live_bytes: u64,
    /// What is held now, largest first: in a finished run, what was never freed.
    pub live: Vec<Allocations>,
    /// `(moment, bytes held)`, thinned to a bounded number of points that keep the peaks.
    pub history: Vec<(u64, u64)>,
}

/// Allocations of one label and size, made in one region.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Allocations {
    /// The view's label, which a C++ program may leave empty.
    pub label: String,
    /// The labels of the regions that were open, outermost first.
    pub region: Vec<String>,
    /// How many there are.
    pub count: u64,
    /// Their size in all.
    pub bytes: u64,
}
