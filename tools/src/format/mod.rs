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

pub use kernels::{Clock, Kernel, kernel_table};
pub use memory::{Allocations, Memory, Space};
pub use process::{Hardware, Process, Rank};
pub use profile::{
    Copies, DeviceTimes, Fences, Kind, Mark, Node, Profile, ReadError, Section, Work, Workers,
};
pub use times::Times;

/// The metadata keys that readers give a meaning to.
pub mod keys {
    /// The GPU's name, driver and graphics API.
    pub const ADAPTER: &str = "granum.adapter";
    /// The label filter, if only some kernels were recorded.
    pub const FILTER: &str = "granum.filter";
    /// N, if only one call in N of each kernel was recorded.
    pub const SAMPLE: &str = "granum.sample";
    /// `on` or `off`: whether a Kokkos program fenced around every kernel for the tools.
    pub const FENCES: &str = "granum.fences";
}

/// Lets serde leave out a field that holds its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
