//! What tools learn about a kernel.

use std::ops::Deref;
use std::{array, fmt};

use crate::{KernelKind, Label, Path, Role, Shape, Span, Time};

/// One dispatch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name, which is never empty.
    pub label: Label,
    /// Its place among regions and kernels. The last step is the kernel itself.
    pub path: Path,
    /// Whether it runs inside another dispatch with the same path, whose time includes its own.
    pub recursive: bool,
    /// The pattern.
    pub kind: KernelKind,
    /// Where it runs.
    pub device: Device,
    /// The size of its index space, or nothing if that is unknown.
    pub extents: Extents,
    /// The shape that it ran with. This is chosen after the begin event.
    pub shape: Shape,
    /// The size of the pool of threads that it could use, or 0 if it had none or that is unknown.
    /// This is known at the end event.
    pub threads: usize,
    /// The work that the program declared for it.
    pub work: Work,
    /// The work that the runtime derived from its operands and its code, if a tool has
    /// [`Settings::work`](crate::Settings::work). This is known at the end event.
    pub derived: Work,
    /// A number that no other dispatch in the process has.
    pub launch: u64,
    /// Whether the end event times only the launch, and a [`DeviceTime`] is still to come.
    /// This is known at the end event.
    pub deferred: bool,
}

impl Kernel {
    /// A dispatch on the CPU, outside any region, of unknown extents. Its `launch` is 0, so set
    /// that to tell several apart.
    pub fn new(label: impl Into<Label>, kind: KernelKind) -> Self {
        let label = label.into();
        Self::at(Path::ROOT.child(label, Role::Kernel(kind)), kind)
    }

    /// As [`new`](Self::new), for the dispatch that `path` ends in.
    pub fn at(path: Path, kind: KernelKind) -> Self {
        Self {
            label: path.label(),
            path,
            recursive: false,
            kind,
            device: Device::CPU,
            extents: Extents::default(),
            shape: Shape::NONE,
            threads: 0,
            work: Work::NONE,
            derived: Work::NONE,
            launch: 0,
            deferred: false,
        }
    }
}

/// Something that runs kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// What sort it is.
    pub kind: DeviceKind,
    /// Which one of that sort, from 0.
    pub index: u32,
    /// Its name for people, such as a GPU's model. [`Label::as_str`] makes any text static.
    pub name: &'static str,
}

impl Device {
    /// The calling thread.
    pub const SERIAL: Self = Self {
        kind: DeviceKind::Serial,
        index: 0,
        name: "serial",
    };
    /// The CPU's threads.
    pub const CPU: Self = Self {
        kind: DeviceKind::Cpu,
        index: 0,
        name: "cpu",
    };

    /// A GPU.
    pub fn gpu(index: u32, name: &str) -> Self {
        Self {
            kind: DeviceKind::Gpu,
            index,
            name: Label::new(name).as_str(),
        }
    }
}

/// The sort of a [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The calling thread.
    Serial,
    /// The CPU's threads.
    Cpu,
    /// A device that runs queued work while the host goes on.
    Gpu,
}

impl DeviceKind {
    /// The name in files and reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Serial => "serial",
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        }
    }
}

/// The length of each axis of an index space. It reads as a slice.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Extents {
    lengths: [usize; Self::MAX_RANK],
    rank: usize,
}

impl Extents {
    /// The most axes that are kept.
    pub const MAX_RANK: usize = 6;

    /// The first [`Self::MAX_RANK`] of `lengths`.
    #[inline]
    pub fn new(lengths: &[usize]) -> Self {
        Self {
            lengths: array::from_fn(|axis| lengths.get(axis).copied().unwrap_or(0)),
            rank: lengths.len().min(Self::MAX_RANK),
        }
    }
}

impl Deref for Extents {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        &self.lengths[..self.rank]
    }
}

impl fmt::Debug for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// The work of one whole dispatch, as it was declared or derived. Zero means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Work {
    /// Bytes read and written.
    pub bytes: u64,
    /// Arithmetic operations.
    pub operations: u64,
}

impl Work {
    /// Nothing known.
    pub const NONE: Self = Self {
        bytes: 0,
        operations: 0,
    };
}

/// A stretch of a kernel's work on the thread that reports it. A thread may report several.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Share {
    /// The kernel's label.
    pub label: Label,
    /// The kernel's path.
    pub path: Path,
    /// The kernel's [`Kernel::launch`].
    pub launch: u64,
    /// When the thread worked.
    pub span: Span,
}

impl Share {
    /// A stretch of the dispatch that has this `path` and number.
    #[inline]
    pub fn new(path: Path, launch: u64, span: Span) -> Self {
        Self {
            label: path.label(),
            path,
            launch,
            span,
        }
    }
}

/// A stretch in which the calling thread translated or compiled a shader for a dispatch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compilation {
    /// The dispatch that needed it.
    pub kernel: Kernel,
    /// When the thread worked: within the launch, or just before it.
    pub span: Span,
    /// Why no earlier shader would do.
    pub cause: CompileCause,
}

/// Why a shader is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CompileCause {
    /// The code is new: a kernel's first dispatch, new generic arguments, or new WGSL.
    #[default]
    NewCode,
    /// The kernel has scratch memory of a new size.
    Scratch,
    /// Its views have another layout, or share their memory in another way.
    Layout,
    /// It runs with a new shape.
    Shape,
}

impl CompileCause {
    /// The name in files and reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NewCode => "new_code",
            Self::Scratch => "scratch",
            Self::Layout => "layout",
            Self::Shape => "shape",
        }
    }
}

impl Compilation {
    /// Compiling new code for `kernel`.
    pub fn new(kernel: Kernel, span: Span) -> Self {
        Self {
            kernel,
            span,
            cause: CompileCause::NewCode,
        }
    }
}

/// When a [deferred](Kernel::deferred) kernel ran. It may arrive on any thread.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceTime {
    /// The kernel.
    pub kernel: Kernel,
    /// When the host began to launch it.
    pub launched: Time,
    /// Its run on the device, on the host's clock; or why that is not known.
    pub span: Result<Span, NoTime>,
    /// Nanoseconds that the host spent compiling for this dispatch.
    pub compile_nanos: u64,
}

impl DeviceTime {
    /// The time of a dispatch that needed no compiling.
    pub fn new(kernel: Kernel, launched: Time, span: Result<Span, NoTime>) -> Self {
        Self {
            kernel,
            launched,
            span,
            compile_nanos: 0,
        }
    }
}

/// Why a queued kernel has no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoTime {
    /// The device has no timestamp queries.
    Unsupported,
    /// Its timestamps were zero or reversed.
    Bad,
    /// Its timestamps did not come back, for this reason.
    Lost(&'static str),
}

impl fmt::Display for NoTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unsupported => "the device has no timestamp queries",
            Self::Bad => "the driver gave zero or reversed timestamps",
            Self::Lost(why) => why,
        })
    }
}
