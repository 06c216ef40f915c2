//! What the built-in tools write: the profile, the trace, and tables for a terminal.
//!
//! `docs/formats.md` describes the files. Times are nanoseconds, and a moment is counted from
//! [`Process::origin_unix_ns`].

mod kernels;
mod memory;
mod process;
mod profile;
pub mod text;
mod times;
pub mod trace;
pub mod tuning;

pub use granum_tools_api::keys;
pub use kernels::{Clock, Kernel, kernel_table};
pub use memory::{Allocations, Memory, Space};
pub use process::{Hardware, Process, Rank};
pub use profile::{
    Copies, DeviceTimes, Fences, Kind, Mark, Node, Profile, ReadError, Section, Work, Workers,
};
pub use times::Times;

/// Lets serde leave out a field that holds its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
