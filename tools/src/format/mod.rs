//! What the built-in tools write: the profile, the trace and the tuning files.
//!
//! `docs/formats.md` describes the files. Times are nanoseconds, and a moment is counted from
//! [`Process::origin_unix_ns`].

mod kernels;
mod memory;
mod process;
mod profile;
mod read;
#[doc(hidden)]
pub mod tables;
#[doc(hidden)]
pub mod text;
mod times;
pub mod trace;
pub mod tuning;

pub use granum_tools_api::keys;
pub use kernels::{Clock, Kernel};
pub use memory::{Allocations, Memory, MemorySpace};
pub use process::{Hardware, Process, Rank};
pub use profile::{Copies, DeviceTimes, Fences, Kind, Mark, Node, Profile, Section, Work, Workers};
pub use read::ReadError;
pub use times::Times;

/// Lets serde leave out a field that holds its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
