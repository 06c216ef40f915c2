//! Granum's built-in tools and the formats that they write.
//!
//! A program gets these by naming them in `GRANUM_TOOLS`, and need not depend on this crate. They
//! implement the same [`Tool`] trait as anyone else's tools, and write to a [`Run`].

mod copies;
mod coverage;
mod draft;
pub mod format;
mod hotspots;
mod lanes;
mod ledger;
#[doc(hidden)]
pub mod library;
#[doc(hidden)]
pub mod limits;
mod log;
mod memory;
mod run;
mod timer;
mod trace;
mod tracing;
mod tune;

use granum_tools_api::Tool;

pub use hotspots::Hotspots;
pub use log::Log;
pub use memory::Memory;
pub use run::Run;
#[doc(hidden)]
pub use run::RunFolder;
pub use timer::Timer;
pub use trace::Trace;
pub use tracing::Tracing;
pub use tune::{Simulation, Tune};

/// The names that [`by_name`] knows.
pub const NAMES: &[&str] = &[
    "timer", "hotspots", "trace", "memory", "tune", "log", "tracing",
];

/// The built-in tool with this name, in lower case. It writes to [`Run::shared`].
///
/// ```
/// assert!(granum_tools::NAMES.iter().all(|name| granum_tools::by_name(name).is_some()));
/// assert!(granum_tools::by_name("timmer").is_none());
/// ```
pub fn by_name(name: &str) -> Option<Box<dyn Tool>> {
    Some(match name {
        "timer" => Box::new(Timer::new(Run::shared())),
        "hotspots" => Box::new(Hotspots::shared()),
        "trace" => Box::new(Trace::new(Run::shared())),
        "memory" => Box::new(Memory::new(Run::shared())),
        "tune" => Box::new(Tune::new(Run::shared())),
        "log" => Box::new(Log::new(Run::shared())),
        "tracing" => Box::new(Tracing::default()),
        _ => return None,
    })
}
