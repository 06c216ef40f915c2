//! Granum's procedural macros. Use them through the `granum` crate.
