//! The error of every dispatch, allocation and copy.

use std::fmt;

/// A result whose error is an [`Error`] unless stated.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel, an allocation or a copy failed. Its text gives the label, the cause and the cure.
///
/// ```
/// use granum::{View, deep_copy};
///
/// let mut field = View::<f32, 1>::new("field", [3])?;
/// let error = deep_copy(&mut field, &[1.0, 2.0]).unwrap_err();
/// assert_eq!(error.label(), Some("field"));
/// assert!(error.to_string().contains("shape [2] into shape [3]"));
/// # Ok::<(), granum::Error>(())
/// ```
pub struct Error(Box<Labelled>);

struct Labelled {
    label: Option<String>,
    kind: Kind,
}

/// What went wrong. A `view` field names one for people, as [`name_view`] does.
#[derive(Debug)]
pub(crate) enum Kind {
    UnknownBackend(&'static str),
    #[cfg(not(feature = "gpu"))]
    NoGpuFeature,
    /// A message for each tool that could not start.
    Tools(Vec<String>),
    #[cfg(feature = "gpu")]
    Gpu(crate::gpu::Failure),
    /// Zipped data does not contain the policy's range.
    TooSmall {
        view: String,
        shape: Vec<usize>,
        end: Vec<usize>,
    },
    /// Offsets or scattered indices reach past the end of their data.
    PastEnd {
        view: String,
        len: usize,
        needed: usize,
    },
    NotOnHost {
        view: String,
    },
    CopyShapes {
        from: String,
        from_shape: Vec<usize>,
        to_shape: Vec<usize>,
    },
    OutOfMemory {
        shape: Vec<usize>,
        element_bytes: usize,
    },
    TooManyIndices {
        extents: Vec<usize>,
    },
    /// A policy's setting, or the scratch that it needs, is outside `1..=largest`.
    Setting {
        name: &'static str,
        value: usize,
        largest: usize,
    },
    OffsetsFall {
        position: usize,
    },
    IndexRepeats {
        position: usize,
        index: usize,
    },
}

impl Error {
    /// The label of the kernel or view that the error is about, if it has one.
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// The same error, about `label` unless it is about something already.
    #[cold]
    pub(crate) fn about<'a>(mut self, label: impl Into<Option<&'a str>>) -> Self {
        self.0.label = self.0.label.or(label.into().map(str::to_owned));
        self
    }
}

impl Kind {
    /// The error of the kernel or view called `label`.
    #[cold]
    pub(crate) fn about<'a>(self, label: impl Into<Option<&'a str>>) -> Error {
        Error::from(self).about(label)
    }
}

impl From<Kind> for Error {
    #[cold]
    fn from(kind: Kind) -> Self {
        Self(Box::new(Labelled { label: None, kind }))
    }
}

/// How messages name a view, which has no label if it borrows a slice.
pub(crate) fn name_view(label: Option<&str>) -> String {
    label.map_or("borrowed data".into(), |label| format!("view {label:?}"))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownBackend(value) => write!(
                f,
                "GRANUM_BACKEND is {value:?}; set it to cpu, serial or gpu"
            ),
            #[cfg(feature = "gpu")]
            Self::Gpu(failure) => failure.fmt(f),
            #[cfg(not(feature = "gpu"))]
            Self::NoGpuFeature => f.write_str(
                "GRANUM_BACKEND is gpu, but this program was built without granum's `gpu` \
                 feature; turn that on, or set the variable to cpu",
            ),
            Self::Tools(problems) => f.write_str(&problems.join("\n")),
            Self::TooSmall { view, shape, end } => write!(
                f,
                "{view} zips as shape {shape:?}, but the range needs shape {end:?}; shrink the \
                 range or pass larger data"
            ),
            Self::PastEnd { view, len, needed } => write!(
                f,
                "{view} has {len} elements, but its offsets or indices need {needed}; check them \
                 against this data"
            ),
            Self::NotOnHost { view } => write!(
                f,
                "{view} is in a GPU's memory, which the CPU cannot reach; use its `mirror()`, or \
                 run a `#[kernel]` function on that GPU"
            ),
            Self::CopyShapes {
                from,
                from_shape,
                to_shape,
            } => write!(
                f,
                "cannot copy {from} of shape {from_shape:?} into shape {to_shape:?}; slice or \
                 reshape one side to match"
            ),
            Self::OutOfMemory {
                shape,
                element_bytes,
            } => write!(
                f,
                "there is not enough memory for shape {shape:?} of {element_bytes}-byte elements; \
                 use a smaller view"
            ),
            Self::TooManyIndices { extents } => write!(
                f,
                "the extents {extents:?} hold more indices than a usize can count; split the range"
            ),
            Self::Setting {
                name,
                value,
                largest,
            } => write!(f, "the {name} is {value}; choose from 1 to {largest}"),
            Self::OffsetsFall { position } => write!(
                f,
                "offset {position} is less than the one before it, so segments would overlap; \
                 offsets must never fall"
            ),
            Self::IndexRepeats { position, index } => write!(
                f,
                "index {index} comes again at position {position}, so two iterations would write \
                 one element; make the indices distinct, or use atomics"
            ),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = self.label() {
            write!(f, "{label:?}: ")?;
        }
        self.0.kind.fmt(f)
    }
}

/// The same text as `Display`, since this is what `main` prints when it returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
