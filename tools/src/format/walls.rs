//! Wall times that cannot be worked out from a profile's nodes, since calls may overlap.

use serde::{Deserialize, Serialize};

use super::Kind;

/// For how long at least one thread or device of the process was doing each thing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Walls {
    /// Running a kernel, on the host or on a device.
    pub kernels_ns: u64,
    /// Running a kernel on a GPU.
    pub device_ns: u64,
    /// Compiling a shader.
    pub compiling_ns: u64,
    /// Copying.
    pub copies_ns: u64,
    /// Waiting in a fence of the program's own.
    pub fences_ns: u64,
    /// Any of those, launching a kernel, or waiting in a tool's fence.
    pub any_ns: u64,
    /// The moment at which the first of those began.
    pub first_ns: u64,
    /// The labels that have several nodes.
    pub labels: Vec<LabelWall>,
}

/// For how long at least one call of a label was open, wherever it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LabelWall {
    /// The label.
    pub label: String,
    /// What it is.
    pub kind: Kind,
    /// Where it ran.
    pub device: String,
    /// On the host.
    pub wall_ns: u64,
    /// On a device.
    pub device_wall_ns: u64,
}
