//! The contract between Granum and its tools.
//!
//! A tool implements [`Tool`], and only the hooks that it needs. A program takes it in
//! `granum::init`, and [`export_tool!`] makes it a library that Granum and Kokkos programs load.
//!
//! ```
//! use granum_tools_api::{Kernel, Span, Tool};
//!
//! struct Slow;
//!
//! impl Tool for Slow {
//!     fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
//!         if span.nanos() > 1_000_000 {
//!             eprintln!("{:?} took {} ns", kernel.label, span.nanos());
//!         }
//!     }
//! }
//! ```

// The hidden modules are the runtime's side of the contract, and may change in any release.
#[doc(hidden)]
pub mod abi;
mod event;
#[doc(hidden)]
pub mod export;
#[cfg(feature = "foreign")]
#[doc(hidden)]
pub mod foreign;
#[doc(hidden)]
pub mod host;
mod kernel;
pub mod keys;
mod label;
mod path;
mod rank;
pub mod record;
mod time;
mod tool;
pub mod tuning;

pub use event::{Allocation, Fence, Place, Region, Section, Thread, Transfer};
pub use kernel::{
    Device, DeviceKind, DeviceTime, Extents, Kernel, KernelKind, NoTime, Share, Work,
};
pub use label::Label;
pub use path::{Path, Role};
pub use rank::Rank;
pub use time::{Span, Time};
pub use tool::{Init, Runtime, Settings, Tool, ToolError, warn};
pub use tuning::{Choice, Offer, Outcome, Shape, ShapeKind};
