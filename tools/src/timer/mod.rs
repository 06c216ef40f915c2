//! The `timer` tool.

mod lane;
mod rows;
mod shares;
mod summary;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use granum_tools_api::{
    DeviceTime, Fence, Init, Kernel, Label, NoTime, Region, Section, Settings, Share, Span, Time,
    Tool, ToolError, Transfer, Work,
};
use parking_lot::Mutex;

use crate::copies::CopyTotals;
use crate::format::{self, Profile, Times};
use crate::lanes::{Lanes, Slot};
use crate::run::{Part, Run};
use lane::{Lane, Token};
use rows::Row;
use shares::Shares;
use tree::Tree;

/// Totals the calls of each kernel and region, into `profile*.json` and a table at exit.
#[derive(Debug)]
pub struct Timer {
    run: Arc<Run>,
    settings: Settings,
    totals: Arc<Totals>,
    shares: Shares,
}

#[derive(Debug, Default)]
struct Totals {
    lanes: Lanes<Lane>,
    copies: CopyTotals,
    sections: Mutex<BTreeMap<&'static str, format::Section>>,
    marks: Mutex<BTreeMap<&'static str, u64>>,
}

impl Timer {
    /// A timer that writes to `run`.
    pub fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            settings: Settings::default(),
            totals: Arc::default(),
            shares: Shares::default(),
        }
    }

    /// Kept out of line, so that a plain kernel's end stays short.
    #[inline(never)]
    fn add_extras(&self, row: &mut Row, kernel: &Kernel, span: Span) {
        if kernel.deferred {
            row.extra().queued += 1;
        } else {
            row.add_work(kernel.work, span.nanos());
        }
        if self.settings.shares
            && let Some(workers) = self.shares.end(kernel.launch)
            && !kernel.recursive
        {
            row.extra().workers.merge(&workers);
        }
    }
}

impl Tool for Timer {
    fn name(&self) -> &str {
        "timer"
    }

    fn init(&mut self, _init: &Init) -> Result<(), ToolError> {
        self.run.admit("timer")?;
        self.settings = self.run.timing_settings();
        self.run.contribute(self.totals.clone())
    }

    fn settings(&self) -> Settings {
        self.settings
    }

    fn finish(&self) {
        self.run.finish_profile();
    }

    fn begin_kernel(&self, kernel: &Kernel) -> u64 {
        if self.settings.shares {
            self.shares.begin(kernel.launch);
        }
        let slot = Slot::current();
        self.totals
            .lanes
            .get(slot)
            .begin((kernel.path, Some(kernel.device.kind)), slot)
            .0
    }

    fn end_kernel(&self, kernel: &Kernel, id: u64, span: Span) {
        let (key, token) = ((kernel.path, Some(kernel.device.kind)), Token(id));
        let mut row = self
            .totals
            .lanes
            .get(token.slot())
            .end(key, token, span, kernel.recursive);
        if kernel.deferred || kernel.work != Work::NONE || self.settings.shares {
            self.add_extras(&mut row, kernel, span);
        }
    }

    fn end_share(&self, share: &Share) {
        self.shares.add(share);
    }

    fn device_time(&self, time: &DeviceTime) {
        let mut rows = self.totals.lanes.get(Slot::current()).rows();
        let row = rows.row((time.kernel.path, Some(time.kernel.device.kind)));
        match time.span {
            Ok(span) => {
                row.extra().on_device.times.record(span.nanos());
                row.add_work(time.kernel.work, span.nanos());
            }
            Err(NoTime::Unsupported) => row.extra().on_device.untimed += 1,
            Err(NoTime::Bad) => row.extra().on_device.bad += 1,
            // Missing times are counted later, as the queued dispatches with no other result.
            Err(_) => {}
        }
    }

    fn begin_region(&self, region: &Region) -> u64 {
        let (key, slot) = ((region.path, None), Slot::current());
        let lane = self.totals.lanes.get(slot);
        if !region.recursive {
            lane.rows().row(key).start_running(region.start);
        }
        lane.begin(key, slot).0
    }

    fn end_region(&self, region: &Region, id: u64, span: Span) {
        let (key, token) = ((region.path, None), Token(id));
        let mut row = self
            .totals
            .lanes
            .get(token.slot())
            .end(key, token, span, region.recursive);
        if !region.recursive {
            row.stop_running(region.start);
        }
    }

    fn end_fence(&self, fence: &Fence, _id: u64, span: Span) {
        let mut rows = self.totals.lanes.get(Slot::current()).rows();
        let times = rows
            .fences
            .entry((fence.reason, fence.for_tool))
            .or_default();
        times.record(span.nanos());
    }

    fn end_copy(&self, copy: &Transfer, _id: u64, span: Span) {
        self.totals.copies.add(copy, span);
    }

    fn start_section(&self, section: &Section, _id: u64) {
        self.totals
            .sections
            .lock()
            .entry(section.label.as_str())
            .or_default()
            .open += 1;
    }

    fn stop_section(&self, section: &Section, _id: u64, span: Span) {
        if let Some(totals) = self.totals.sections.lock().get_mut(section.label.as_str()) {
            totals.open -= 1;
            totals.times.record(span.nanos());
        }
    }

    fn mark(&self, label: Label, _time: Time) {
        *self.totals.marks.lock().entry(label.as_str()).or_default() += 1;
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
        let mut tree = Tree::default();
        let mut fences = BTreeMap::<_, Times>::new();
        for lane in self.lanes.iter() {
            let rows = lane.settled_rows();
            let now = Time::now();
            rows.rows.iter().for_each(|row| tree.add(row, now));
            for ((reason, for_tool), times) in &rows.fences {
                fences
                    .entry((reason.as_str(), *for_tool))
                    .or_default()
                    .merge(times);
            }
        }
        let fences = fences
            .into_iter()
            .map(|((reason, for_tool), times)| format::Fences {
                reason: reason.to_owned(),
                for_tool,
                times,
            });
        let section = |(&label, section): (&&str, &format::Section)| format::Section {
            label: label.to_owned(),
            ..section.clone()
        };
        let mark = |(&label, &count): (&&str, &u64)| format::Mark {
            label: label.to_owned(),
            count,
        };
        profile.tools.push("timer".to_owned());
        profile.nodes = tree.into_nodes();
        profile.fences = fences.collect();
        profile.copies = self.copies.rows();
        profile.sections = self.sections.lock().iter().map(section).collect();
        profile.marks = self.marks.lock().iter().map(mark).collect();
    }

    fn summary(&self, profile: &Profile) -> String {
        summary::summary(profile)
    }
}
