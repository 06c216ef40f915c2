//! `trials*.json`: what the tuner tried and chose in one process.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Key, Setting};
use crate::format::read::{ReadError, read};

/// What the tuner did in one process. It lies in the run folder, beside the profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trials {
    /// Always [`Trials::FORMAT`].
    pub format: String,
    /// The version of this format: [`Trials::VERSION`].
    pub version: u32,
    /// Every kernel and context that the tuner was asked about, in the order of their keys.
    pub kernels: Vec<Tuned>,
}

impl Trials {
    /// The value of [`format`](Self::format).
    pub const FORMAT: &str = "granum-trials";
    /// The version that this crate reads and writes.
    pub const VERSION: u32 = 1;
    /// The names of these files start with this, and end with `.json`.
    pub const STEM: &str = "trials";

    /// Reads a record, and checks its version.
    pub fn from_json(json: &str) -> Result<Self, ReadError> {
        let wanted = (Self::FORMAT, Self::VERSION);
        read(json, wanted, |file: &Self| (&file.format, file.version))
    }
}

/// One kernel or context, at one size on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuned {
    /// What was tuned.
    pub key: Key,
    /// How the choice came about.
    pub outcome: Outcome,
    /// What the figures of the trials are.
    pub judge: Judge,
    /// What runs with no tuner.
    pub default: Setting,
    /// What runs now, when no trial does.
    pub choice: Setting,
    /// How many times better the choice is than the default, where that was measured.
    pub gain: Option<f64>,
    /// How many settings the search chose among. Zero if it never began.
    pub candidates: usize,
    /// The nanoseconds spent on choosing trials and on compiling pipelines for them.
    pub overhead_ns: u64,
    /// This run's trials, in order.
    pub trials: Vec<Trial>,
}

/// One measured dispatch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// What ran.
    pub setting: Setting,
    /// Its nanoseconds, scaled to the extents of the first dispatch, or the application's figure.
    pub figure: f64,
}

/// What a figure is, and which way is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Judge {
    /// Nanoseconds.
    Time,
    /// A figure from the application, where lower is better.
    Lowest,
    /// A figure from the application, where higher is better.
    Highest,
}

/// How a choice came about. It displays as a short phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The kernel has not yet run long enough to pay for a search.
    Waiting,
    /// The search is not finished. The next run goes on with it.
    Searching,
    /// The search finished in this run.
    Settled,
    /// The tuning file had the result of an earlier search.
    Saved,
    /// The tuning file pins the choice.
    Pinned,
    /// The tuning file's choice is not legal here, so the default ran.
    Illegal,
    /// Tuning is frozen and the tuning file has no entry, so the default ran.
    Frozen,
    /// The device gave no times, so there was nothing to judge by.
    Untimed,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Waiting => "too brief to search",
            Self::Searching => "searching",
            Self::Settled => "settled",
            Self::Saved => "saved",
            Self::Pinned => "pinned",
            Self::Illegal => "saved choice is illegal",
            Self::Frozen => "frozen, with no entry",
            Self::Untimed => "no times",
        })
    }
}
