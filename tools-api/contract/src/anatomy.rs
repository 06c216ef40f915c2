//! What a runtime works out about a dispatch from its operands and its code.

use std::fmt;
use std::panic::Location;

/// A line of the program's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The file, as the compiler was given it.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
}

impl From<&'static Location<'static>> for Site {
    #[inline]
    fn from(location: &'static Location<'static>) -> Self {
        Self {
            file: location.file(),
            line: location.line(),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// How one dispatch uses its data.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Anatomy {
    /// The views that it touches. There are none if that depends on data.
    pub streams: Vec<Stream>,
    /// Whether it touches nothing else. A closure may also read what it captures, and what it gets
    /// to write.
    pub is_complete: bool,
    /// Whether most of its operations are on `f32`.
    pub is_single_precision: bool,
    /// Whether a CPU writes its outputs without reading them first, unless a tuner says otherwise.
    pub bypasses_cache: bool,
    /// Whether its innermost loop runs along the first axis.
    pub is_column_major: bool,
    /// A function such as `exp` that it calls.
    pub function: Option<&'static str>,
    /// Where its `#[kernel]` function is written.
    pub definition: Option<Site>,
    /// The extent along which neighbouring iterations lie. Teams have none.
    pub inner_extent: Option<usize>,
    /// The length of a tile or a chunk along that extent, if the program fixed one.
    pub fixed_run: Option<usize>,
}

/// What a dispatch does with one view.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stream {
    /// The view's label, which is empty for borrowed memory.
    pub label: String,
    /// A number that is the same for all parts of a `View`, or else the address of the first element.
    pub address: u64,
    /// The bytes that are read, each counted once.
    pub read: u64,
    /// The bytes that are written, each counted once.
    pub written: u64,
    /// The bytes between the accesses of neighbouring iterations, if most of those are skipped.
    pub stride: Option<u64>,
    /// Whether some index depends on data.
    pub is_gathered: bool,
}
