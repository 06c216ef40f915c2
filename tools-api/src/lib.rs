//! The contract between Granum and its tools.
