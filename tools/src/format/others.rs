//! What a profile has beside its tree: fences, copies, sections and marks.

use serde::{Deserialize, Serialize};

use super::{Times, is_default};

/// All waits for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fences {
    /// Why the program waited.
    pub reason: String,
    /// Whether the waits were made for a tool, and so are not the program's own.
    pub for_tool: bool,
    /// How long they took.
    pub times: Times,
    /// The time during which at least one was going on. Granum 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ns: Option<u64>,
}

/// All copies in one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Copies {
    /// The source's memory space.
    pub from: String,
    /// The destination's memory space.
    pub to: String,
    /// The bytes copied in all.
    pub bytes: u64,
    /// Whether the host only queued them.
    #[serde(skip_serializing_if = "is_default")]
    pub queued: bool,
    /// How long the host spent on them.
    pub times: Times,
    /// The time during which at least one was going on. Granum 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ns: Option<u64>,
}

impl Copies {
    /// Whether the host only queued them. Granum 0.1.0 did not say so of its copies to a GPU.
    pub fn were_queued(&self) -> bool {
        self.queued || self.to == "Gpu"
    }

    /// Their bandwidth, unless the host only queued them.
    pub fn gigabytes_per_second(&self) -> Option<f64> {
        (!self.were_queued()).then(|| self.bytes as f64 / self.times.sum_ns.max(1) as f64)
    }
}

/// All runs, from a start to its stop, of the sections with one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Section {
    /// The name.
    pub label: String,
    /// How long the runs took.
    pub times: Times,
    /// The time during which at least one was going on. Granum 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ns: Option<u64>,
    /// How many had started and not stopped.
    #[serde(skip_serializing_if = "is_default")]
    pub open: u64,
}

/// All marks with one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The name.
    pub label: String,
    /// How many there were.
    pub count: u64,
}
