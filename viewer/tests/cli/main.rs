//! Runs the `granum` binary as a user does.

#[cfg(unix)]
mod run;
mod support;
