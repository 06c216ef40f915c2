//! The `granum` command.

fn main() {}
