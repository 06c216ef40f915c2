//! The error of every dispatch, allocation and copy.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// A result whose error is an [`Error`] unless stated.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a dispatch, an allocation or a copy failed. Its text gives the label, the cause and the
/// cure. Where wgpu reported the cause, that is its [`source`](std::error::Error::source).
///
/// ```
/// use granum::{ErrorKind, View, deep_copy};
///
/// let mut field = View::<f32, 1>::new("field", [3])?;
/// let error = deep_copy(&mut field, &[1.0, 2.0]).unwrap_err();
/// assert_eq!((error.kind(), error.label()), (ErrorKind::Mismatch, Some("field")));
/// assert!(error.to_string().contains("shape [2] into shape [3]"));
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    label: Option<String>,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

// An error is never changed through a shared reference.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// What sort of thing an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No GPU was found or could be opened, or the program was built without the feature for one.
    NoGpu,
    /// The host or the device has no room for a view or a copy.
    OutOfMemory,
    /// The device was lost or destroyed, and its views with it.
    DeviceLost,
    /// A kernel did on a device what would have been a panic on the CPU.
    Fault,
    /// A view, a policy or a kernel is outside what the back end allows.
    Limit,
    /// The back end cannot run this kernel, reducer or type at any size.
    Unsupported,
    /// Data does not fit its range, its list of positions, its keys, or the other side of a copy.
    Mismatch,
    /// A view is not in the memory of the back end that needs it.
    WrongMemory,
    /// A shader does not compile, or does not match its arguments.
    Shader,
    /// `GRANUM_BACKEND` names no back end.
    Configuration,
    /// A tool could not start.
    Tool,
    /// The call is not allowed at this moment, such as inside a wgpu callback or during the exit.
    WrongTime,
}

/// An [`Error`] of some [`ErrorKind`], with a message that gives the cause and the cure.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use error;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details {
            kind,
            label: None,
            message: message.to_string(),
            source: None,
        }))
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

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

    /// The error of a temporary view, as one about the dispatch called `label` that needed it.
    #[cold]
    pub(crate) fn during(mut self, label: &str) -> Self {
        let view = name_view(self.0.label.replace(label.into()).as_deref());
        self.0.message = format!("cannot make the temporary {view}: {}", self.0.message);
        self
    }

    pub(crate) fn caused_by(
        mut self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// The error for a policy's setting that is outside `1..=largest`.
    #[cold]
    pub(crate) fn setting(name: &str, value: usize, largest: usize) -> Self {
        error!(Limit, "the {name} is {value}; choose from 1 to {largest}")
    }

    /// The error for the view called `label`, which the CPU was to use.
    #[cold]
    pub(crate) fn not_on_host(label: Option<&str>) -> Self {
        error!(
            WrongMemory,
            "{} is in a GPU's memory, which the CPU cannot reach; use its `mirror()`, or run a \
             `#[kernel]` function on that GPU",
            name_view(label)
        )
    }
}

/// How messages name a view, which has no label if it borrows a slice.
pub(crate) fn name_view(label: Option<&str>) -> String {
    label.map_or("borrowed data".into(), |label| format!("view {label:?}"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = self.label() {
            write!(f, "{label:?}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

/// The same text as `Display`, since this is what `main` prints when it returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
