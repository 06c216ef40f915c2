//! What the tuner writes: the tuning file that runs share, and each process's record of its trials.

mod key;
mod trials;

pub use key::{Key, Setting, Value};
pub use trials::{Judge, Outcome, Trial, Trials, Tuned};
