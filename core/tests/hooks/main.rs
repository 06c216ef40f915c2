//! The hooks, as programs and tools see it.

mod allocation;
mod annotations;
mod iterators;
#[cfg(feature = "tools")]
mod loading;
mod patterns;
mod process;
mod support;
mod tasks;
mod tools;
#[cfg(all(feature = "tools", feature = "tracing"))]
mod tracing;
#[cfg(feature = "tools")]
mod tuning;
