//! Granum's built-in tools and the formats that they write.

pub mod format;
mod run;

pub use run::{Run, RunFolder};
