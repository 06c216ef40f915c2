//! What can go wrong on a GPU.

use std::fmt;

use crate::error::{Error, Kind};
use crate::shader::Refusal;

/// The cause of an [`Error`] from the GPU back end.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    NoAdapter,
    NoSuchAdapter {
        name: String,
        found: Vec<String>,
    },
    Open {
        adapter: String,
        cause: String,
    },
    DefaultTaken,
    Lost {
        adapter: String,
        cause: String,
    },
    Exiting,
    InCallback,
    TooLarge {
        bytes: u64,
        limit: u64,
        adapter: &'static str,
    },
    OutOfMemory {
        bytes: u64,
        adapter: &'static str,
    },
    /// A view is on the host, or on another GPU than its kernel.
    Elsewhere {
        view: String,
    },
    /// The kernel is a closure.
    Closure,
    /// The kernel needs more of something than the device has.
    Limit {
        what: &'static str,
        needed: u64,
        limit: u64,
        cure: &'static str,
    },
    /// The kernel cannot be translated for the device.
    Refused(Refusal),
    /// A shader does not compile, or does not match its arguments.
    Shader(String),
    /// The kernel did what would have been a panic on the CPU, as did some `later` dispatches.
    Fault {
        cause: String,
        later: usize,
    },
}

impl Failure {
    /// The error of the kernel or view called `label`.
    pub(super) fn about(self, label: &str) -> Error {
        Kind::Gpu(self).about(label)
    }

    /// An error if `needed` is above `limit`.
    pub(super) fn check_limit(
        what: &'static str,
        needed: u64,
        limit: u64,
        cure: &'static str,
    ) -> Result<(), Self> {
        match needed <= limit {
            true => Ok(()),
            false => Err(Self::Limit {
                what,
                needed,
                limit,
                cure,
            }),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Kind::Gpu(failure).into()
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Failure::Refused(refusal).into()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAdapter => f.write_str(
                "no GPU adapter was found; install the GPU's Vulkan, Metal or DirectX 12 driver, \
                 and check WGPU_BACKEND if it is set. On Debian and Ubuntu, the packages \
                 libvulkan1 and mesa-vulkan-drivers also give a software adapter",
            ),
            Self::NoSuchAdapter { name, found } => write!(
                f,
                "no GPU adapter has {name:?} in its name; set WGPU_ADAPTER_NAME to part of one \
                 of {found:?}"
            ),
            Self::Open { adapter, cause } => write!(f, "cannot open the GPU {adapter:?}: {cause}"),
            Self::DefaultTaken => f.write_str(
                "the default GPU has been chosen already; call `make_default` before the first \
                 view or kernel",
            ),
            Self::Lost { adapter, cause } => {
                write!(f, "the GPU {adapter:?} and its views are lost: {cause}")
            }
            Self::Exiting => f.write_str("the GPU cannot be used while the process exits"),
            Self::InCallback => f.write_str(
                "this wgpu callback is running inside a call of Granum's, so it can neither queue \
                 GPU work nor wait for it; send the work to a thread of your own",
            ),
            Self::TooLarge {
                bytes,
                limit,
                adapter,
            } => write!(
                f,
                "it needs {bytes} bytes, but the limit for one view on {adapter:?} is {limit}; \
                 divide the data among several views"
            ),
            Self::OutOfMemory { bytes, adapter } => write!(
                f,
                "there is no room for {bytes} bytes on {adapter:?}; drop the views that are no \
                 longer needed"
            ),
            Self::Elsewhere { view } => write!(
                f,
                "{view} is not on the GPU that runs the kernel; `deep_copy` it into a view that \
                 is, or choose the back end with `on`"
            ),
            Self::Closure => {
                f.write_str("a closure cannot run on a GPU; write it as a `#[kernel]` function")
            }
            Self::Limit {
                what,
                needed,
                limit,
                cure,
            } => {
                write!(
                    f,
                    "it needs {needed} {what}, but this GPU allows {limit}; {cure}"
                )
            }
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Shader(message) => f.write_str(message.trim_end()),
            Self::Fault { cause, later } => {
                write!(
                    f,
                    "on the GPU, {cause}. What this kernel wrote, and what was computed from that, \
                     is not to be trusted until it is overwritten; GRANUM_BACKEND=cpu shows the \
                     line of a panic"
                )?;
                match later {
                    0 => Ok(()),
                    1 => f.write_str(". One later dispatch had a fault too"),
                    _ => write!(f, ". {later} later dispatches had faults too"),
                }
            }
        }
    }
}
