//! The one place where events pass from patterns and back ends to tools.
//!
//! With no tool on, each function here costs one relaxed load.

mod annotate;
mod devices;
mod label;
mod load;
mod memory;
mod probe;
mod session;
mod watch;

pub use annotate::{Region, Section, mark, metadata, region};
pub(crate) use devices::fence;
#[cfg(feature = "gpu")]
pub(crate) use devices::{DeviceHooks, add_device};
#[cfg(feature = "gpu")]
pub(crate) use granum_tools_api::host::Late;
pub(crate) use granum_tools_api::host::{Carried, Launch};
pub(crate) use granum_tools_api::tuning::Tunable;
pub use label::{Declared, KernelLabel};
pub(crate) use memory::{Allocated, Memory, allocate, copy};
pub use probe::between_hooks;
pub use session::{finish, init, record, with_tools};
pub(crate) use session::{host, is_on};
pub(crate) use watch::{Watch, as_share, begin};
