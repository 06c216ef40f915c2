//! The `tune` tool, on clocks that the tests keep.

mod budget;
mod file;
mod kernels;
mod processes;
mod search;
mod support;
mod variables;
