//! The `timer` tool.

mod rows;
mod shares;
mod summary;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use granum_tools_api::{
    DeviceKind, DeviceTime, Fence, Init, Kernel, Label, NoTime, Path, Region, Section, Settings,
    Share, Span, Time, Tool, ToolError, Transfer,
};
use parking_lot::Mutex;

use crate::copies::CopyTotals;
use crate::format::{self, Profile, Times};
use crate::lanes::{Lanes, Slot};
use crate::run::{Part, Run};
use rows::{Lane, Row};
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
    lanes: Lanes<Mutex<Lane>>,
    copies: CopyTotals,
    sections: Mutex<BTreeMap<&'static str, format::Section>>,
    marks: Mutex<BTreeMap<&'static str, u64>>,
}

/// What a call keeps from its begin to its end, which may be on another thread: its slot, and
/// the low bits of its lane's [`covered_ns`](Lane::covered_ns). They last for three days a call.
struct Token(u64);

impl Token {
    #[inline]
    fn new(slot: Slot, covered_ns: u64) -> Self {
        Self(covered_ns << u16::BITS | u64::from(slot.0))
    }

    #[inline]
    fn slot(&self) -> Slot {
        Slot(self.0 as u16)
    }

    /// How far the lane's covered time has grown since the begin.
    #[inline]
    fn inner_ns(&self, covered_ns: u64) -> u64 {
        Self::new(self.slot(), covered_ns).0.wrapping_sub(self.0) >> u16::BITS
    }
}

/// A region, or a kernel on a device.
type Key = (Path, Option<DeviceKind>);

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

    #[inline]
    fn begin(&self, (path, device): Key, also: impl FnOnce(&mut Row)) -> u64 {
        let slot = Slot::current();
        let mut lane = self.totals.lanes.get(slot).lock();
        let row = lane.row(path, device);
        row.open += 1;
        also(row);
        Token::new(slot, lane.covered_ns).0
    }

    #[inline]
    fn end(&self, key: Key, id: u64, span: Span, recursive: bool, also: impl FnOnce(&mut Row)) {
        let token = Token(id);
        let mut lane = self.totals.lanes.get(token.slot()).lock();
        let inner_ns = token.inner_ns(lane.covered_ns);
        lane.covered_ns += span.nanos().saturating_sub(inner_ns);
        let row = lane.row(key.0, key.1);
        row.end(span, inner_ns, recursive);
        also(row);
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
        self.begin((kernel.path, Some(kernel.device.kind)), |_| ())
    }

    fn end_kernel(&self, kernel: &Kernel, id: u64, span: Span) {
        let key = (kernel.path, Some(kernel.device.kind));
        self.end(key, id, span, kernel.recursive, |row| {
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
        });
    }

    fn share(&self, share: &Share) {
        self.shares.add(share);
    }

    fn device_time(&self, time: &DeviceTime) {
        let mut lane = self.totals.lanes.get(Slot::current()).lock();
        let row = lane.row(time.kernel.path, Some(time.kernel.device.kind));
        match time.span {
            Ok(span) => {
                row.extra().on_device.times.record(span.nanos());
                row.add_work(time.kernel.work, span.nanos());
            }
            Err(NoTime::Unsupported) => row.extra().on_device.untimed += 1,
            Err(NoTime::Bad) => row.extra().on_device.bad += 1,
            // Every queued call that has no other answer counts as missing.
            Err(_) => {}
        }
    }

    fn begin_region(&self, region: &Region) -> u64 {
        self.begin((region.path, None), |row| {
            if !region.recursive {
                row.start_running(region.start);
            }
        })
    }

    fn end_region(&self, region: &Region, id: u64, span: Span) {
        self.end((region.path, None), id, span, region.recursive, |row| {
            if !region.recursive {
                row.stop_running(region.start);
            }
        });
    }

    fn end_fence(&self, fence: &Fence, _id: u64, span: Span) {
        let mut lane = self.totals.lanes.get(Slot::current()).lock();
        let times = lane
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
            let lane = lane.lock();
            let now = Time::now();
            lane.rows.iter().for_each(|row| tree.add(row, now));
            for ((reason, for_tool), times) in &lane.fences {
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
