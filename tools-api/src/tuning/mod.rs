//! What a runtime offers to a tuner, and what the tuner answers.

mod offer;
mod shape;

pub use offer::{Choice, Offer, Outcome, Tunable};
pub use shape::{Shape, ShapeKind};
