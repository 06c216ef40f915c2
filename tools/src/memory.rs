//! The `memory` tool.

use std::sync::Arc;

use granum_tools_api::{Allocation, Init, Settings, Span, Tool, ToolError, Transfer};
use parking_lot::Mutex;

use crate::copies::CopyTotals;
use crate::format::text::{self, Table};
use crate::format::{self, Allocations, Profile};
use crate::ledger::Ledger;
use crate::run::{Part, Run};

/// The most views that the summary lists for one space at one moment.
const VIEW_LIMIT: usize = 8;

/// Follows the bytes held in each memory space, and the copies between them, into `profile*.json`
/// and a table at exit.
#[derive(Debug)]
pub struct MemoryTracker {
    run: Arc<Run>,
    totals: Arc<Totals>,
}

#[derive(Debug, Default)]
struct Totals {
    ledger: Mutex<Ledger>,
    copies: CopyTotals,
}

impl MemoryTracker {
    /// A tracker that writes to `run`.
    pub fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            totals: Arc::default(),
        }
    }
}

impl Tool for MemoryTracker {
    fn name(&self) -> &str {
        "memory"
    }

    fn init(&mut self, _init: &Init) -> Result<(), ToolError> {
        self.run.admit("memory")?;
        self.run.contribute(self.totals.clone())
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.times = false;
        settings
    }

    fn finish(&self) {
        self.run.finish_profile();
    }

    fn end_copy(&self, copy: &Transfer, _id: u64, span: Span) {
        self.totals.copies.add(copy, span);
    }

    fn allocate(&self, allocation: &Allocation) {
        self.totals.ledger.lock().allocate(allocation);
    }

    fn deallocate(&self, allocation: &Allocation) {
        self.totals.ledger.lock().free(allocation);
    }

    fn metadata(&self, key: &str, value: &str) {
        self.run.keep_metadata(key, value);
    }

    fn warning(&self, message: &str) {
        self.run.keep_warning(message);
    }
}

impl Part for Totals {
    fn fill(&self, profile: &mut Profile) {
        profile.tools.push("memory".to_owned());
        profile.copies = self.copies.rows();
        profile.memory = Some(format::Memory {
            spaces: self.ledger.lock().spaces(),
        });
    }

    fn summary(&self, profile: &Profile) -> String {
        let spaces = profile.memory.iter().flat_map(|memory| &memory.spaces);
        let mut summary = String::new();
        for space in spaces {
            let name = text::printable(&space.name);
            summary += &format!(
                "granum: {name} memory peaked at {}, after {}\n{}",
                text::bytes(space.peak_bytes),
                text::duration(space.peak_at_ns as f64),
                view_table(&space.at_peak),
            );
            if space.live_bytes > 0 {
                summary += &format!(
                    "granum: {} of {name} memory was never freed\n{}",
                    text::bytes(space.live_bytes),
                    view_table(&space.live),
                );
            }
        }
        if summary.is_empty() {
            summary += "granum: no view was allocated\n";
        }
        summary
    }
}

/// The largest views, and one row for the rest so that the rows sum to the total.
fn view_table(views: &[Allocations]) -> String {
    let (largest, rest) = views.split_at(views.len().min(VIEW_LIMIT));
    let rest = (!rest.is_empty()).then(|| Allocations {
        label: "(others)".to_owned(),
        region: Vec::new(),
        count: rest.iter().map(|views| views.count).sum(),
        bytes: rest
            .iter()
            .fold(0, |bytes, views| views.bytes.saturating_add(bytes)),
    });
    let mut table = Table::new(&["view", "allocated in"], &["count", "bytes"]);
    for views in largest.iter().chain(&rest) {
        let label = if views.label.is_empty() {
            "(unlabelled)"
        } else {
            &views.label
        };
        let region = views.region.join(" > ");
        table.row([
            label,
            &region,
            &text::count(views.count),
            &text::bytes(views.bytes),
        ]);
    }
    format!("{table}\n")
}
