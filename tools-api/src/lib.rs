//! The contract between Granum and its tools.

mod rank;

pub use rank::Rank;
