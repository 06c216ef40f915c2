//! Where a kernel is written, and how it uses its data.

use std::fmt;

use granum_tools_api as api;
use serde::{Deserialize, Serialize};

use super::is_default;

/// A line of the program's source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl From<api::Site> for Site {
    fn from(api::Site { file, line }: api::Site) -> Self {
        let file = file.to_owned();
        Self { file, line }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// The [anatomy](api::Anatomy) of a kernel's largest dispatch, and what all of them had in common
/// with the kernels before them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Anatomy {
    /// The size of the index space.
    pub extents: Vec<usize>,
    /// The views that it touches.
    pub streams: Vec<Stream>,
    /// Whether it touches nothing else, which is not known of a closure.
    pub is_complete: bool,
    /// Whether most of its operations are on `f32`.
    #[serde(skip_serializing_if = "is_default")]
    pub is_single_precision: bool,
    /// Whether a CPU writes its outputs without reading them first.
    #[serde(skip_serializing_if = "is_default")]
    pub bypasses_cache: bool,
    /// Whether its innermost loop runs along the first axis.
    #[serde(skip_serializing_if = "is_default")]
    pub is_column_major: bool,
    /// A function such as `exp` that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Where its `#[kernel]` function is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Site>,
    /// The extent along which neighbouring iterations lie.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner_extent: Option<usize>,
    /// The length of a tile or a chunk along that extent, if the program fixed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_run: Option<usize>,
    /// About how many bytes its thread's kernels touch between two uses of one of its elements.
    #[serde(skip_serializing_if = "is_default")]
    pub reuse_bytes: u64,
    /// The kernels that ran just before it, on some of the same views.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub neighbours: Vec<Neighbour>,
}

/// What a dispatch does with one view. See [`api::Stream`] for the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the event documents them")]
pub struct Stream {
    pub label: String,
    pub read: u64,
    pub written: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_gathered: bool,
}

/// A kernel that ran just before another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its label.
    pub label: String,
    /// The labels of the views that both touch.
    pub views: Vec<String>,
    /// The bytes that would not have been moved, in all such calls, had the two been one kernel.
    pub saved_bytes: u64,
}

impl Anatomy {
    /// The anatomy of one dispatch over `extents`.
    pub(crate) fn new(anatomy: &api::Anatomy, extents: &[usize]) -> Self {
        let stream = |stream: &api::Stream| Stream {
            label: stream.label.clone(),
            read: stream.read,
            written: stream.written,
            stride: stream.stride,
            is_gathered: stream.is_gathered,
        };
        Self {
            extents: extents.to_vec(),
            streams: anatomy.streams.iter().map(stream).collect(),
            is_complete: anatomy.is_complete,
            is_single_precision: anatomy.is_single_precision,
            bypasses_cache: anatomy.bypasses_cache,
            is_column_major: anatomy.is_column_major,
            function: anatomy.function.map(str::to_owned),
            definition: anatomy.definition.map(Site::from),
            inner_extent: anatomy.inner_extent,
            fixed_run: anatomy.fixed_run,
            ..Self::default()
        }
    }

    /// The bytes that it touches, each counted once.
    pub fn footprint(&self) -> u64 {
        let streams = self.streams.iter().map(|it| it.read.max(it.written));
        streams.fold(0, u64::saturating_add)
    }

    /// Adds the calls of `other`.
    pub fn merge(&mut self, other: &Self) {
        let mut neighbours = std::mem::take(&mut self.neighbours);
        if other.footprint() > self.footprint() || self.extents.is_empty() {
            self.clone_from(other);
        }
        for new in &other.neighbours {
            match neighbours.iter_mut().find(|old| old.label == new.label) {
                Some(old) => old.saved_bytes = old.saved_bytes.saturating_add(new.saved_bytes),
                None => neighbours.push(new.clone()),
            }
        }
        neighbours.sort_by_key(|neighbour| std::cmp::Reverse(neighbour.saved_bytes));
        neighbours.truncate(Self::MOST_NEIGHBOURS);
        self.neighbours = neighbours;
    }

    /// The most neighbours that are kept.
    pub(crate) const MOST_NEIGHBOURS: usize = 8;
}
