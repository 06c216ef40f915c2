//! What the metadata events of a trace say.

use std::collections::{BTreeMap, HashMap};

use granum_tools::format::trace::metadata;
use serde::Deserialize;

use super::{Event, Map};

/// A region or kernel in Granum's tree.
#[derive(Debug)]
pub(crate) struct Path {
    /// The parent's index in [`Notes::paths`], which is lower than this one's.
    pub(crate) parent: Option<usize>,
    pub(crate) label: String,
    pub(crate) is_region: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Notes {
    /// Names by `pid`.
    pub(crate) processes: Map<String, String>,
    /// Names and places in the order of tracks, by `pid` and `tid`.
    pub(crate) threads: HashMap<[String; 2], (Option<String>, i64)>,
    /// Paths by `pid` and id.
    pub(crate) paths: Map<(String, u64), Path>,
    pub(crate) metadata: BTreeMap<String, String>,
    pub(crate) warnings: Vec<String>,
    /// The wall time of a Granum run that finished.
    pub(crate) wall_ns: Option<u64>,
    /// What a trace said if it stopped before its run ended.
    pub(crate) stopped: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Args {
    name: String,
    sort_index: i64,
    id: u64,
    parent: Option<u64>,
    label: String,
    region: bool,
    key: String,
    value: String,
    message: String,
    wall_ns: u64,
}

impl Notes {
    pub(super) fn add(&mut self, event: &Event<'_>) {
        let Ok(args) = serde_json::from_str::<Args>(event.args()) else {
            return;
        };
        let pid = event.pid().to_owned();
        let thread = [pid.clone(), event.tid().to_owned()];
        match &*event.name() {
            "process_name" => _ = self.processes.insert(pid, args.name),
            "thread_name" => self.threads.entry(thread).or_default().0 = Some(args.name),
            "thread_sort_index" => self.threads.entry(thread).or_default().1 = args.sort_index,
            metadata::PATH => {
                let parent = args.parent.map(|id| (pid.clone(), id));
                let path = Path {
                    parent: parent.and_then(|key| self.paths.get_index_of(&key)),
                    label: args.label,
                    is_region: args.region,
                };
                self.paths.entry((pid, args.id)).or_insert(path);
            }
            metadata::METADATA => _ = self.metadata.insert(args.key, args.value),
            metadata::WARNING => self.warnings.push(args.message),
            metadata::FINISHED => self.wall_ns = self.wall_ns.max(Some(args.wall_ns)),
            metadata::STOPPED => self.stopped = Some(args.message),
            _ => {}
        }
    }
}
