//! The tuning file: the choices that runs leave for later runs.

use std::collections::BTreeMap;
use std::fmt;

use granum_tools_api::tuning::size_class;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::{Key, Setting, Trial};

/// The content of a tuning file.
///
/// ```
/// use granum_tools::format::tuning::{Status, TuningFile};
///
/// let file = TuningFile::from_json(r#"{"format": "granum-tuning", "version": 1, "entries": [{
///     "key": {"label": "axpy", "identity": "1f", "pattern": "for", "device": "cpu", "threads": 8},
///     "status": "pinned",
///     "choice": {"chunk": 4096}
/// }]}"#)?;
/// assert_eq!(file.entries().next().map(|entry| entry.status), Some(Status::Pinned));
/// # Ok::<(), granum_tools::format::tuning::Fault>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TuningFile(BTreeMap<Key, Entry>);

/// What is known of one tuning problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Where it applies.
    pub key: Key,
    /// How firm the choice is.
    pub status: Status,
    /// What to run with.
    pub choice: Setting,
    /// What ran with no tuner, when the choice was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Setting>,
    /// How many times better the choice was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// When it was written, in UTC, such as `2026-01-31T09:30:00Z`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub updated: String,
    /// The number of items to which the times of the trials are scaled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<f64>,
    /// The trials of a search that is not finished, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
}

/// How firm a choice is, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It is the best so far. The next run goes on with the search.
    Searching,
    /// The search is over, unless the kernel's time drifts.
    Settled,
    /// The user fixed it. No run changes it.
    Pinned,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Searching => "searching",
            Self::Settled => "settled",
            Self::Pinned => "pinned",
        })
    }
}

/// What is wrong with the text of a tuning file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It is cut off, or is not JSON of the right form.
    #[error("{0}")]
    Json(serde_json::Error),
    /// It is JSON, but something else.
    #[error("its `format` is not \"{}\"", TuningFile::FORMAT)]
    Format,
    /// Another version of Granum wrote it.
    #[error("it has format version {0}, and this Granum reads version {ours}", ours = TuningFile::VERSION)]
    Version(u64),
    /// Two entries disagree.
    #[error("two entries for {:?} ({}) differ; remove one", .0.label, .0.context())]
    Twice(Box<Key>),
}

/// The file as it is stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<E> {
    format: String,
    version: u32,
    entries: Vec<E>,
}

impl TuningFile {
    /// The value of the file's `format`.
    pub const FORMAT: &str = "granum-tuning";
    /// The version of the format that this crate reads and writes.
    pub const VERSION: u32 = 1;

    /// Reads a file's text. A blank one has no entries.
    pub fn from_json(json: &str) -> Result<Self, Fault> {
        let json = json.trim_start_matches('\u{feff}');
        let mut file = Self::default();
        if json.trim().is_empty() {
            return Ok(file);
        }
        // What the file is comes first. Reading it again as entries gives faults their lines.
        let any: serde_json::Value = serde_json::from_str(json).map_err(Fault::Json)?;
        if any["format"] != Self::FORMAT {
            return Err(Fault::Format);
        }
        if let Some(version) = any["version"]
            .as_u64()
            .filter(|&v| v != u64::from(Self::VERSION))
        {
            return Err(Fault::Version(version));
        }
        let stored: Stored<Entry> = serde_json::from_str(json).map_err(Fault::Json)?;
        for mut entry in stored.entries {
            // People write the size that they run.
            (entry.key.size.iter_mut()).for_each(|size| *size = size_class(*size));
            if file.0.get(&entry.key).is_some_and(|other| *other != entry) {
                return Err(Fault::Twice(Box::new(entry.key)));
            }
            file.insert(entry);
        }
        Ok(file)
    }

    /// The file's text, with a line for each field of an entry.
    pub fn to_json(&self) -> Vec<u8> {
        let stored = Stored {
            format: Self::FORMAT.to_owned(),
            version: Self::VERSION,
            entries: self.entries().collect(),
        };
        let mut json = Vec::new();
        let mut writer = serde_json::Serializer::with_formatter(&mut json, Layout::default());
        (stored.serialize(&mut writer)).expect("every key is a string, and memory takes any write");
        json.push(b'\n');
        json
    }

    /// The entries, in the order of their keys.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    /// Adds an entry, in place of any with its key.
    pub fn insert(&mut self, entry: Entry) {
        self.0.insert(entry.key.clone(), entry);
    }

    /// Removes the entry with `key`.
    pub fn remove(&mut self, key: &Key) -> Option<Entry> {
        self.0.remove(key)
    }

    /// Adds an entry, unless one with its key is firmer, has more trials, or is newer, in that
    /// order. Says whether anything changed.
    pub fn merge(&mut self, entry: Entry) -> bool {
        fn rank(entry: &Entry) -> (Status, usize, &str) {
            (entry.status, entry.trials.len(), &entry.updated)
        }
        let is_beaten = |old: &Entry| rank(old) <= rank(&entry) && *old != entry;
        let wins = self.0.get(&entry.key).is_none_or(is_beaten);
        if wins {
            self.insert(entry);
        }
        wins
    }
}
