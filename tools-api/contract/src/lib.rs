//! The contract between Granum and its tools: the [`Tool`] trait, its events, and the C [`abi`].
//!
//! Use it through `granum-tools-api`, which adds the macro that makes a tool a shared library.

pub mod abi;
mod anatomy;
mod event;
mod kernel;
pub mod keys;
mod kind;
mod label;
mod limits;
mod path;
#[doc(hidden)]
pub mod process;
mod rank;
pub mod record;
mod shape;
mod time;
mod tool;
pub mod tuning;

pub use anatomy::{Anatomy, Site, Stream};
pub use event::{Allocation, Fence, Place, Region, Section, Thread, Transfer};
pub use kernel::{
    Compilation, CompileCause, Device, DeviceKind, DeviceTime, Extents, Kernel, NoTime, Share, Work,
};
pub use kind::KernelKind;
pub use label::Label;
pub use limits::{DeviceLimits, NewDevice};
pub use path::{Path, Role};
pub use rank::Rank;
pub use shape::{Knob, Shape, ShapeKind};
pub use time::{Span, Time};
pub use tool::{Init, Runtime, Settings, Tool, ToolError, warn};
pub use tuning::{Choice, Offer, Outcome};
